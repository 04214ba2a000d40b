#include "tapeless/core/sparse_ndarray.h"

#include <algorithm>
#include <iterator>
#include <ostream>
#include <span>
#include <utility>

#include "core/array_checks.h"
#include "core/equality.h"
#include "core/float_mode.h"
#include "core/layout.h"
#include "core/printing.h"
#include "core/visit_data_type.h"
#include "tapeless/core/errors.h"

namespace tapeless {

using detail::ArrayLayout;

namespace {

/// Where an entry lies in an array, row-major, and which of some values is its own.
struct Entry {
  int64_t position;
  int64_t valueIndex;
};

NDArray repeated(const NDArray& scalar, const Shape& shape) {
  return visitDataType(scalar.dataType(),
                       [&]<class T>() { return NDArray::full(shape, scalar.item<T>()); });
}

/// The row-major positions in `view` at which the cell at `offset` of its source appears: none,
/// one, or more if the view repeats it.
std::vector<int64_t> positionsInView(const ArrayLayout& view, int64_t offset) {
  const auto sourcePosition = [offset](const ArrayLayout::Axis& axis) {
    return offset / axis.sourceStride % axis.sourceSize;
  };
  int64_t origin = offset;
  for (const ArrayLayout::Axis& axis : view.axes()) {
    origin -= sourcePosition(axis) * axis.sourceStride;
  }
  if (origin != view.origin()) return {};
  std::vector<int64_t> positions = {0};
  std::vector<int64_t> indices;
  for (const ArrayLayout::Axis& axis : view.axes()) {
    indices.clear();
    axis.map.appendIndicesOf(sourcePosition(axis), indices);
    for (const int64_t leading : std::exchange(positions, {})) {
      for (const int64_t index : indices) positions.push_back(leading * axis.size() + index);
    }
  }
  return positions;
}

}  // namespace

/// Its arrays are never written, so they can be shared and handed out.
struct SparseNDArray::Content {
  std::vector<int64_t> positions;  // Ascending.
  NDArray values;
  NDArray defaultValue;

  static Content of(std::vector<Entry> entries, const NDArray& values, NDArray defaultValue) {
    std::ranges::sort(entries, {}, &Entry::position);
    std::vector<int64_t> positions(entries.size());
    std::vector<int64_t> valueIndices(entries.size());
    std::ranges::transform(entries, positions.begin(), &Entry::position);
    std::ranges::transform(entries, valueIndices.begin(), &Entry::valueIndex);
    return {std::move(positions), values.slice({indices::seq(valueIndices)}).dup(),
            std::move(defaultValue)};
  }

  /// The elements of `dense` that differ from `defaultValue`.
  static Content ofDense(const NDArray& dense, const NDArray& defaultValue) {
    const StandardFloatMode mode;
    const NDArray flat = dense.contiguous().withShape({dense.size()});
    std::vector<Entry> entries;
    visitDataType(flat.dataType(), [&]<class T>() {
      const T skipped = defaultValue.item<T>();
      for (int64_t position = 0; const T& value : flat.data<const T>()) {
        if (!detail::SameValue()(value, skipped)) entries.push_back({position, position});
        ++position;
      }
    });
    return of(std::move(entries), flat, defaultValue);
  }

  /// The number of entries before `position`.
  int64_t countBefore(int64_t position) const {
    return std::ranges::lower_bound(positions, position) - positions.begin();
  }

  /// The cells at `wanted`, which ascend and include the position of every entry.
  NDArray cellsAt(std::span<const int64_t> wanted) const {
    std::vector<int64_t> places = positions;
    for (int64_t& place : places) place = std::ranges::lower_bound(wanted, place) - wanted.begin();
    return scattered(places, std::ssize(wanted));
  }

  /// `size` defaults, but for the values at `places`.
  NDArray scattered(const std::vector<int64_t>& places, int64_t size) const {
    NDArray cells = repeated(defaultValue, {size});
    cells.slice({indices::seq(places)}).copyFrom(values);
    return cells;
  }
};

NDArray SparseNDArray::Default::as(DataType dtype) const {
  if (!value_) return NDArray::zeros({}, dtype).asReadOnly();
  if (value_->rank() != 0) {
    throw RankError("a default value must have rank 0, but its shape is ", value_->shape());
  }
  const NDArray converted = value_->castTo(dtype);
  if (isSignedInteger(value_->dataType())) {
    Num(value_->item<int64_t>()).requireFits(dtype);
  } else if (isInteger(value_->dataType())) {
    Num(value_->item<uint64_t>()).requireFits(dtype);
  } else if (isFloating(value_->dataType())) {
    Num(value_->item<double>()).requireFits(dtype);
  }
  return converted.asReadOnly();
}

SparseNDArray::SparseNDArray() : SparseNDArray(fromDense(NDArray())) {}

SparseNDArray::SparseNDArray(std::shared_ptr<Content> content, ArrayLayout layout, bool isView)
    : content_(std::move(content)),
      layout_(std::make_shared<ArrayLayout>(std::move(layout))),
      isView_(isView) {}

SparseNDArray SparseNDArray::make(const Shape& shape, Content content) {
  return {std::make_shared<Content>(std::move(content)), ArrayLayout(shape), false};
}

SparseNDArray SparseNDArray::of(const NDArray& indices, const NDArray& values, const Shape& shape) {
  return of(indices, values, Default(), shape);
}

SparseNDArray SparseNDArray::of(const NDArray& indices, const NDArray& values,
                                const Default& defaultValue, const Shape& shape) {
  const ArrayLayout layout(shape);
  if (values.rank() != 1 || indices.shape() != Shape{values.size(), shape.rank()}) {
    const std::string cause = message(
        "a sparse array of shape ", shape, " needs indices of shape [k, ", shape.rank(),
        "] and values of shape [k], but they have ", indices.shape(), " and ", values.shape());
    if (indices.rank() != 2 || values.rank() != 1) throw RankError(cause);
    throw ShapeError(cause);
  }
  const std::vector<int64_t> coordinates = detail::indexValues(indices, "SparseNDArray::of");
  std::vector<Entry> entries(values.size());
  for (int64_t i = 0; i < values.size(); ++i) {
    entries[i] = {layout.offsetOf(std::span(coordinates).subspan(i * shape.rank(), shape.rank())),
                  i};
  }
  Content content = Content::of(std::move(entries), values, defaultValue.as(values.dataType()));
  const auto repeat = std::ranges::adjacent_find(content.positions);
  if (repeat != content.positions.end()) {
    throw ValueError("a sparse array was given the coordinates ",
                     Coordinates::ofPosition(*repeat, shape).values, " more than once");
  }
  return make(shape, std::move(content));
}

SparseNDArray SparseNDArray::fromDense(const NDArray& dense) { return fromDense(dense, Default()); }

SparseNDArray SparseNDArray::fromDense(const NDArray& dense, const Default& defaultValue) {
  return make(dense.shape(), Content::ofDense(dense, defaultValue.as(dense.dataType())));
}

const Shape& SparseNDArray::shape() const { return layout_->shape(); }
DataType SparseNDArray::dataType() const { return content_->values.dataType(); }

std::shared_ptr<const SparseNDArray::Content> SparseNDArray::visibleContent() const {
  if (!isView_) return content_;
  std::vector<Entry> entries;
  const int64_t end = content_->countBefore(layout_->bounds().end);
  for (int64_t i = content_->countBefore(layout_->bounds().begin); i < end; ++i) {
    for (const int64_t position : positionsInView(*layout_, content_->positions[i])) {
      entries.push_back({position, i});
    }
  }
  return std::make_shared<Content>(
      Content::of(std::move(entries), content_->values, content_->defaultValue));
}

NDArray SparseNDArray::indices() const {
  const auto content = visibleContent();
  const NDArray result =
      NDArray::uninitialized({content->positions.size(), rank()}, DataType::INT64);
  auto out = result.data<int64_t>().begin();
  for (const int64_t position : content->positions) {
    out = std::ranges::copy(Coordinates::ofPosition(position, shape()).values, out).out;
  }
  return result.asReadOnly();
}

NDArray SparseNDArray::values() const { return visibleContent()->values.asReadOnly(); }
NDArray SparseNDArray::defaultValue() const { return content_->defaultValue.asReadOnly(); }

DataBuffer SparseNDArray::cellAtOffset(int64_t offset) const {
  const int64_t i = content_->countBefore(offset);
  const bool isStored = i < std::ssize(content_->positions) && content_->positions[i] == offset;
  return isStored ? content_->values.buffer().slice(i, 1) : content_->defaultValue.buffer();
}

DataBuffer SparseNDArray::cellAt(const Coordinates& coordinates) const {
  return cellAtOffset(layout_->offsetOf(coordinates.values));
}

DataBuffer SparseNDArray::onlyCell() const { return cellAtOffset(layout_->offsetOfItem()); }

SparseNDArray SparseNDArray::get(const Coordinates& coordinates) const {
  return {content_, layout_->subArray(coordinates.values), true};
}

SparseNDArray SparseNDArray::slice(const Selectors& selectors) const {
  return {content_, layout_->slice(selectors.values), true};
}

ElementSequence<SparseNDArray> SparseNDArray::elements(int64_t lastAxis) const {
  return ElementSequence<SparseNDArray>::elementsOf(*this, lastAxis);
}

ElementSequence<SparseNDArray> SparseNDArray::scalars() const {
  return ElementSequence<SparseNDArray>::scalarsOf(*this);
}

SparseNDArray SparseNDArray::dup() const { return make(shape(), *visibleContent()); }

NDArray SparseNDArray::toDense() const {
  const auto content = visibleContent();
  return content->scattered(content->positions, size()).withShape(shape());
}

SparseNDArray SparseNDArray::copyTo(const NDArray& target) const {
  detail::requireSameShape(shape(), target.shape());  // Before a vast array is made dense.
  target.copyFrom(toDense());
  return *this;
}

SparseNDArray SparseNDArray::copyTo(const DataBuffer& target) const {
  return copyTo(NDArray::wrap(shape(), target));
}

void SparseNDArray::requireReplaceableBy(DataType dtype, const Shape& sourceShape) const {
  if (isView_) throw ReadOnlyError("a view of a sparse array cannot be changed");
  detail::requireSameType(dtype, dataType());
  detail::requireSameShape(sourceShape, shape());
}

SparseNDArray SparseNDArray::copyFrom(const NDArray& source) const {
  requireReplaceableBy(source.dataType(), source.shape());
  *content_ = Content::ofDense(source, content_->defaultValue);
  return *this;
}

SparseNDArray SparseNDArray::copyFrom(const DataBuffer& source) const {
  requireReplaceableBy(source.dataType(), shape());
  return copyFrom(NDArray::wrap(shape(), source));
}

SparseNDArray SparseNDArray::copyFrom(const SparseNDArray& source) const {
  requireReplaceableBy(source.dataType(), source.shape());
  if (source.defaultValue() != defaultValue()) return copyFrom(source.toDense());
  const auto given = source.visibleContent();
  Content kept = Content::ofDense(given->values, content_->defaultValue);
  for (int64_t& position : kept.positions) position = given->positions[position];
  *content_ = std::move(kept);
  return *this;
}

SparseNDArray SparseNDArray::setDefaultValue(const Default& defaultValue) const {
  requireReplaceableBy(dataType(), shape());
  content_->defaultValue = defaultValue.as(dataType());
  return *this;
}

SparseNDArray SparseNDArray::combine(ScalarKind kind, const ScalarValue& s) const {
  Content content = *visibleContent();
  content.values = content.values.combine(kind, s);
  // An integer default of 0 that no cell shows is no division by zero.
  if (kind != ScalarKind::Rdiv || !isInteger(dataType()) || content.values.size() < size()) {
    content.defaultValue = content.defaultValue.combine(kind, s);
  }
  return make(shape(), std::move(content));
}

NDArray SparseNDArray::combine(ScalarKind kind, const ScalarValue& s, const NDArray& z) const {
  combine(kind, s).copyTo(z);
  return z;
}

void SparseNDArray::refuseWrite() {
  throw ReadOnlyError("the cells of a sparse array cannot be written. Use toDense() or copyFrom()");
}

SparseNDArray SparseNDArray::set(const NDArray& /*source*/,
                                 const Coordinates& /*coordinates*/) const {
  refuseWrite();
}

SparseNDArray SparseNDArray::combineInPlace(ScalarKind /*kind*/, const ScalarValue& /*s*/) const {
  refuseWrite();
}

bool SparseNDArray::operator==(const SparseNDArray& other) const {
  if (dataType() != other.dataType() || shape() != other.shape()) return false;
  const auto mine = visibleContent();
  const auto theirs = other.visibleContent();
  std::vector<int64_t> stored;
  std::ranges::set_union(mine->positions, theirs->positions, std::back_inserter(stored));
  return (std::ssize(stored) == size() || mine->defaultValue == theirs->defaultValue) &&
         mine->cellsAt(stored) == theirs->cellsAt(stored);
}

bool SparseNDArray::operator==(const NDArray& other) const {
  return dataType() == other.dataType() && shape() == other.shape() && toDense() == other;
}

std::string toString(const SparseNDArray& array) {
  const auto elementAt = [&](const Coordinates& position) { return array.get(position).toDense(); };
  return "sparse " + detail::formatArray(array.dataType(), array.shape(), elementAt);
}

std::ostream& operator<<(std::ostream& out, const SparseNDArray& array) {
  return out << toString(array);
}

}  // namespace tapeless

size_t std::hash<tapeless::SparseNDArray>::operator()(const tapeless::SparseNDArray& array) const {
  const auto content = array.visibleContent();
  return tapeless::detail::hashSparse(array.shape(), content->positions, content->values.buffer(),
                                      content->defaultValue.buffer());
}
