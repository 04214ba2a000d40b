#include "tapeless/ops/nn/normalization.h"

#include <algorithm>
#include <cmath>

#include "tapeless/ops/families.h"
#include "tapeless/ops/sd_nn.h"
#include "tapeless/ops/toolkit.h"

namespace tapeless {
namespace {

using V = const SDVariable&;

/// (x, scale) gives (x - mean) * scale / sqrt(variance + epsilon), the mean and the variance. The
/// scale is constant along `axes`. If not `centered`, the mean is taken to be 0.
///
/// It is a primitive for its gradient, which takes two passes over the data where the chain rule
/// takes three. Both are tile programs, so they fuse with the work around them.
struct Normalize {
  static constexpr std::string_view kName = "normalize";
  static constexpr size_t kInputs = 2;
  std::vector<int64_t> axes;
  bool centered = true;
  double epsilon = 0;

  void fields(FieldVisitor& v) {
    v("axes", axes);
    v("centered", centered);
    v("epsilon", epsilon);
  }
  std::vector<TensorType> infer(const InferContext& c) const {
    c.require(0, kFloating);
    c.requireSameType(0, 1);
    const TensorType statistic{c.dataType(0), ReduceOver{axes, true}.infer(c)};
    const std::optional<Shape> joint = broadcastShapes(c.shape(1), statistic.shape);
    if (joint && joint->isCompatibleWith(statistic.shape)) {
      return {c.input(0), statistic, statistic};
    }
    throw ShapeError("the scale ", c.describe(1), " must broadcast to ", statistic.shape);
  }
  Rewrite::Result decompose(const Rewrite& r) const {
    const SDVariable x = r.input(0);
    const SDBase sd = x.sd();
    const SDVariable mean = centered ? sd.mean(x, true, axes) : SDVariable();
    const SDVariable deviations = centered ? x - mean : x;
    const SDVariable variance = sd.mean(square(deviations), true, axes);
    return Vars{deviations * (r.input(1) * reciprocalSpread(variance)),
                centered ? mean : sd.zerosLike(variance), variance};
  }
  void gradient(GradContext& g) const {
    const SDVariable x = g.input(0);
    const SDVariable count = castLike(sizeOver(x, axes), x);
    const SDVariable deviations = centered ? x - g.output(1) : x;
    const SDVariable unit = reciprocalSpread(g.output(2));
    const SDVariable factor = g.input(1) * unit;
    const SDVariable along = sumToShapeOf(mulOrZero(g.dy(), deviations), unit) * unit;
    if (g.needs(1)) g.set(1, sumToShapeOf(along, g.input(1)));
    if (!g.needs(0)) return;

    // dx = factor * dy + slope * deviations + shift
    SDVariable slope = -along * unit * factor;
    if (g.hasDy(2)) slope += 2 * g.dy(2);
    SDVariable shift = centered ? -sumToShapeOf(g.dy(), unit) * factor : SDVariable();
    if (centered && g.hasDy(1)) shift += g.dy(1);
    SDVariable rest = mulOrZero(deviations, slope / count);
    if (centered) rest += shift / count;
    g.set(0, mulOrZero(g.dy(), factor) + rest);
  }

  SDVariable reciprocalSpread(V variance) const { return 1 / sqrt(variance + epsilon); }
};

void requireEpsilon(double epsilon) {
  if (!(epsilon >= 0 && std::isfinite(epsilon))) throw ValueError("epsilon cannot be ", epsilon);
}

/// The axes of `x` that are not among `axes`.
std::vector<int64_t> otherAxes(V x, const std::vector<int64_t>& axes) {
  std::vector<int64_t> others;
  const std::vector<bool> isListed = markAxes(axes, knownRank(x));
  for (int64_t axis = 0; axis < std::ssize(isListed); ++axis) {
    if (!isListed[axis]) others.push_back(axis);
  }
  return others;
}

/// A parameter with the shape of `axes` of `x`, widened and made to broadcast against it.
SDVariable alongAxes(V parameter, V x, const std::vector<int64_t>& axes) {
  requireSameType(require(x, kFloating), parameter);
  const SDBase sd = x.sd();
  const bool isLast = axes == std::vector<int64_t>{-1};  // Then the rank need not be known.
  const std::vector<int64_t> others = isLast ? std::vector<int64_t>() : otherAxes(x, axes);
  std::vector<SDInteger> sizes;
  if (isLast) sizes.emplace_back(sd.sizeAt(x, -1));
  for (int64_t axis = 0; !isLast && axis < knownRank(x); ++axis) {
    if (std::ranges::count(others, axis) == 0) sizes.emplace_back(sd.sizeAt(x, axis));
  }
  const SDVariable like = broadcastTo(numberLike(x, 0), Sizes(sizes).toVariable(x.graph()));
  if (!parameter.getShape().isCompatibleWith(like.getShape())) {
    throw ShapeError("to go with ", x, ", ", parameter, " must have the shape ", like.getShape());
  }
  return insertAxes(widened(requireShapeOf(parameter, like)), others);
}

SDVariable normalized(V x, V gain, const Axes& axes, bool centered, double epsilon) {
  requireEpsilon(epsilon);
  const SDVariable aligned = alongAxes(gain, x, axes.values);
  return addNode(Normalize{axes.values, centered, epsilon}, {widened(x), numberLike(aligned, 1)}) *
         aligned;
}

}  // namespace

SDVariable SDNN::layerNormImpl(V x, V gain, V bias, const Axes& axes, double epsilon) const {
  const SDVariable scaled = normalized(x, gain, axes, true, epsilon);
  return castLike(scaled + alongAxes(bias, x, axes.values), x);
}

SDVariable SDNN::layerNormImpl(V x, V gain, const Axes& axes, double epsilon) const {
  return castLike(normalized(x, gain, axes, true, epsilon), x);
}

SDVariable SDNN::rmsNormImpl(V x, V gain, const Axes& axes, double epsilon) const {
  return castLike(normalized(x, gain, axes, false, epsilon), x);
}

SDVariable SDNN::batchNormImpl(V x, V mean, V variance, V gamma, V beta, double epsilon,
                               const Axes& axes) const {
  requireEpsilon(epsilon);
  const auto along = [&](V parameter) { return alongAxes(parameter, x, axes.values); };
  const SDVariable centre = along(mean);
  const SDVariable factor = along(gamma) / sqrt(along(variance) + epsilon);
  return castLike((widened(x) - centre) * factor + along(beta), x);
}

NormalizedBatch normalizeByBatch(V x, V gamma, V beta, const std::vector<int64_t>& axes,
                                 double epsilon) {
  const std::vector<int64_t> others = otherAxes(x, axes);
  if (others.empty()) {
    throw RankError("the data ", x, " has no axis but the channels' to take statistics over");
  }
  const Vars results =
      addNodeOutputs(Normalize{others, true, epsilon}, {widened(x), alongAxes(gamma, x, axes)});
  const SDVariable count = castLike(sizeOver(x, others), results[0]);
  return {castLike(results[0] + alongAxes(beta, x, axes), x), results[1],
          results[2] * (count / (count - 1))};
}

void registerNormalizationOps(OpRegistry& ops) { ops.add<Normalize>(); }

}  // namespace tapeless
