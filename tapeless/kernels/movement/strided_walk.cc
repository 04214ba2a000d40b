#include "tapeless/kernels/movement/strided_walk.h"

#include <algorithm>

#include "tapeless/kernels/element_types.h"
#include "tapeless/kernels/movement/copy_run_internal.h"
#include "tapeless/kernels/routines.h"

namespace tapeless::kernels {

StridedWalk::StridedWalk(const Operand& operand) : elementBytes_(elementBytes(operand.dtype)) {
  for (int64_t axis = 0; axis < operand.shape.rank() && operand.shape.size() > 0; ++axis) {
    const Axis next{operand.shape[axis], operand.strides[axis]};
    if (next.size == 1) continue;
    if (!axes_.empty() && axes_.back().stride == next.stride * next.size) {
      axes_.back() = {axes_.back().size * next.size, next.stride};
    } else {
      axes_.push_back(next);
    }
  }
  if (axes_.empty()) axes_.push_back({1, 1});
}

int64_t StridedWalk::offsetOf(int64_t position) const {
  int64_t offset = 0;
  for (size_t axis = axes_.size() - 1; axis > 0; --axis) {
    offset += position % axes_[axis].size * axes_[axis].stride;
    position /= axes_[axis].size;
  }
  return offset + position * axes_[0].stride;
}

void StridedWalk::gather(const std::byte* data, int64_t first, int64_t count,
                         std::byte* out) const {
  visitElementSize(elementBytes_, [&]<class T>() {
    const Axis run = inner();
    const Axis runs = axes_.size() > 1 ? axes_[axes_.size() - 2] : Axis{1, 0};
    auto* to = reinterpret_cast<T*>(out);
    int64_t column = first % run.size;
    for (const int64_t end = first + count; first < end;) {
      const T* row = reinterpret_cast<const T*>(data) + offsetOf(first - column);
      for (int64_t r = first / run.size % runs.size; r < runs.size && first < end; ++r) {
        const int64_t length = std::min(run.size - column, end - first);
        copyRun(row + column * run.stride, run.stride, to, 1, length);
        row += runs.stride;
        to += length;
        first += length;
        column = 0;
      }
    }
  });
}

}  // namespace tapeless::kernels
