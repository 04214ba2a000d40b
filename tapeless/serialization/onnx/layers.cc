// Matrix products, normalisations and losses.

#include <array>

#include "tapeless/ops/sd_linalg.h"
#include "tapeless/serialization/onnx/node_internal.h"

namespace tapeless::onnx {
namespace {

constexpr double kUsualEpsilon = 1e-5;

SDVariable gemm(N n) {
  const auto scaled = [](V x, double factor) { return factor == 1 ? x : x * factor; };
  const auto matrix = [&](size_t input) {
    checkRank(n[input], 2);
    return widened(n[input]);
  };
  const double beta = n.real("beta", 1);
  SDVariable y = scaled(n.sd.mmul(matrix(0), matrix(1), n.flag("transA"), n.flag("transB"), false),
                        n.real("alpha", 1));
  if (n.has(2) && beta != 0) y += scaled(widened(n[2]), beta);
  return castLike(y, n[0]);
}

/// The mean and the biased variance over some axes, which they keep.
struct Spread {
  Spread(V data, const List& axes)
      : mean(data.sd().mean(widened(data), true, axes)),
        deviations(widened(data) - mean),
        variance(data.sd().mean(square(deviations), true, axes)) {}

  SDVariable reciprocal(double epsilon) const { return rsqrt(variance + epsilon); }
  SDVariable standardized(double epsilon) const { return deviations * reciprocal(epsilon); }

  SDVariable mean;
  SDVariable deviations;
  SDVariable variance;
};

/// Input `i`, which has a number for each position of axis 1 of `x`, made to broadcast against it.
SDVariable perChannel(N n, size_t i, V x) { return alongAxisOf(castLike(n[i], x), x, 1); }

SDVariable scaledAndShifted(N n, V x) { return x * perChannel(n, 1, x) + perChannel(n, 2, x); }

void requireFloatStatistics(N n) {
  if (n.dataType("stash_type", DataType::FLOAT) == DataType::FLOAT) return;
  if (n.dataType("stash_type") != n[0].dataType() || isHalfWidth(n[0].dataType())) {
    throw TypeError("the stash_type ", n.dataType("stash_type"), " is not supported");
  }
}

Vars batchNormalization(N n) {
  if (!n.flag("spatial", true)) throw ValueError("spatial=0 is not supported");
  const double epsilon = n.real("epsilon", kUsualEpsilon);
  const double momentum = n.real("momentum", 0.9);
  const SDVariable x = widened(n[0]);
  if (!n.flag("training_mode")) {
    const auto wide = [&](size_t i) { return castLike(n[i], x); };
    return {castLike(n.nn.batchNorm(x, wide(3), wide(4), wide(1), wide(2), epsilon, 1), n[0])};
  }
  List others = axesBetween(2, knownRank(x));
  others.push_back(0);
  const Spread batch(x, others);
  const auto following = [&](size_t i, V sample) {
    return n[i] * momentum + castLike(flattened(sample), n[i]) * (1 - momentum);
  };
  return {castLike(scaledAndShifted(n, batch.standardized(epsilon)), n[0]),
          following(3, batch.mean), following(4, batch.variance)};
}

SDVariable instanceNormalization(N n) {
  checkRankAtLeast(n[0], 3);
  const Spread each(n[0], axesBetween(2, knownRank(n[0])));
  return castLike(scaledAndShifted(n, each.standardized(n.real("epsilon", kUsualEpsilon))), n[0]);
}

SDVariable groupNormalization(N n) {
  requireFloatStatistics(n);
  const SDVariable groups = n.sd.reshape(n[0], {n.sd.sizeAt(n[0], 0), n.integer("num_groups"), -1});
  const SDVariable unit = Spread(groups, {2}).standardized(n.real("epsilon", kUsualEpsilon));
  constexpr int64_t kFirstWithScalePerChannel = 21;
  return castLike(n.opset < kFirstWithScalePerChannel
                      ? reshapeLike(scaledAndShifted(n, unit), n[0])
                      : scaledAndShifted(n, reshapeLike(unit, n[0])),
                  n[0]);
}

List normalizedAxes(N n) {
  requireFloatStatistics(n);
  const int64_t axis = n.integer("axis", -1);
  if (axis == -1) return {-1};
  return axesBetween(normalizeAxis(axis, knownRank(n[0])) - knownRank(n[0]), 0);
}

/// Whether input 1 has the dtype and the sizes that our own layers want of a gain.
bool hasPlainGain(N n, const List& axes) {
  const Shape gain = n[1].getShape();
  bool isPlain = n[1].dataType() == n[0].dataType() && gain.rank() == std::ssize(axes);
  for (const int64_t axis : axes) isPlain = isPlain && gain[axis] > 1;
  return isPlain;
}

Vars layerNormalization(N n) {
  const List axes = normalizedAxes(n);
  const double epsilon = n.real("epsilon", kUsualEpsilon);
  const Spread rows(n[0], axes);
  const SDVariable x = widened(n[0]);
  SDVariable y = hasPlainGain(n, axes) ? n.nn.layerNorm(x, widened(n[1]), axes, epsilon)
                                       : rows.standardized(epsilon) * widened(n[1]);
  if (n.has(2)) y += widened(n[2]);
  const DataType stash = n.dataType("stash_type", DataType::FLOAT);
  return {castLike(y, n[0]), n.sd.castTo(rows.mean, stash),
          n.sd.castTo(rows.reciprocal(epsilon), stash)};
}

SDVariable rmsNormalization(N n) {
  const List axes = normalizedAxes(n);
  const double epsilon = n.real("epsilon", kUsualEpsilon);
  if (hasPlainGain(n, axes)) return n.nn.rmsNorm(n[0], n[1], axes, epsilon);
  const SDVariable x = widened(n[0]);
  return castLike(x * rsqrt(n.sd.mean(square(x), true, axes) + epsilon), n[1]) * n[1];
}

SDVariable meanVarianceNormalization(N n) {
  constexpr double kGuard = 1e-9;
  const Spread spread(n[0], n.integers("axes", List{0, 2, 3}));
  return castLike(spread.deviations / (sqrt(spread.variance) + kGuard), n[0]);
}

/// For logarithms of chances [N, classes, ...], with the labels and class weights of the node.
SDVariable negativeLogLikelihood(N n, V logs) {
  SDVariable labels = asIndices(n[1]);
  const SDVariable counts = n.hasAttribute("ignore_index")
                                ? n.sd.neq(labels, n.integer("ignore_index"))
                                : filledLike(labels, DataType::BOOL, 1);
  labels = n.sd.where(labels, numberLike(labels, 0), counts);
  const SDVariable picked = dropAxes(n.math.takeAlongAxis(logs, insertAxes(labels, {1}), 1), {1});
  const SDVariable zero = numberLike(logs, 0);
  const SDVariable weights = n.sd.where(
      n.has(2) ? n.sd.gather(widened(n[2]), labels, 0) : numberLike(logs, 1), zero, counts);
  const SDVariable losses = n.sd.where(-picked * weights, zero, counts);
  const std::string_view how = n.choice("reduction", {"mean", "sum", "none"});
  if (how == "none") return castLike(losses, n[0]);
  return castLike(how == "sum" ? n.sd.sum(losses) : n.sd.sum(losses) / n.sd.sum(weights), n[0]);
}

Vars softmaxCrossEntropyLoss(N n) {
  const SDVariable logs = n.nn.logSoftmax(widened(n[0]), 1);
  return {negativeLogLikelihood(n, logs), castLike(logs, n[0])};
}

}  // namespace

Lowerings layerLowerings() {
  static constexpr auto kTable = std::to_array<Lowering>({
      {"BatchNormalization", batchNormalization, "training mode from opset 14 on"},
      {"Det", [](N n) { return n.math.matrixDeterminant(n[0]); }},
      {"Einsum", [](N n) { return SDLinalg(n.sd.graph()).einsum(n.text("equation"), n.inputs()); }},
      {"Gemm", gemm},
      {"GroupNormalization", groupNormalization},
      {"InstanceNormalization", instanceNormalization},
      {"LayerNormalization", layerNormalization},
      {"MatMul", [](N n) { return n.sd.mmul(n[0], n[1]); }},
      {"MeanVarianceNormalization", meanVarianceNormalization},
      {"NegativeLogLikelihoodLoss", [](N n) { return negativeLogLikelihood(n, widened(n[0])); }},
      {"RMSNormalization", rmsNormalization},
      {"SoftmaxCrossEntropyLoss", softmaxCrossEntropyLoss},
  });
  return kTable;
}

}  // namespace tapeless::onnx
