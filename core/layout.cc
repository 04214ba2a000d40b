#include "core/layout.h"

#include <algorithm>
#include <utility>

#include "tapeless/core/errors.h"

namespace tapeless::detail {
namespace {

Shape shapeOf(const std::vector<ArrayLayout::Axis>& axes) {
  std::vector<int64_t> sizes(axes.size());
  std::ranges::transform(axes, sizes.begin(), &ArrayLayout::Axis::size);
  return {std::move(sizes)};
}

}  // namespace

ArrayLayout::ArrayLayout(const Shape& shape) : shape_(shape), bounds_{0, shape.size()} {
  if (shape.hasUnknownDimension()) {
    throw ShapeError("the shape of an array must be fully known, but it is ", shape);
  }
  axes_.reserve(shape.rank());
  for (const int64_t size : shape.dims()) axes_.push_back({AxisMap(size), size, 0});
  int64_t stride = 1;
  for (auto axis = axes_.rbegin(); axis != axes_.rend(); ++axis) {
    axis->sourceStride = stride;
    stride *= axis->size();
  }
}

ArrayLayout::ArrayLayout(std::vector<Axis> axes, int64_t origin)
    : shape_(shapeOf(axes)), axes_(std::move(axes)), origin_(origin) {
  if (shape_.size() == 0) return;
  bounds_ = {origin, origin + 1};
  int64_t rowMajorStride = 1;
  for (auto axis = axes_.rbegin(); axis != axes_.rend(); ++axis) {
    const AxisMap& map = axis->map;
    const int64_t first = map.isLinear() ? map(0) : 0;
    const int64_t last = map.isLinear() ? map(map.size() - 1) : axis->sourceSize - 1;
    bounds_.begin += std::min(first, last) * axis->sourceStride;
    bounds_.end += std::max(first, last) * axis->sourceStride;
    if (map.size() > 1 && (!map.isLinear() || map.step() * axis->sourceStride != rowMajorStride)) {
      contiguous_ = false;
    }
    rowMajorStride *= map.size();
  }
}

int64_t ArrayLayout::offsetOf(std::span<const int64_t> coordinates) const {
  if (coordinates.size() != axes_.size()) {
    throw RankError("an element of an array of shape ", shape_, " has ", axes_.size(),
                    " coordinates, but ", coordinates, " were given");
  }
  return offsetOfLeading(coordinates);
}

int64_t ArrayLayout::offsetOfItem() const {
  if (shape_.size() != 1) {
    throw ShapeError("item needs an array of one element, but the shape is ", shape_);
  }
  return bounds_.begin;
}

ArrayLayout ArrayLayout::subArray(std::span<const int64_t> coordinates) const {
  if (coordinates.size() > axes_.size()) {
    throw RankError("the coordinates ", coordinates, " are too many for the shape ", shape_);
  }
  return {{axes_.begin() + std::ssize(coordinates), axes_.end()}, offsetOfLeading(coordinates)};
}

int64_t ArrayLayout::offsetOfLeading(std::span<const int64_t> coordinates) const {
  int64_t offset = origin_;
  for (size_t axis = 0; axis < coordinates.size(); ++axis) {
    if (coordinates[axis] < 0 || coordinates[axis] >= axes_[axis].size()) {
      throw IndexError("the coordinates ", coordinates, " lie outside the shape ", shape_);
    }
    offset += axes_[axis].offsetOf(coordinates[axis]);
  }
  return offset;
}

}  // namespace tapeless::detail
