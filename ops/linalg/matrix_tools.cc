#include "ops/linalg/matrix_tools.h"

#include "ops/shape/size_lists.h"

namespace tapeless {
namespace {

using V = const SDVariable&;

}  // namespace

Shape matrixShape(const InferContext& c, bool square) {
  c.require(0, kReal);
  c.requireRankAtLeast(0, 2);
  const Shape& shape = c.shape(0);
  if (!square) return shape;
  const std::optional<Shape> side = unifyShapes({shape[-2]}, {shape[-1]});
  if (!side) throw ShapeError(c.describe(0), " must be square in its last two axes");
  return withMatrixSizes(shape, side->append(*side));
}

Shape withMatrixSizes(const Shape& matrices, const Shape& last) {
  return matrices.isUnknown() ? matrices : matrices.take(matrices.rank() - 2).append(last);
}

SDVariable transposedTimes(V a, V b) { return a.mmul(b, true, false, false); }
SDVariable timesTransposed(V a, V b) { return a.mmul(b, false, true, false); }

SDVariable diagonalNumbers(V x) {
  checkRankAtLeast(x, 2);
  const SDBase sd = x.sd();
  return positionsBelow(sd.sizeAt(x, -1)) - insertAxes(positionsBelow(sd.sizeAt(x, -2)), {1});
}

SDVariable batchSizes(V x) { return leadingSizes(x, 2); }

SDVariable identityOfSize(V size, V like) { return castLike(size.math().eye(size), like); }

}  // namespace tapeless
