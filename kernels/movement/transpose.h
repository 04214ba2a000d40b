#pragma once

#include <array>
#include <cstdint>
#include <cstring>

namespace tapeless::kernels {

/// Transposes 4 by 4 elements in registers.
template <class T>
[[gnu::always_inline]] inline void transposeQuad(const T* from, int64_t fromStride, T* to,
                                                 int64_t toStride) {
  if constexpr (sizeof(T) == 4) {
    using Four = uint32_t __attribute__((vector_size(16)));
    const auto load = [&](int64_t row) {
      Four values;
      std::memcpy(&values, from + row * fromStride, sizeof(values));
      return values;
    };
    const auto store = [&](int64_t row, Four values) {
      std::memcpy(to + row * toStride, &values, sizeof(values));
    };
    const auto low = [](Four a, Four b) { return __builtin_shufflevector(a, b, 0, 4, 1, 5); };
    const auto high = [](Four a, Four b) { return __builtin_shufflevector(a, b, 2, 6, 3, 7); };
    const std::array<Four, 4> mixed = {low(load(0), load(2)), low(load(1), load(3)),
                                       high(load(0), load(2)), high(load(1), load(3))};
    store(0, low(mixed[0], mixed[1]));
    store(1, high(mixed[0], mixed[1]));
    store(2, low(mixed[2], mixed[3]));
    store(3, high(mixed[2], mixed[3]));
  } else {
    for (int64_t row = 0; row < 4; ++row) {
      for (int64_t i = 0; i < 4; ++i) to[row * toStride + i] = from[i * fromStride + row];
    }
  }
}

}  // namespace tapeless::kernels
