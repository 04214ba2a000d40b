#include "graph/scheduler/growing_array.h"

#include "tapeless/core/indices.h"

namespace tapeless {
namespace {

NDArray rangeAlong(const NDArray& array, int64_t axis, int64_t begin, int64_t end) {
  std::vector<Index> selectors(axis, indices::all());
  selectors.push_back(indices::range(begin, end));
  return array.slice(selectors);
}

}  // namespace

bool GrowingArray::holds(const NDArray& array) const {
  return array.size() > 0 && room_.size() > 0 && array.addresses().first == room_.addresses().first;
}

NDArray GrowingArray::join(std::span<const NDArray> parts, int64_t axis, const Shape& result) {
  if (result.size() == 0) return NDArray::zeros(result, parts[0].dataType());
  axis = normalizeAxis(axis, result.rank());
  const bool fits = holds(parts[0]) && result[axis] <= room_.shape()[axis];
  std::vector<int64_t> sizes = result.dims();
  sizes[axis] *= 2;
  const NDArray room = fits ? room_ : NDArray::uninitialized(sizes, parts[0].dataType());
  int64_t end = 0;
  for (const NDArray& part : parts) {
    const int64_t begin = std::exchange(end, end + part.shape()[axis]);
    if (end > begin && (begin > 0 || !fits)) rangeAlong(room, axis, begin, end).copyFrom(part);
  }
  room_ = room;
  return rangeAlong(room, axis, 0, end);
}

}  // namespace tapeless
