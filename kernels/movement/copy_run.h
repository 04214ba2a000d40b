#pragma once

#include <array>
#include <cstdint>
#include <cstring>

namespace tapeless::kernels {

/// Strides count elements. The two runs must not overlap.
template <class T>
void copyRun(const T* from, int64_t fromStride, T* to, int64_t toStride, int64_t count) {
  if (fromStride == 1 && toStride == 1) {
    std::memcpy(to, from, count * sizeof(T));
  } else if (fromStride == 0 && toStride == 1) {
    constexpr auto kGroup = static_cast<int64_t>(32 / sizeof(T));
    std::array<T, kGroup> group;
    group.fill(*from);
    int64_t i = 0;
    for (; i + kGroup <= count; i += kGroup) std::memcpy(to + i, &group, sizeof(group));
    for (; i < count; ++i) to[i] = group[0];
  } else {
    for (int64_t i = 0; i < count; ++i) to[i * toStride] = from[i * fromStride];
  }
}

}  // namespace tapeless::kernels
