#include "tapeless/graph/tensor_type.h"

#include <algorithm>

#include "tapeless/core/errors.h"

namespace tapeless {

std::string toString(const TensorType& type) { return message(type.dtype, type.shape); }

std::optional<Shape> broadcastShapes(const Shape& a, const Shape& b) {
  if (a.isUnknown() || b.isUnknown()) return Shape::unknown();
  std::vector<int64_t> sizes(std::max(a.rank(), b.rank()));
  for (int64_t back = 1; back <= std::ssize(sizes); ++back) {
    const int64_t x = back <= a.rank() ? a[-back] : 1;
    const int64_t y = back <= b.rank() ? b[-back] : 1;
    const auto yields = [](int64_t size, int64_t other) {
      return size == 1 || size == other || (size == Shape::kUnknown && other != 1);
    };
    if (!yields(x, y) && !yields(y, x)) return std::nullopt;
    sizes.end()[-back] = yields(x, y) ? y : x;
  }
  return Shape(std::move(sizes));
}

std::optional<Shape> unifyShapes(const Shape& a, const Shape& b) {
  if (!a.isCompatibleWith(b)) return std::nullopt;
  if (a.isUnknown() || b.isUnknown()) return a.isUnknown() ? b : a;
  std::vector<int64_t> sizes = a.dims();
  for (int64_t axis = 0; axis < a.rank(); ++axis) sizes[axis] = std::max(a[axis], b[axis]);
  return Shape(std::move(sizes));
}

Shape eitherShape(const Shape& a, const Shape& b) {
  if (a.isUnknown() || a.rank() != b.rank()) return Shape::unknown();
  std::vector<int64_t> sizes = a.dims();
  for (int64_t axis = 0; axis < a.rank(); ++axis) {
    if (a[axis] != b[axis]) sizes[axis] = Shape::kUnknown;
  }
  return sizes;
}

std::vector<bool> markAxes(const std::vector<int64_t>& axes, int64_t rank) {
  std::vector<bool> marked(rank, axes.empty());
  for (const int64_t given : axes) {
    const int64_t axis = normalizeAxis(given, rank);
    if (marked[axis]) throw ShapeError("the axes ", axes, " name axis ", axis, " twice");
    marked[axis] = true;
  }
  return marked;
}

Shape reducedShape(const Shape& shape, const std::vector<int64_t>& axes, bool keepDims) {
  if (shape.isUnknown()) return axes.empty() && !keepDims ? Shape::scalar() : shape;
  const std::vector<bool> reduced = markAxes(axes, shape.rank());
  std::vector<int64_t> sizes;
  for (int64_t axis = 0; axis < shape.rank(); ++axis) {
    if (!reduced[axis] || keepDims) sizes.push_back(reduced[axis] ? 1 : shape[axis]);
  }
  return sizes;
}

}  // namespace tapeless
