#include "core/strided_copy.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/visit_data_type.h"

namespace tapeless::detail {
namespace {

/// The offsets along one axis, from its first element: multiples of `stride`, or else a table.
struct Offsets {
  int64_t stride = 0;
  std::vector<int64_t> table;

  bool isStrided() const { return table.empty(); }
  int64_t operator[](int64_t index) const { return isStrided() ? index * stride : table[index]; }
  /// Whether one step here is a whole sweep of `innerSize` steps along `inner`.
  bool continues(const Offsets& inner, int64_t innerSize) const {
    return isStrided() && inner.isStrided() && stride == inner.stride * innerSize;
  }
};

Offsets offsetsAlong(const ArrayLayout::Axis& axis) {
  if (axis.map.isLinear()) return {.stride = axis.map.step() * axis.sourceStride};
  std::vector<int64_t> table(axis.size());
  const int64_t first = axis.offsetOf(0);
  for (int64_t index = 0; index < axis.size(); ++index) table[index] = axis.offsetOf(index) - first;
  return {.table = std::move(table)};
}

int64_t firstOffset(const ArrayLayout& layout) {
  int64_t offset = layout.origin();
  for (const ArrayLayout::Axis& axis : layout.axes()) offset += axis.offsetOf(0);
  return offset;
}

struct Loop {
  int64_t size = 1;
  Offsets from;
  Offsets to;
};

/// As few and as long loops as walk both layouts, outermost first: at least one, and fewer than
/// 64. Without `from`, the source stands still.
std::vector<Loop> planLoops(const ArrayLayout* from, const ArrayLayout& to) {
  std::vector<Loop> loops;
  for (size_t axis = 0; axis < to.axes().size(); ++axis) {
    const int64_t size = to.axes()[axis].size();
    if (size == 1) continue;
    Loop loop{size, from != nullptr ? offsetsAlong(from->axes()[axis]) : Offsets(),
              offsetsAlong(to.axes()[axis])};
    if (!loops.empty() && loops.back().from.continues(loop.from, size) &&
        loops.back().to.continues(loop.to, size)) {
      loop.size *= loops.back().size;
      loops.pop_back();
    }
    loops.push_back(std::move(loop));
  }
  if (loops.empty()) loops.emplace_back();
  return loops;
}

template <class T>
void runInnerLoop(const Loop& loop, const T* __restrict source, T* __restrict target) {
  constexpr int64_t kShortRun = 8;  // Below this, calling memmove costs more than it saves.
  const int64_t size = loop.size;
  const int64_t fromStride = loop.from.stride;
  const int64_t toStride = loop.to.stride;
  if (!loop.from.isStrided() || !loop.to.isStrided()) {
    for (int64_t i = 0; i < size; ++i) target[loop.to[i]] = source[loop.from[i]];
  } else if (fromStride == 1 && toStride == 1 && size >= kShortRun) {
    std::copy_n(source, size, target);
  } else if (fromStride == 0 && toStride == 1) {
    std::fill_n(target, size, *source);
  } else {
    for (int64_t i = 0; i < size; ++i) target[i * toStride] = source[i * fromStride];
  }
}

template <class T>
void runLoops(std::span<const Loop> loops, const T* source, T* target) {
  const Loop& outer = loops.front();
  if (loops.size() == 1) return runInnerLoop(outer, source, target);
  for (int64_t i = 0; i < outer.size; ++i) {
    if (loops.size() == 2) {
      runInnerLoop(loops.back(), source + outer.from[i], target + outer.to[i]);
    } else {
      runLoops(loops.subspan(1), source + outer.from[i], target + outer.to[i]);
    }
  }
}

void transfer(const void* source, const ArrayLayout* from, void* target, const ArrayLayout& to,
              DataType dtype) {
  if (to.shape().size() == 0) return;
  const std::vector<Loop> loops = planLoops(from, to);
  const int64_t sourceStart = from != nullptr ? firstOffset(*from) : 0;
  const int64_t targetStart = firstOffset(to);
  visitDataType(dtype, [&]<class T>() {
    // Numbers of one size share their loops.
    using Moved =
        std::conditional_t<std::same_as<T, std::string>, T, std::array<std::byte, sizeof(T)>>;
    runLoops<Moved>(loops, static_cast<const Moved*>(source) + sourceStart,
                    static_cast<Moved*>(target) + targetStart);
  });
}

}  // namespace

void stridedCopy(const void* source, const ArrayLayout& from, void* target, const ArrayLayout& to,
                 DataType dtype) {
  transfer(source, &from, target, to, dtype);
}

void stridedFill(const void* element, void* target, const ArrayLayout& to, DataType dtype) {
  transfer(element, nullptr, target, to, dtype);
}

}  // namespace tapeless::detail
