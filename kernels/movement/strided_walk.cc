#include "kernels/movement/strided_walk.h"

#include <algorithm>
#include <cstring>

#include "kernels/element_types.h"
#include "kernels/movement/copy_run.h"
#include "kernels/routines.h"

namespace tapeless::kernels {
namespace {

/// Writes each of `count` bytes `times` times, a multiple of 8. Masks are spread over rows this
/// way.
void repeatBytes(const uint8_t* from, int64_t stride, int64_t count, int64_t times, std::byte* to) {
  for (int64_t i = 0; i < count; ++i) {
    const uint64_t word = from[i * stride] * uint64_t{0x0101010101010101};
    for (const std::byte* end = to + times; to < end; to += 8) std::memcpy(to, &word, 8);
  }
}

}  // namespace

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

int64_t StridedWalk::size() const {
  int64_t product = 1;
  for (const Axis& axis : axes_) product *= axis.size;
  return product;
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
    for (const int64_t end = first + count; first < end;) {
      const int64_t column = first % run.size;
      const int64_t width = std::min(run.size - column, end - first);
      const int64_t height = width < run.size ? 1
                                              : std::min(runs.size - first / run.size % runs.size,
                                                         (end - first) / width);
      const T* from = reinterpret_cast<const T*>(data) + offsetOf(first);
      if (sizeof(T) == 1 && run.stride == 0 && width % 8 == 0) {
        repeatBytes(reinterpret_cast<const uint8_t*>(from), runs.stride, height, width,
                    reinterpret_cast<std::byte*>(to));
      } else {
        copyRuns(from, runs.stride, run.stride, to, width, height, width);
      }
      to += height * width;
      first += height * width;
    }
  });
}

}  // namespace tapeless::kernels
