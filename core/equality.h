#pragma once

#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>

#include "tapeless/core/data_buffer.h"
#include "tapeless/core/shape.h"

namespace tapeless::detail {

/// The equality of elements that arrays compare and hash by: NaN equals NaN, and -0 equals 0.
struct SameValue {
  template <Element T>
  bool operator()(const T& a, const T& b) const {
    if constexpr (Complex<T>) {
      return (*this)(a.real(), b.real()) && (*this)(a.imag(), b.imag());
    } else if constexpr (HalfWidth<T>) {
      return (*this)(static_cast<float>(a), static_cast<float>(b));
    } else if constexpr (std::floating_point<T>) {
      return a == b || (std::isnan(a) && std::isnan(b));
    } else {
      return a == b;
    }
  }
};

/// What `std::hash<NDArray>` gives for the array with `values` at the row-major `positions` and
/// the one element of `background` everywhere else. Takes time in proportion to the values alone.
size_t hashSparse(const Shape& shape, std::span<const int64_t> positions, const DataBuffer& values,
                  const DataBuffer& background);

}  // namespace tapeless::detail
