// Matrix products, normalisations and losses.

#include <array>

#include "ops/nn/normalization.h"
#include "serialization/onnx/quantized.h"
#include "tapeless/ops/sd_linalg.h"

namespace tapeless::onnx {
namespace {

constexpr double kUsualEpsilon = 1e-5;

SDVariable gemm(N n) {
  const auto scaled = [](V x, double factor) { return factor == 1 ? x : x * factor; };
  constexpr int64_t kFirstWithAnyRank = 29;
  if (n.opset < kFirstWithAnyRank) checkRank(n[0], 2);
  checkRank(n[1], 2);
  const bool turnsA = n.flag("transA") && !n[0].getShape().isVector();
  const double beta = n.real("beta", 1);
  SDVariable y = turnsA ? SDVariable() : productOfDequantized(n, n[0], n[1], n.flag("transB"));
  if (y.isNull()) y = n.sd.mmul(widened(n[0]), widened(n[1]), turnsA, n.flag("transB"), false);
  y = scaled(y, n.real("alpha", 1));
  if (n.has(2) && beta != 0) y += scaled(widened(n[2]), beta);
  return castLike(y, n[0]);
}

SDVariable standardized(N n, V x, const List& axes) {
  return standardizeOver(x, axes, true, n.real("epsilon", kUsualEpsilon));
}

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
  others.insert(others.begin(), 0);
  const auto following = [&](size_t i, V sample) {
    return n[i] * momentum + castLike(sample, n[i]) * (1 - momentum);
  };
  return {castLike(scaledAndShifted(n, standardized(n, x, others)), n[0]),
          following(3, n.sd.mean(x, others)), following(4, n.sd.variance(x, false, others))};
}

SDVariable instanceNormalization(N n) {
  checkRankAtLeast(n[0], 3);
  const SDVariable unit = standardized(n, n[0], axesBetween(2, knownRank(n[0])));
  return castLike(scaledAndShifted(n, unit), n[0]);
}

SDVariable groupNormalization(N n) {
  requireFloatStatistics(n);
  const SDVariable x = widened(n[0]);
  const int64_t count = n.integer("num_groups");
  if (count < 1) throw ValueError("there cannot be ", count, " groups");
  const auto ofChannels = [&](size_t i) {
    constexpr int64_t kFirstWithScalePerChannel = 21;
    const SDVariable given = castLike(n[i], x);
    if (n.opset >= kFirstWithScalePerChannel) return given;
    const Sizes members = {count, n.sd.sizeAt(x, 1) / count};
    return flattened(broadcastTo(insertAxes(given, {1}), members.toVariable(x.graph())));
  };
  return castLike(
      n.nn.groupNorm(x, ofChannels(1), ofChannels(2), count, 1, n.real("epsilon", kUsualEpsilon)),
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
  const SDVariable x = widened(n[0]);
  SDVariable y = hasPlainGain(n, axes) ? n.nn.layerNorm(x, widened(n[1]), axes, epsilon)
                                       : standardized(n, x, axes) * widened(n[1]);
  if (n.has(2)) y += widened(n[2]);
  if (n.outputCount() == 1) return {castLike(y, n[0])};
  const DataType stash = n.dataType("stash_type", DataType::FLOAT);
  const SDVariable variance = n.sd.variance(asDouble(x), false, true, axes);
  return {castLike(y, n[0]), n.sd.castTo(n.sd.mean(x, true, axes), stash),
          n.sd.castTo(rsqrt(variance + epsilon), stash)};
}

SDVariable rmsNormalization(N n) {
  const List axes = normalizedAxes(n);
  const double epsilon = n.real("epsilon", kUsualEpsilon);
  if (hasPlainGain(n, axes)) return n.nn.rmsNorm(n[0], n[1], axes, epsilon);
  return castLike(standardizeOver(n[0], axes, false, epsilon), n[1]) * n[1];
}

/// Its epsilon is added after the root, so it is no layer norm.
SDVariable meanVarianceNormalization(N n) {
  const List axes = n.integers("axes", List{0, 2, 3});
  const SDVariable x = asDouble(require(n[0], kFloating));
  const SDVariable rough = x - n.sd.mean(x, true, axes);
  const SDVariable deviations = rough - n.sd.mean(rough, true, axes);  // Less the mean's rounding.
  const SDVariable spread = n.sd.standardDeviation(x, false, true, axes);
  return castLike(deviations / (spread + n.real("epsilon", 1e-9)), n[0]);
}

/// For logarithms of chances [N, classes, ...], with the labels and class weights of the node.
SDVariable negativeLogLikelihood(N n, V logs) {
  SDVariable labels = asIndices(n[1]);
  const SDVariable counts = n.hasAttribute("ignore_index")
                                ? n.sd.neq(labels, n.integer("ignore_index"))
                                : filledLike(labels, DataType::BOOL, 1);
  labels = keptWhere(labels, counts);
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
      {"MeanVarianceNormalization", meanVarianceNormalization},
      {"NegativeLogLikelihoodLoss", [](N n) { return negativeLogLikelihood(n, widened(n[0])); }},
      {"RMSNormalization", rmsNormalization},
      {"SoftmaxCrossEntropyLoss", softmaxCrossEntropyLoss},
  });
  return kTable;
}

}  // namespace tapeless::onnx
