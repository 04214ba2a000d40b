#include "tapeless/core/indices.h"

#include <algorithm>
#include <span>
#include <string_view>
#include <utility>

#include "core/array_checks.h"
#include "core/layout.h"
#include "core/slice_range.h"
#include "tapeless/core/errors.h"
#include "tapeless/core/ndarray.h"

namespace tapeless {
namespace {

using detail::ArrayLayout;
using detail::AxisMap;

void requireValid(const Index::Range& range) {
  if (range.stride == 0) throw ValueError("slice: the stride cannot be 0");
}

void requireValid(const Index::Hyperslab& slab) {
  if (slab.start < 0 || slab.count < 0 || slab.stride < 1 || slab.block < 1) {
    throw ValueError("hyperslab: the start ", slab.start, " and the count ", slab.count,
                     " must be at least 0, and the stride ", slab.stride, " and the block ",
                     slab.block, " at least 1");
  }
}

template <class Selector>
int64_t countOf(std::span<const Index> indices) {
  return std::ranges::count_if(
      indices, [](const Index& index) { return std::holds_alternative<Selector>(index.selector); });
}

/// Builds the layout of a view, taking the selectors from left to right.
class Slicer {
 public:
  Slicer(const ArrayLayout& source, int64_t wholeAxes)
      : source_(source), wholeAxes_(wholeAxes), origin_(source.origin()) {}

  void operator()(const Index::Point& point) {
    const int64_t index = existingIndex(point.position);
    if (point.keepDim) {
      keepAxis(axis().map.range(index, 1, 1));
    } else {
      origin_ += axis().offsetOf(index);
      ++next_;
    }
  }

  void operator()(const Index::Range& range) {
    requireValid(range);
    const auto [start, count] = SliceRange::of(axis().size(), range.start, range.end, range.stride);
    keepAxis(axis().map.range(start, range.stride, count));
  }

  void operator()(const Index::List& list) {
    std::vector<int64_t> indices = list.positions;
    for (int64_t& index : indices) index = existingIndex(index);
    keepAxis(axis().map.pick(indices));
  }

  void operator()(const Index::Hyperslab& slab) {
    requireValid(slab);
    if (slab.count > 0) {
      const int64_t room = axis().size() - slab.start;
      if (slab.block > room || slab.count - 1 > (room - slab.block) / slab.stride) {
        throw IndexError("slice: hyperslab(", slab.start, ", ", slab.stride, ", ", slab.count, ", ",
                         slab.block, ") runs off axis ", next_, " of the shape ", source_.shape());
      }
    }
    int64_t size = 0;
    if (__builtin_mul_overflow(slab.count, slab.block, &size)) {
      throw ShapeError("slice: the hyperslab has more than 2^63 positions");
    }
    keepAxis(axis().map.blocks(slab.start, slab.stride, slab.count, slab.block));
  }

  void operator()(Index::NewAxis /*unused*/) { axes_.push_back({AxisMap(1), 1, 1}); }

  void operator()(Index::Ellipsis /*unused*/) {
    for (; wholeAxes_ > 0; --wholeAxes_) keepAxis(axis().map);
  }

  ArrayLayout finish() && {
    (*this)(Index::Ellipsis());
    return {std::move(axes_), origin_};
  }

 private:
  const ArrayLayout::Axis& axis() const { return source_.axes()[next_]; }

  void keepAxis(AxisMap map) {
    axes_.push_back({std::move(map), axis().sourceSize, axis().sourceStride});
    ++next_;
  }

  int64_t existingIndex(int64_t position) const {
    const int64_t size = axis().size();
    if (position < -size || position >= size) {
      throw IndexError("slice: index ", position, " is out of range for axis ", next_,
                       " of the shape ", source_.shape());
    }
    return position < 0 ? position + size : position;
  }

  const ArrayLayout& source_;
  int64_t wholeAxes_;  // Those that no selector names, and that are yet to be kept.
  int64_t next_ = 0;
  std::vector<ArrayLayout::Axis> axes_;
  int64_t origin_;
};

std::vector<int64_t> positionsIn(const NDArray& array, int64_t rank, std::string_view selector) {
  if (array.rank() != rank) {
    throw RankError(selector, " needs an array of rank ", rank, ", not of shape ", array.shape());
  }
  return detail::indexValues(array, selector);
}

}  // namespace

ArrayLayout ArrayLayout::slice(std::span<const Index> indices) const {
  const int64_t ellipses = countOf<Index::Ellipsis>(indices);
  if (ellipses > 1) throw ValueError("slice: there can be only one ellipsis");
  const int64_t named = std::ssize(indices) - ellipses - countOf<Index::NewAxis>(indices);
  if (named > shape_.rank()) {
    throw RankError("slice: ", named, " selectors are too many for the shape ", shape_);
  }
  Slicer slicer(*this, shape_.rank() - named);
  for (const Index& index : indices) std::visit(slicer, index.selector);
  return std::move(slicer).finish();
}

Selectors::Selectors(std::initializer_list<Index> list) : values(list) {}
Selectors::Selectors(std::vector<Index> list) : values(std::move(list)) {}

namespace indices {

Index at(int64_t position, bool keepDim) { return {Index::Point{position, keepDim}}; }

Index at(const NDArray& position, bool keepDim) {
  return at(positionsIn(position, 0, "at").front(), keepDim);
}

Index slice(std::optional<int64_t> start, std::optional<int64_t> end, int64_t stride) {
  const Index::Range selector{start, end, stride};
  requireValid(selector);
  return {selector};
}

Index range(std::optional<int64_t> start, std::optional<int64_t> end) { return slice(start, end); }
Index sliceFrom(int64_t start, int64_t stride) { return slice(start, {}, stride); }
Index sliceTo(int64_t end, int64_t stride) { return slice({}, end, stride); }
Index step(int64_t stride) { return slice({}, {}, stride); }
Index all() { return step(1); }
Index even() { return step(2); }
Index odd() { return sliceFrom(1, 2); }
Index flip() { return step(-1); }

Index seq(const Coordinates& positions) { return {Index::List{positions.values}}; }
Index seq(std::initializer_list<Shape::Size> positions) { return seq(Coordinates(positions)); }
Index seq(const NDArray& positions) { return {Index::List{positionsIn(positions, 1, "seq")}}; }

Index hyperslab(int64_t start, int64_t stride, int64_t count, int64_t block) {
  const Index::Hyperslab selector{start, stride, count, block};
  requireValid(selector);
  return {selector};
}

Index newAxis() { return {Index::NewAxis()}; }
Index ellipsis() { return {Index::Ellipsis()}; }

}  // namespace indices
}  // namespace tapeless
