#include "ops/nn/rotary.h"

#include <cmath>

#include "ops/shape/checks.h"
#include "tapeless/ops/sd_nn.h"

namespace tapeless {

SDVariable turnPairs(const SDVariable& x, const SDVariable& cosines, const SDVariable& sines,
                     bool interleaved) {
  const SDBase sd = x.sd();
  const SDVariable features = sd.sizeAt(x, -1);
  const SDVariable count =
      requireNonNegative(sd.sizeAt(cosines, -1), features - 2 * sd.sizeAt(cosines, -1),
                         ShapeError("there are more angles than pairs of features"));
  const int64_t known = cosines.getShape()[-1];
  const bool turnsAll = known != Shape::kUnknown && 2 * known == x.getShape()[-1];
  const SDVariable part = widened(turnsAll ? x : sliceAxis(x, -1, 0, 2 * count));

  // With the two of a pair along an axis, swapping them is a view, and all of it is one pass.
  const int64_t axis = interleaved ? -1 : -2;
  const SDVariable leading = leadingSizes(x, 1);
  const SDVariable pairs =
      sd.reshape(part, interleaved ? Sizes{leading, count, 2} : Sizes{leading, 2, count});
  const SDVariable signs = sd.constant(NDArray::vectorOf({-1.0, 1.0})
                                           .castTo(part.dataType())
                                           .withShape(interleaved ? Shape{2} : Shape{2, 1}));
  const SDVariable turned = pairs * insertAxes(cosines, {axis}) +
                            sd.reverse(pairs, axis) * (insertAxes(sines, {axis}) * signs);
  const SDVariable result = castLike(reshapeLike(turned, part), x);
  if (turnsAll) return result;
  return requireShapeOf(sd.concat(-1, {result, sliceAxis(x, -1, 2 * count, -1)}), x);
}

SDVariable SDNN::rotaryEmbeddingImpl(const SDVariable& x, const SDVariable& positions,
                                     const RotaryOptions& options) const {
  const SDBase sd = require(x, kFloating).sd();
  checkRankAtLeast(x, 2);
  if (!(options.base > 0 && std::isfinite(options.base))) {
    throw ValueError("the base must be positive and finite, not ", options.base);
  }
  if (options.features < 0 || options.features % 2 != 0) {
    throw ValueError("cannot turn ", options.features, " features in pairs");
  }
  const SDVariable features =
      options.features == 0 ? sd.sizeAt(x, -1) : sd.constant(options.features);
  const SDVariable count =
      exactQuotient(features, 2, ShapeError("an odd number of features cannot be paired"));
  const SDVariable times = insertAxes(require(positions, kIntegers), {-1});
  const std::optional<Shape> joint = broadcastShapes(times.getShape(), x.getShape());
  if (!joint || !joint->isCompatibleWith(x.getShape())) {
    throw ShapeError("the positions ", positions, " must broadcast to the shape of ", x,
                     " without its last axis");
  }
  // In float32 the angles of late positions would be off by a hundredth.
  const auto wide = [](const SDVariable& integers) { return integers.castTo(DataType::DOUBLE); };
  const SDVariable angles =
      wide(times) * pow(sd.constant(options.base), -wide(positionsBelow(count)) / wide(count));
  const DataType dtype = computeType(x.dataType());
  return turnPairs(x, cos(angles).castTo(dtype), sin(angles).castTo(dtype), options.interleaved);
}

}  // namespace tapeless
