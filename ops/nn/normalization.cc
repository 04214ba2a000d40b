#include "ops/nn/normalization.h"

#include <algorithm>
#include <cmath>

#include "ops/building/families.h"
#include "ops/shape/checks.h"
#include "ops/statistics/squares.h"
#include "tapeless/ops/sd_nn.h"

namespace tapeless {
namespace {

using V = const SDVariable&;

/// FLOAT or DOUBLE slices as (x - mean) / sqrt(variance + epsilon). Nothing overflows on the way,
/// and the mean's rounding does not show. The statistics keep their axes.
struct Standardized {
  Standardized(V x, const std::vector<int64_t>& axes, bool centered, double epsilon) {
    const SDBase sd = x.sd();
    const SDVariable count = sd.castTo(sizeOver(x, axes), DataType::DOUBLE);
    // Deviations are halved, since a whole one may be twice the largest number.
    const double shrink = centered ? 0.5 : 1;
    deviations = x;
    if (centered) {
      const bool hasWiderType = x.dataType() != DataType::DOUBLE;
      const SDVariable wideMean =
          hasWiderType ? sd.sum(inDouble(x), true, axes) / count : sd.mean(x, true, axes);
      const SDVariable rounded = sd.stopGradient(castLike(wideMean, x));
      const SDVariable rough = x * shrink - rounded * shrink;
      const SDVariable error = hasWiderType ? castLike((wideMean - inDouble(rounded)) * shrink, x)
                                            : sd.mean(rough, true, axes);
      deviations = rough - error;
      mean = rounded + error / shrink;
    }
    const Squarable safe(deviations, axes, std::sqrt(epsilon));
    const SDVariable scale = safe.scale * shrink;
    const SDVariable meanSquare = sd.squaredNorm(safe.values, true, axes) / count;
    perDeviation = castLike(safe.scale / sqrt(meanSquare + epsilon * scale * scale), x);
    unit = perDeviation * shrink;
    variance = castLike(meanSquare / scale / scale, x);
    if (!centered) mean = sd.zerosLike(variance);
  }

  SDVariable deviations;    ///< From the mean, and halved, if they are centred.
  SDVariable perDeviation;  ///< What makes them the result.
  SDVariable mean;
  SDVariable variance;
  SDVariable unit;  ///< 1 / sqrt(variance + epsilon)
};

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
  static OpTraits traits() { return {.widensHalvesBy = castOp}; }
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
    const Standardized s(r.input(0), axes, centered, epsilon);
    return Vars{s.deviations * (r.input(1) * s.perDeviation), s.mean, s.variance};
  }
  void gradient(GradContext& g) const {
    const SDVariable x = widened(g.input(0));
    Reach& reach = g.reach();
    const SDVariable dy = g.wideDy();
    SDVariable slices = anyOver(reach.maskOf(dy), x, axes);
    for (const size_t i : {1, 2}) {
      if (g.hasDy(i)) slices = eitherMask(slices, reach.maskOf(g.wideDy(i)));
    }
    const Standardized s(x, axes, centered, epsilon);
    const SDVariable along = sumToShapeOf(dy * (s.deviations * s.perDeviation), s.unit);
    if (g.needs(1)) g.set(1, sumToShapeOf(reach.confined(along, slices), g.input(1)));
    if (!g.needs(0)) return;

    const SDVariable count = castLike(sizeOver(x, axes), x);
    SDVariable rest = s.deviations * (-along / count * s.perDeviation);
    if (centered) rest += -sumToShapeOf(dy, s.unit) / count;
    // A slice that is not finite has such a factor too, so it is enough to confine that.
    const SDVariable factor = widened(g.input(1)) * s.unit;
    SDVariable dx = readWhere(slices, gated(rest + dy, reach.confined(factor, slices)));
    if (centered && g.hasDy(1)) dx += g.wideDy(1) / count;
    if (g.hasDy(2)) dx += g.times(g.wideDy(2) * (centered ? 4 : 2) / count, s.deviations);
    reach.declare(dx, slices);
    g.set(0, dx);
  }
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
  const SDVariable aligned = alongAxes(gain, x, axes.values);
  return standardizeOver(x, axes.values, centered, epsilon) * aligned;
}

}  // namespace

SDVariable standardizeOver(V x, const std::vector<int64_t>& axes, bool centered, double epsilon) {
  requireEpsilon(epsilon);
  const SDVariable wide = widened(require(x, kFloating));
  return addNode(Normalize{axes, centered, epsilon}, {wide, numberLike(wide, 1)});
}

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

SDVariable SDNN::groupNormImpl(V x, V gain, V bias, int64_t groups, int64_t axis,
                               double epsilon) const {
  const SDBase sd = require(x, kFloating).sd();
  if (groups < 1) throw ValueError("there cannot be ", groups, " groups");
  checkRankAtLeast(x, 2);
  checkAxes(x, {axis});
  const int64_t place = normalizeAxis(axis, knownRank(x));
  if (place == 0) throw ValueError("the channels of ", x, " cannot lie on its first axis");
  const SDVariable channels = sd.sizeAt(x, place);
  SDVariable before = sd.constant(int64_t{1});
  SDVariable after = exactQuotient(
      channels, groups, ShapeError("the channels do not divide among ", groups, " groups"));
  for (int64_t other = 1; other < knownRank(x); ++other) {
    if (other != place) (other < place ? before : after) *= sd.sizeAt(x, other);
  }
  const SDVariable grouped = sd.reshape(x, {sd.sizeAt(x, 0), before, groups, after});
  const SDVariable unit = reshapeLike(standardizeOver(grouped, {1, 3}, true, epsilon), x);
  return castLike(unit * alongAxes(gain, x, {place}) + alongAxes(bias, x, {place}), x);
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
