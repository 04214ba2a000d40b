#include "tapeless/core/ndarray.h"

#include <algorithm>
#include <set>
#include <utility>

#include "core/array_checks.h"
#include "core/cast.h"
#include "core/float_mode.h"
#include "core/layout.h"
#include "core/strided_copy.h"
#include "core/visit_data_type.h"
#include "tapeless/core/element_sequence.h"
#include "tapeless/core/errors.h"
#include "tapeless/core/indices.h"

namespace tapeless {

using detail::ArrayLayout;

struct NDArray::State {
  State(DataBuffer elements, ArrayLayout places)
      : storage(std::move(elements)),
        layout(std::move(places)),
        beginByte(layout.bounds().begin * sizeOf(storage.dataType())),
        endByte(layout.bounds().end * sizeOf(storage.dataType())) {}

  /// That of default arrays. Never destroyed, since the destructors of static objects may use it.
  [[gnu::noinline]] static const State& empty() {
    static const auto* const kEmpty = new State(DataBuffer(), ArrayLayout(Shape{0}));
    return *kEmpty;
  }

  DataBuffer storage;
  ArrayLayout layout;
  size_t beginByte;  // The layout's bounds in bytes, which the engine needs on every run.
  size_t endByte;
};

namespace {

/// Makes the state that default arrays share as the library loads, so that no later use allocates.
[[maybe_unused]] const bool kDefaultStateIsMade = NDArray().isContiguous();

/// `shape`, with its -1, if it has one, set so that it holds as many elements as `original`.
Shape inferUnknownSize(const Shape& shape, const Shape& original) {
  if (shape.isUnknown()) throw ShapeError("withShape: the rank of the new shape must be known");
  std::vector<int64_t> sizes = shape.dims();
  const auto unknown = std::ranges::find(sizes, Shape::kUnknown);
  if (unknown != sizes.end()) {
    *unknown = 1;
    const int64_t others = Shape(sizes).size();
    if (others <= 0) {
      throw ShapeError("withShape: the shape ", shape, " does not determine its unknown size");
    }
    *unknown = original.size() / others;
  }
  Shape inferred(std::move(sizes));
  if (inferred.size() != original.size()) {
    throw ShapeError("withShape: the ", original.size(), " elements of ", original,
                     " do not fill the shape ", shape);
  }
  return inferred;
}

void requireContiguous(const ArrayLayout& layout) {
  if (!layout.isContiguous()) {
    throw ShapeError("this view of shape ", layout.shape(),
                     " is not contiguous in memory. Call dup() on it first");
  }
}

Shape withoutAxis(const Shape& shape, int64_t axis) {
  return shape.take(axis).append(shape.subShape(axis + 1, shape.rank()));
}

}  // namespace

NDArray NDArray::make(DataBuffer storage, ArrayLayout layout) {
  NDArray array;
  array.state_ = std::make_shared<State>(std::move(storage), std::move(layout));
  return array;
}

const NDArray::State& NDArray::state() const { return state_ ? *state_ : State::empty(); }
const DataBuffer& NDArray::storage() const { return state().storage; }
const ArrayLayout& NDArray::layout() const { return state().layout; }
const Shape& NDArray::shape() const { return layout().shape(); }
bool NDArray::isContiguous() const { return layout().isContiguous(); }

NDArray NDArray::zeros(const Shape& shape, DataType dtype) {
  ArrayLayout layout(shape);
  return make(DataBuffer::allocate(dtype, shape.size()), std::move(layout));
}

NDArray NDArray::uninitialized(const Shape& shape, DataType dtype) {
  ArrayLayout layout(shape);
  return make(DataBuffer::uninitialized(dtype, shape.size()), std::move(layout));
}

NDArray NDArray::ones(const Shape& shape, DataType dtype) { return full(shape, dtype, 1); }

NDArray NDArray::full(const Shape& shape, DataType dtype, Num value) {
  const StandardFloatMode mode;
  value.requireFits(dtype);
  const NDArray array = uninitialized(shape, dtype);
  visitDataType(dtype, [&]<class T>() {
    if constexpr (!std::same_as<T, std::string>) {
      const T element = value.as<T>();
      array.fillWith(&element);
    }
  });
  return array;
}

NDArray NDArray::wrap(const Shape& shape, const DataBuffer& buffer) {
  ArrayLayout layout(shape);
  if (buffer.size() < shape.size()) {
    throw ShapeError("the shape ", shape, " needs ", shape.size(),
                     " elements, but the buffer holds ", buffer.size());
  }
  return make(buffer, std::move(layout));
}

NDArray NDArray::wrap(const Shape& shape, const DataBuffer& buffer, const Coordinates& strides) {
  std::vector<ArrayLayout::Axis> axes = ArrayLayout(shape).axes();
  if (strides.values.size() != axes.size()) {
    throw RankError("the shape ", shape, " cannot have the strides ", strides.values);
  }
  int64_t room = buffer.size() - 1;
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t stride = strides.values[i];
    const int64_t steps = shape.size() == 0 ? 0 : axes[i].size() - 1;
    if (stride < 0) {
      throw ValueError("a stride cannot be ", stride, ". Use indices::flip on the view");
    }
    if ((shape.size() > 0 && room < 0) || (steps > 0 && stride > room / steps)) {
      throw ShapeError("the shape ", shape, " with the strides ", strides.values,
                       " reaches past the buffer's ", buffer.size(), " elements");
    }
    room -= steps * stride;
    axes[i].sourceStride = steps == 0 ? 1 : stride;
  }
  return axes.empty() ? wrap(shape, buffer) : make(buffer, ArrayLayout(std::move(axes), 0));
}

NDArray NDArray::wrapColumnMajor(const Shape& shape, const DataBuffer& buffer) {
  const std::vector<int64_t> sizes = wrap(shape, buffer).shape().dims();
  return wrap(Shape(std::vector(sizes.rbegin(), sizes.rend())), buffer).transpose();
}

NDArray NDArray::transpose(const Coordinates& order) const {
  const std::vector<ArrayLayout::Axis>& own = layout().axes();
  std::vector axes(own.rbegin(), own.rend());
  if (!order.values.empty()) {
    std::vector<int64_t> named;
    for (const int64_t axis : order.values) named.push_back(normalizeAxis(axis, rank()));
    if (named.size() != own.size() || std::set(named.begin(), named.end()).size() != own.size()) {
      throw ShapeError("transpose: ", order.values, " is not an order of the axes of ", shape());
    }
    std::ranges::transform(named, axes.begin(), [&](int64_t axis) { return own[axis]; });
  }
  return make(storage(), ArrayLayout(std::move(axes), layout().origin()));
}

NDArray NDArray::wrapExactly(const Shape& shape, const DataBuffer& buffer) {
  if (buffer.size() != shape.size()) {
    throw ShapeError("fromFlat: ", buffer.size(), " values do not make the shape ", shape);
  }
  return wrap(shape, buffer);
}

std::pair<uintptr_t, uintptr_t> NDArray::addresses() const {
  const auto base = reinterpret_cast<uintptr_t>(storage().rawData());
  return {base + state().beginByte, base + state().endByte};
}

bool NDArray::overlaps(const NDArray& other) const {
  if (size() == 0 || other.size() == 0) return false;
  const auto [begin, end] = addresses();
  const auto [otherBegin, otherEnd] = other.addresses();
  return begin < otherEnd && otherBegin < end;
}

DataBuffer NDArray::buffer() const {
  requireContiguous(layout());
  return storage().slice(layout().bounds().begin, size());
}

const void* NDArray::rawData() const {
  const State& self = state();
  requireContiguous(self.layout);
  return static_cast<const std::byte*>(self.storage.rawData()) + self.beginByte;
}

void* NDArray::mutableRawData() const {
  storage().requireWritable();
  return const_cast<void*>(rawData());
}

int64_t NDArray::offsetOf(const Coordinates& coordinates) const {
  return layout().offsetOf(coordinates.values);
}

int64_t NDArray::offsetOfItem() const { return layout().offsetOfItem(); }

void NDArray::requireRank(int64_t expected) const {
  if (rank() != expected) {
    throw RankError("expected an array of rank ", expected, ", but its shape is ", shape());
  }
}

NDArray NDArray::get(const Coordinates& coordinates) const {
  return make(storage(), layout().subArray(coordinates.values));
}

NDArray NDArray::slice(const Selectors& selectors) const {
  return make(storage(), layout().slice(selectors.values));
}

ElementSequence<NDArray> NDArray::elements(int64_t lastAxis) const {
  return ElementSequence<NDArray>::elementsOf(*this, lastAxis);
}

ElementSequence<NDArray> NDArray::scalars() const {
  return ElementSequence<NDArray>::scalarsOf(*this);
}

NDArray NDArray::vectorAlongDimension(int64_t index, int64_t axis) const {
  axis = normalizeAxis(axis, rank());
  const Coordinates others = Coordinates::ofPosition(index, withoutAxis(shape(), axis));
  std::vector<Index> selectors;
  selectors.reserve(rank());
  for (const int64_t position : others.values) selectors.push_back(indices::at(position));
  selectors.insert(selectors.begin() + axis, indices::all());
  return slice(selectors);
}

int64_t NDArray::vectorsAlongDimension(int64_t axis) const {
  return withoutAxis(shape(), normalizeAxis(axis, rank())).size();
}

NDArray NDArray::withShape(const Shape& shape) const {
  return wrap(inferUnknownSize(shape, this->shape()), buffer());
}

NDArray NDArray::asReadOnly() const {
  return isReadOnly() ? *this : make(storage().asReadOnly(), layout());
}

NDArray NDArray::dup() const { return uninitialized(shape(), dataType()).copyFrom(*this); }

NDArray NDArray::castTo(DataType dtype) const {
  if (dtype == dataType()) return dup();
  NDArray result = uninitialized(shape(), dtype);
  castElements(contiguous().rawData(), dataType(), result.mutableRawData(), dtype, size());
  return result;
}

NDArray NDArray::contiguousAs(DataType dtype) const {
  return dtype == dataType() ? contiguous() : castTo(dtype);
}

NDArray NDArray::real() const { return complexPart(0); }
NDArray NDArray::imag() const { return complexPart(1); }

NDArray NDArray::complexPart(int64_t part) const {
  if (dataType() == DataType::UTF8) throw TypeError("utf8 data has no real or imaginary part");
  if (!isComplex(dataType())) return part == 0 ? dup() : zeros(shape(), dataType());
  // A complex number is laid out as its two parts, so one part is every other real number.
  const DataType partType = realType(dataType());
  const NDArray numbers = contiguous();
  const ArrayLayout everyOther({{detail::AxisMap(size()), size(), 2}}, part);
  const DataBuffer parts = DataBuffer::wrapRaw(numbers.rawData(), partType, 2 * size());
  return make(parts, everyOther).dup().withShape(shape());
}

NDArray NDArray::copyFrom(const NDArray& source) const {
  void* target = storage().mutableRawData();
  detail::requireSameType(source.dataType(), dataType());
  detail::requireSameShape(source.shape(), shape());
  if (isContiguous() && source.isContiguous()) {
    castElements(source.rawData(), dataType(), mutableRawData(), dataType(), size());
  } else {
    const NDArray apart = overlaps(source) ? source.dup() : source;
    detail::stridedCopy(apart.storage().rawData(), apart.layout(), target, layout(), dataType());
  }
  return *this;
}

NDArray NDArray::copyTo(const NDArray& target) const {
  target.copyFrom(*this);
  return *this;
}

NDArray NDArray::set(const NDArray& source, const Coordinates& coordinates) const {
  get(coordinates).copyFrom(source);
  return *this;
}

NDArray NDArray::fillWith(const void* element) const {
  detail::stridedFill(element, storage().mutableRawData(), layout(), dataType());
  return *this;
}

}  // namespace tapeless
