#include "tapeless/core/shape.h"

#include <algorithm>
#include <ostream>

#include <absl/hash/hash.h>

#include "tapeless/core/errors.h"

namespace tapeless {
namespace {

std::vector<int64_t> valuesOf(std::initializer_list<Shape::Size> sizes) {
  std::vector<int64_t> values(sizes.size());
  std::ranges::transform(sizes, values.begin(), &Shape::Size::value);
  return values;
}

}  // namespace

Shape::Shape(std::initializer_list<Size> sizes) : Shape(valuesOf(sizes)) {}

Shape::Shape(std::vector<int64_t> sizes) : dims_(std::move(sizes)) {
  constexpr size_t kMostAxes = 64;
  if (dims_.size() > kMostAxes) {
    throw ShapeError("a shape can have at most ", kMostAxes, " axes, not ", dims_.size());
  }
  // Zeros are left out of the check, so that no stride or sub-shape can overflow either.
  for (const int64_t size : dims_) {
    if (size < kUnknown) throw ShapeError("the shape ", dims_, " has a negative size");
    if (size > 0 && __builtin_mul_overflow(size_, size, &size_)) {
      throw ShapeError("the shape ", dims_, " has more than 2^63 elements");
    }
  }
  if (std::ranges::count(dims_, 0) > 0) size_ = 0;
  if (std::ranges::count(dims_, kUnknown) > 0) size_ = kUnknown;
}

Shape Shape::unknown() {
  Shape shape;
  shape.size_ = kUnknown;
  shape.unknownRank_ = true;
  return shape;
}

int64_t Shape::operator[](int64_t axis) const {
  return unknownRank_ ? kUnknown : dims_[normalizeAxis(axis, rank())];
}

const std::vector<int64_t>& Shape::dims() const {
  if (unknownRank_) throw RankError("the rank must be known here, but is not");
  return dims_;
}

bool Shape::isCompatibleWith(const Shape& other) const {
  return unknownRank_ || other.unknownRank_ ||
         std::ranges::equal(dims_, other.dims_, [](int64_t a, int64_t b) {
           return a == b || a == kUnknown || b == kUnknown;
         });
}

Shape Shape::takeLast(int64_t n) const {
  if (n < 0 || n > std::ssize(dims())) {
    throw ShapeError("the shape ", *this, " has no last ", n, " axes");
  }
  return subShape(rank() - n, rank());
}

Shape Shape::subShape(int64_t begin, int64_t end) const {
  if (end > std::ssize(dims()) || begin < 0 || begin > end) {
    throw ShapeError("the shape ", *this, " has no axes from ", begin, " up to ", end);
  }
  return {std::vector<int64_t>(dims_.begin() + begin, dims_.begin() + end)};
}

Shape Shape::append(const Shape& back) const {
  std::vector<int64_t> joined = dims();
  joined.insert(joined.end(), back.dims().begin(), back.dims().end());
  return {std::move(joined)};
}

std::string toString(const Shape& shape) {
  if (shape.isUnknown()) return "[...]";
  std::string text;
  for (const int64_t size : shape.dims()) {
    if (!text.empty()) text += ", ";
    text += size == Shape::kUnknown ? "?" : std::to_string(size);
  }
  return "[" + text + "]";
}

std::ostream& operator<<(std::ostream& out, const Shape& shape) { return out << toString(shape); }

int64_t normalizeAxis(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank) {
    throw ShapeError("axis ", axis, " is out of range for rank ", rank);
  }
  return axis < 0 ? axis + rank : axis;
}

std::vector<int64_t> rowMajorStrides(const Shape& shape) {
  std::vector<int64_t> strides(shape.dims().size());
  int64_t stride = 1;
  for (int64_t axis = shape.rank() - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride *= std::max<int64_t>(shape[axis], 1);
  }
  return strides;
}

}  // namespace tapeless

size_t std::hash<tapeless::Shape>::operator()(const tapeless::Shape& shape) const {
  return shape.isUnknown() ? 0 : absl::HashOf(shape.dims());
}
