#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <iosfwd>
#include <string>
#include <vector>

#include "tapeless/core/text.h"

namespace [[gnu::visibility("default")]] tapeless {

/// The sizes of an array's axes. In a graph a size may be -1, and the rank too may be unknown.
class Shape {
 public:
  static constexpr int64_t kUnknown = -1;

  /// Lets one brace list mix integer types without narrowing.
  struct Size {
    template <Integer T>
    Size(T size) : value(static_cast<int64_t>(size)) {}
    int64_t value;
  };

  /// Rank 0.
  Shape() = default;
  /// Throws ShapeError for a size below -1, or sizes whose product overflows.
  Shape(std::initializer_list<Size> sizes);
  Shape(std::vector<int64_t> sizes);
  template <Integer T>
  Shape(const std::vector<T>& sizes) : Shape(std::vector<int64_t>(sizes.begin(), sizes.end())) {}

  static Shape scalar() { return {}; }
  /// The shape of which even the rank is unknown.
  static Shape unknown();

  /// -1 if unknown.
  int64_t rank() const { return unknownRank_ ? kUnknown : std::ssize(dims_); }
  /// The number of elements, or -1 if unknown.
  int64_t size() const { return size_; }
  /// A negative axis counts from the end. Gives -1 under an unknown rank.
  int64_t operator[](int64_t axis) const;
  /// Throws RankError if the rank is unknown, as do the calls that make new shapes.
  const std::vector<int64_t>& dims() const;

  bool isScalar() const { return rank() == 0; }
  bool isVector() const { return rank() == 1; }
  bool isMatrix() const { return rank() == 2; }
  bool isUnknown() const { return unknownRank_; }
  /// True for an unknown rank too.
  bool hasUnknownDimension() const { return size_ == kUnknown; }
  /// Whether one concrete shape could match both. This is not broadcasting.
  bool isCompatibleWith(const Shape& other) const;

  /// The first axis alone.
  Shape head() const { return take(1); }
  /// All but the first axis.
  Shape tail() const { return subShape(1, rank()); }
  Shape take(int64_t n) const { return subShape(0, n); }
  Shape takeLast(int64_t n) const;
  /// The axes from `begin` up to, not including, `end`.
  Shape subShape(int64_t begin, int64_t end) const;
  Shape prepend(const Shape& front) const { return front.append(*this); }
  Shape append(const Shape& back) const;
  template <Integer T>
  Shape prepend(T size) const {
    return prepend(Shape{size});
  }
  template <Integer T>
  Shape append(T size) const {
    return append(Shape{size});
  }

  /// Structural: {-1, 4} equals {-1, 4}.
  bool operator==(const Shape&) const = default;

 private:
  std::vector<int64_t> dims_;
  int64_t size_ = 1;
  bool unknownRank_ = false;
};

/// "[?, 128]", or "[...]" for an unknown rank.
std::string toString(const Shape& shape);
std::ostream& operator<<(std::ostream& out, const Shape& shape);

/// `axis` in [0, rank), a negative one counted from the end. Throws ShapeError if there is none.
int64_t normalizeAxis(int64_t axis, int64_t rank);

/// The distance in elements between neighbours along each axis of a row-major array.
std::vector<int64_t> rowMajorStrides(const Shape& shape);

}  // namespace tapeless

template <>
struct std::hash<tapeless::Shape> {
  size_t operator()(const tapeless::Shape& shape) const;
};
