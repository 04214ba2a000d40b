#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "tapeless/core/axes.h"
#include "tapeless/core/coordinates.h"
#include "tapeless/core/data_buffer.h"
#include "tapeless/core/data_type.h"
#include "tapeless/core/nested.h"
#include "tapeless/core/num.h"
#include "tapeless/core/scalar_methods.h"
#include "tapeless/core/shape.h"

namespace [[gnu::visibility("default")]] tapeless {

struct Selectors;
template <class Array>
class ElementSequence;

namespace detail {
class ArrayLayout;
}  // namespace detail

/// A dense array of any rank and dtype. The order of its elements is always row-major.
///
/// It is a handle. Copying it allocates nothing and shares the elements, which live as long as any
/// handle or view does; `dup()` copies them. A const handle can still write, and writers return
/// the array. Concurrent reads are safe; writes are not synchronised.
class NDArray : public ScalarMethods<NDArray, NDArray> {
 public:
  /// A FLOAT array of shape [0], which allocates nothing. So is an array that was moved from.
  NDArray() = default;
  NDArray(const NDArray&) = default;
  NDArray(NDArray&&) = default;
  /// Rebinds the handle. `a.get({0}) = b` would do nothing, so it does not compile: use `set`.
  NDArray& operator=(const NDArray&) & = default;
  NDArray& operator=(NDArray&&) & = default;
  ~NDArray() = default;

  // Making arrays. These throw ShapeError for an unknown size and MemoryError for too large a one.

  /// Zeros, false or empty strings. The pages of a large array cost nothing until they are touched.
  static NDArray zeros(const Shape& shape, DataType dtype = DataType::FLOAT);
  static NDArray ones(const Shape& shape, DataType dtype = DataType::FLOAT);
  /// Numbers are left unset; strings are empty.
  static NDArray uninitialized(const Shape& shape, DataType dtype);
  /// Throws unless `value` fits `dtype`.
  static NDArray full(const Shape& shape, DataType dtype, Num value);
  /// The dtype is that of the C++ type, here and below.
  template <Storable T>
  static NDArray full(const Shape& shape, const T& value) {
    const Stored<T>& element = detail::asStored(value);
    return uninitialized(shape, dataTypeOf<Stored<T>>).fillWith(&element);
  }
  /// Rank 0.
  template <Storable T>
  static NDArray scalarOf(const T& value) {
    return full(Shape::scalar(), value);
  }
  /// Rank 1.
  template <Storable T>
  static NDArray vectorOf(std::initializer_list<T> values) {
    return fromFlat(Shape{values.size()}, values);
  }
  template <class T = void, FlatRange R>
  static NDArray vectorOf(const R& values) {
    return fromFlat(Shape{std::size(values)}, values).template castIfNamed<T>();
  }
  /// Copies `values`, of which there must be exactly `shape.size()`.
  template <Storable T>
  static NDArray fromFlat(const Shape& shape, std::initializer_list<T> values) {
    return wrapExactly(shape, DataBuffer::copyOf(values));
  }
  /// A `T`, if one is named, is the type to cast to.
  template <class T = void, FlatRange R>
  static NDArray fromFlat(const Shape& shape, const R& values) {
    return wrapExactly(shape, DataBuffer::copyOf(values)).template castIfNamed<T>();
  }
  /// `of<float>({{1, 2}, {3, 4}})`. The depth is the rank; ragged input is a ShapeError.
  template <Element T>
  static NDArray of(const NestedList<T>& values) {
    return flattened<T>(values);
  }
  template <class T = void, NestedContainer C>
  static NDArray of(const C& values) {
    return flattened<detail::NestedElement<C>>(values).template castIfNamed<T>();
  }
  /// A row-major view of the start of `buffer`. Throws ShapeError if that is too short.
  static NDArray wrap(const Shape& shape, const DataBuffer& buffer);
  /// The same with a stride for each axis, which counts elements and is not negative.
  static NDArray wrap(const Shape& shape, const DataBuffer& buffer, const Coordinates& strides);
  /// The same with the first axis varying fastest, as in Eigen and Fortran.
  static NDArray wrapColumnMajor(const Shape& shape, const DataBuffer& buffer);

  // Describing an array. None of these allocates, or takes longer for a higher rank.

  const Shape& shape() const;
  int64_t rank() const { return shape().rank(); }
  int64_t size() const { return shape().size(); }
  DataType dataType() const { return storage().dataType(); }
  /// `size()` times the size of an element.
  size_t byteSize() const { return size() * sizeOf(dataType()); }
  bool isReadOnly() const { return storage().isReadOnly(); }
  /// Whether the elements lie side by side in memory, in row-major order.
  bool isContiguous() const;
  /// Whether the two may share an element: it compares the ranges of addresses that they span.
  bool overlaps(const NDArray& other) const;
  /// That range: the address of its lowest byte, and the one after its highest.
  std::pair<uintptr_t, uintptr_t> addresses() const;

  // The memory of a contiguous array. For any other these throw ShapeError. They do not allocate.

  /// The elements, shared.
  DataBuffer buffer() const;
  /// Throws TypeError unless `T` is the element type. A non-const `T` needs a writable array.
  template <class T>
  std::span<T> data() const {
    return buffer().data<T>();
  }
  const void* rawData() const;
  /// Throws ReadOnlyError unless the array is writable.
  void* mutableRawData() const;

  // Reading and writing elements, converted as by `castTo`.

  /// Needs `rank()` coordinates, each in [0, size).
  template <Element T = double>
  T getScalar(const Coordinates& coordinates = {}) const {
    return storage().get<T>(offsetOf(coordinates));
  }
  template <Storable T>
  NDArray setScalar(const T& value, const Coordinates& coordinates = {}) const {
    storage().set(value, offsetOf(coordinates));
    return *this;
  }
  /// The only element of an array of size 1, whatever its rank.
  template <Element T = double>
  T item() const {
    return storage().get<T>(offsetOfItem());
  }
  template <Element T>
  std::vector<T> toVector() const {
    return toVectors<T, 1>(Shape{size()});
  }
  /// Throws RankError unless `kRank` is the rank.
  template <Element T, size_t kRank>
    requires(kRank > 0)
  NestedVector<T, kRank> toNested() const {
    requireRank(kRank);
    return toVectors<T, kRank>(shape());
  }

  // Views, which share the elements.

  /// The sub-array at these leading coordinates. All of them give a view of rank 0.
  NDArray get(const Coordinates& coordinates) const;
  /// Applies selectors, from indices.h, to the leading axes: `a.slice({all(), at(0), flip()})`.
  /// Throws RankError if they are too many, and IndexError for a position that does not exist.
  NDArray slice(const Selectors& selectors) const;
  /// The sub-arrays at all coordinates of axes 0 to `lastAxis`. Needs element_sequence.h.
  ElementSequence<NDArray> elements(int64_t lastAxis) const;
  /// Each element, as a view of rank 0. Needs element_sequence.h.
  ElementSequence<NDArray> scalars() const;
  /// The vector that runs along `axis`. `index` counts the positions of the other axes in
  /// row-major order, and must be below `vectorsAlongDimension(axis)`.
  NDArray vectorAlongDimension(int64_t index, int64_t axis) const;
  int64_t vectorsAlongDimension(int64_t axis) const;
  /// The same elements in another shape, of which one size may be -1. Throws ShapeError for an
  /// array that is not contiguous, rather than copy it.
  NDArray withShape(const Shape& shape) const;
  /// The same, but of a copy if the array is not contiguous.
  NDArray reshape(const Shape& shape) const { return contiguous().withShape(shape); }
  /// Axis i of the view is axis `order[i]` of the array. With no order, the axes are reversed.
  NDArray transpose(const Coordinates& order = {}) const;
  /// Refuses writes, as do all views of it.
  NDArray asReadOnly() const;
  /// The array itself if it is contiguous, and else a copy.
  NDArray contiguous() const { return isContiguous() ? *this : dup(); }

  // Copies. A new array is contiguous, writable and shares nothing.

  NDArray dup() const;
  /// Converts as `scalar::convert` does. Throws TypeError from complex to real, and between
  /// strings and anything else.
  NDArray castTo(DataType dtype) const;
  /// One part of complex data. Real data is its own real part, and its imaginary part is zero.
  NDArray real() const;
  NDArray imag() const;
  /// Needs the same shape and dtype. Overlap behaves as if `source` were copied first.
  NDArray copyFrom(const NDArray& source) const;
  NDArray copyTo(const NDArray& target) const;
  /// From or to the first `size()` elements of a buffer of the same dtype.
  NDArray copyFrom(const DataBuffer& source) const { return copyFrom(wrap(shape(), source)); }
  NDArray copyTo(const DataBuffer& target) const { return copyTo(wrap(shape(), target)); }
  /// Copies `source` into `get(coordinates)`.
  NDArray set(const NDArray& source, const Coordinates& coordinates = {}) const;

  // Arithmetic with one number. `ScalarMethods` names these: `x.sub(s)`, `x.sub(s, z)`,
  // `x.subi(s)`.

  /// `s` takes the dtype of the data. Integer data that cannot hold it is a ValueError, except in
  /// comparisons, which use its true value and give BOOL. A complex `s` makes FLOAT and DOUBLE data
  /// complex. BOOL data can only be compared and filled, and complex data has no order.
  NDArray combine(ScalarKind kind, const ScalarValue& s) const;
  /// Returns `z`, which must have the shape and dtype of the result and may overlap this array.
  NDArray combine(ScalarKind kind, const ScalarValue& s, const NDArray& z) const;
  NDArray combineInPlace(ScalarKind kind, const ScalarValue& s) const {
    return combine(kind, s, *this);
  }

  // Arithmetic with arrays. Each runs the builder of its name at once, and gives a new array.

  NDArray sum(const Axes& axes = {}) const { return sum(false, axes); }
  NDArray sum(Flag keepDims, const Axes& axes = {}) const;
  NDArray mean(const Axes& axes = {}) const { return mean(false, axes); }
  NDArray mean(Flag keepDims, const Axes& axes = {}) const;
  NDArray argmax(const Axes& axes = {}) const { return argmax(false, axes); }
  NDArray argmax(Flag keepDims, const Axes& axes = {}) const;
  NDArray mmul(const NDArray& other) const;

  /// The same dtype, shape and elements. NaN equals NaN, and -0 equals 0.
  bool operator==(const NDArray& other) const;
  /// Like `==`, but a finite element may be off by `atol` + `rtol` * |expected|.
  bool allClose(const NDArray& expected, double rtol = 1e-5, double atol = 1e-8) const;

 private:
  struct State;

  static NDArray make(DataBuffer storage, detail::ArrayLayout layout);
  static NDArray wrapExactly(const Shape& shape, const DataBuffer& buffer);

  template <Element T, class Nested>
  static NDArray flattened(const Nested& values) {
    NDArray array = uninitialized(detail::nestedShape(values), dataTypeOf<T>);
    detail::flattenInto(values, array.data<T>().data());
    return array;
  }

  template <class T>
  NDArray castIfNamed() const {
    if constexpr (std::is_void_v<T>) {
      return *this;
    } else {
      return contiguousAs(dataTypeOf<T>);
    }
  }

  template <Element T, size_t kRank>
  NestedVector<T, kRank> toVectors(const Shape& sizes) const {
    const NDArray values = contiguousAs(dataTypeOf<T>);
    NestedVector<T, kRank> nested;
    detail::resizeNested(nested, sizes.dims());
    detail::fillNested(nested, values.data<const T>().data());
    return nested;
  }

  const State& state() const;
  /// The whole of the buffer that the offsets of `layout()` count in.
  const DataBuffer& storage() const;
  const detail::ArrayLayout& layout() const;
  int64_t offsetOf(const Coordinates& coordinates) const;
  int64_t offsetOfItem() const;
  void requireRank(int64_t expected) const;
  /// Copies only if it has to.
  NDArray contiguousAs(DataType dtype) const;
  NDArray fillWith(const void* element) const;
  NDArray complexPart(int64_t part) const;

  std::shared_ptr<const State> state_;  // Null for the default array.
};

// These broadcast, and need one dtype. The assigning forms write into the elements of `a`. They are
// templates so that a program's own operators, if it has any, go first.
namespace detail {
NDArray combineArrays(char sign, const NDArray& a, const NDArray& b);
NDArray negateArray(const NDArray& a);
}  // namespace detail

template <std::same_as<NDArray> T>
T operator+(const T& a, const T& b) {
  return detail::combineArrays('+', a, b);
}
template <std::same_as<NDArray> T>
T operator-(const T& a, const T& b) {
  return detail::combineArrays('-', a, b);
}
template <std::same_as<NDArray> T>
T operator*(const T& a, const T& b) {
  return detail::combineArrays('*', a, b);
}
template <std::same_as<NDArray> T>
T operator/(const T& a, const T& b) {
  return detail::combineArrays('/', a, b);
}
template <std::same_as<NDArray> T>
T operator+=(const T& a, const T& b) {
  return a.copyFrom(detail::combineArrays('+', a, b));
}
template <std::same_as<NDArray> T>
T operator-=(const T& a, const T& b) {
  return a.copyFrom(detail::combineArrays('-', a, b));
}
template <std::same_as<NDArray> T>
T operator*=(const T& a, const T& b) {
  return a.copyFrom(detail::combineArrays('*', a, b));
}
template <std::same_as<NDArray> T>
T operator/=(const T& a, const T& b) {
  return a.copyFrom(detail::combineArrays('/', a, b));
}
template <std::same_as<NDArray> T>
T operator-(const T& a) {
  return detail::negateArray(a);
}

/// One line, such as "float32[2, 2] [[1, 2], [3, 4]]". Most of a large array is left out.
std::string toString(const NDArray& array);
std::ostream& operator<<(std::ostream& out, const NDArray& array);

/// Fills `target`, whose shape must be that of `source`, converting as `castTo` does.
template <NestedContainer C>
void copyNested(const C& source, const NDArray& target) {
  target.copyFrom(NDArray::of(source).castTo(target.dataType()));
}
template <Element T>
void copyNested(const NestedList<T>& source, const NDArray& target) {
  target.copyFrom(NDArray::of(source).castTo(target.dataType()));
}
template <NestedContainer C>
void copyNested(const NDArray& source, C& target) {
  using T = detail::NestedElement<C>;
  const NDArray values = NDArray::uninitialized(detail::nestedShape(target), dataTypeOf<T>);
  values.copyFrom(source.castTo(dataTypeOf<T>));
  detail::fillNested(target, values.data<const T>().data());
}

}  // namespace tapeless

/// Agrees with `==`. It may differ from one run of a program to the next.
template <>
struct std::hash<tapeless::NDArray> {
  size_t operator()(const tapeless::NDArray& array) const;
};
