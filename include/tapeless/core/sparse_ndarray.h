#pragma once

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>

#include "tapeless/core/element_sequence.h"
#include "tapeless/core/indices.h"
#include "tapeless/core/ndarray.h"

namespace [[gnu::visibility("default")]] tapeless {

/// An array of any dtype that stores k entries by their coordinates. Every other cell reads as the
/// default value. Memory grows with k, never with the shape, and reading a cell takes O(log k).
///
/// Like NDArray it is a handle, and it is read in the same way. Cells cannot be written; the whole
/// content can be replaced, which all handles and views see.
class SparseNDArray : public ScalarMethods<SparseNDArray, NDArray> {
 public:
  /// A default value as an argument: a C++ value or an array of rank 0. It takes the dtype of the
  /// data, and is a ValueError if that is an integer type that cannot hold it.
  class Default {
   public:
    /// 0, false or the empty string.
    Default() = default;
    template <Storable T>
    Default(const T& value) : value_(NDArray::scalarOf(value)) {}
    Default(const NDArray& value) : value_(value) {}

    /// A read-only array of rank 0 that shares nothing.
    NDArray as(DataType dtype) const;

   private:
    std::optional<NDArray> value_;
  };

  /// A FLOAT array of shape [0].
  SparseNDArray();
  // Moving copies, so that no handle is ever left without content.
  SparseNDArray(const SparseNDArray&) = default;
  SparseNDArray& operator=(const SparseNDArray&) & = default;
  ~SparseNDArray() = default;

  /// Copies and sorts integer `indices` of shape [k, rank] and `values` of shape [k]. A coordinate
  /// outside `shape` is an IndexError, and a repeated one a ValueError. Values that equal the
  /// default are kept.
  static SparseNDArray of(const NDArray& indices, const NDArray& values, const Shape& shape);
  static SparseNDArray of(const NDArray& indices, const NDArray& values,
                          const Default& defaultValue, const Shape& shape);
  /// Stores the elements that differ from the default by the rule of `==`, so NaN can be one.
  static SparseNDArray fromDense(const NDArray& dense);
  static SparseNDArray fromDense(const NDArray& dense, const Default& defaultValue);

  const Shape& shape() const;
  int64_t rank() const { return shape().rank(); }
  int64_t size() const { return shape().size(); }
  DataType dataType() const;
  /// True: no cell can be written.
  bool isReadOnly() const { return true; }

  /// INT64 [k, rank], sorted, read-only, and in this view's own coordinates.
  NDArray indices() const;
  /// [k], read-only.
  NDArray values() const;
  /// Rank 0, read-only.
  NDArray defaultValue() const;

  template <Element T = double>
  T getScalar(const Coordinates& coordinates = {}) const {
    return cellAt(coordinates).get<T>(0);
  }
  template <Element T = double>
  T item() const {
    return onlyCell().get<T>(0);
  }

  // Sparse views, which take no time or memory in proportion to the entries.
  SparseNDArray get(const Coordinates& coordinates) const;
  SparseNDArray slice(const Selectors& selectors) const;
  ElementSequence<SparseNDArray> elements(int64_t lastAxis) const;
  ElementSequence<SparseNDArray> scalars() const;

  /// A copy that is not a view and shares nothing that can change.
  SparseNDArray dup() const;
  NDArray toDense() const;
  SparseNDArray copyTo(const NDArray& target) const;
  SparseNDArray copyTo(const DataBuffer& target) const;

  // Replacing the content. On a view these throw ReadOnlyError.

  /// Stores the elements of `source` that differ from the current default.
  SparseNDArray copyFrom(const NDArray& source) const;
  SparseNDArray copyFrom(const DataBuffer& source) const;
  SparseNDArray copyFrom(const SparseNDArray& source) const;
  /// Changes every cell that is not stored.
  SparseNDArray setDefaultValue(const Default& defaultValue) const;

  /// As for NDArray. The new array is sparse: the op is applied to the entries and the default.
  SparseNDArray combine(ScalarKind kind, const ScalarValue& s) const;
  NDArray combine(ScalarKind kind, const ScalarValue& s, const NDArray& z) const;

  // These throw ReadOnlyError. They let code be written for both kinds of array.
  template <Storable T>
  SparseNDArray setScalar(const T& /*value*/, const Coordinates& /*coordinates*/ = {}) const {
    refuseWrite();
  }
  SparseNDArray set(const NDArray& source, const Coordinates& coordinates = {}) const;
  SparseNDArray combineInPlace(ScalarKind kind, const ScalarValue& s) const;

  /// As for NDArray: which cells are stored does not matter.
  bool operator==(const SparseNDArray& other) const;
  bool operator==(const NDArray& other) const;

 private:
  friend struct std::hash<SparseNDArray>;
  struct Content;

  static SparseNDArray make(const Shape& shape, Content content);
  SparseNDArray(std::shared_ptr<Content> content, detail::ArrayLayout layout, bool isView);

  [[noreturn]] static void refuseWrite();
  void requireReplaceableBy(DataType dtype, const Shape& sourceShape) const;
  /// The entries that this array shows, by their row-major position in it.
  std::shared_ptr<const Content> visibleContent() const;
  DataBuffer cellAtOffset(int64_t offset) const;
  DataBuffer cellAt(const Coordinates& coordinates) const;
  DataBuffer onlyCell() const;

  std::shared_ptr<Content> content_;  // Of the whole array, even for a view.
  std::shared_ptr<const detail::ArrayLayout> layout_;
  bool isView_;
};

/// As for NDArray, after the word "sparse".
std::string toString(const SparseNDArray& array);
std::ostream& operator<<(std::ostream& out, const SparseNDArray& array);

}  // namespace tapeless

/// The same as for an equal NDArray.
template <>
struct std::hash<tapeless::SparseNDArray> {
  size_t operator()(const tapeless::SparseNDArray& array) const;
};
