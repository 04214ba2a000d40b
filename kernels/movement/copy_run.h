#pragma once

#include <cstdint>
#include <cstring>

namespace tapeless::kernels {

/// Sixteen bytes that repeat one element. They are made in registers, since a vector that is read
/// back from narrower stores has to wait for those.
template <class T>
auto patternOf(const T* element) {
  using Pattern = uint64_t __attribute__((vector_size(16)));
  Pattern pattern{};
  if constexpr (sizeof(T) == sizeof(Pattern)) {
    std::memcpy(&pattern, element, sizeof(T));
  } else {
    constexpr uint64_t kOnes = ~uint64_t{0} / (~uint64_t{0} >> (64 - 8 * sizeof(T)));
    uint64_t bits = 0;
    std::memcpy(&bits, element, sizeof(T));
    pattern += bits * kOnes;
  }
  return pattern;
}

/// Strides count elements. The two runs must not overlap.
template <class T>
void copyRun(const T* from, int64_t fromStride, T* to, int64_t toStride, int64_t count) {
  constexpr auto kGroup = static_cast<int64_t>(16 / sizeof(T));
  if (fromStride == 1 && toStride == 1) {
    std::memcpy(to, from, count * sizeof(T));
  } else if (fromStride == 0 && toStride == 1 && count >= kGroup) {
    const auto pattern = patternOf(from);
    const auto put = [&](int64_t i) { std::memcpy(to + i, &pattern, sizeof(pattern)); };
    int64_t i = 0;
    for (; i + 2 * kGroup <= count; i += 2 * kGroup) put(i), put(i + kGroup);
    if (i + kGroup < count) put(i);
    put(count - kGroup);
  } else {
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; ++i) to[i * toStride] = from[i * fromStride];
  }
}

/// Copies [rows, columns] to dense rows that lie `pitch` apart.
template <class T>
void copyRuns(const T* from, int64_t rowStride, int64_t columnStride, T* to, int64_t pitch,
              int64_t rows, int64_t columns) {
  constexpr int64_t kShortestRun = 8;
  if (columns < kShortestRun && rows > columns) {
    for (int64_t column = 0; column < columns; ++column) {
      copyRun(from + column * columnStride, rowStride, to + column, pitch, rows);
    }
    return;
  }
  for (int64_t row = 0; row < rows; ++row) {
    copyRun(from + row * rowStride, columnStride, to + row * pitch, 1, columns);
  }
}

}  // namespace tapeless::kernels
