#pragma once

#include <array>
#include <cstddef>

#include "tapeless/core/data_type.h"

namespace tapeless::kernels {

/// An element that is moved but not looked at, so that one instantiation serves many dtypes.
template <size_t kBytes>
using RawElement = std::array<std::byte, kBytes>;

/// Calls `f.operator()<RawElement<bytes>>()`.
template <class F>
decltype(auto) visitElementSize(size_t bytes, F&& f) {
  if (bytes == 1) return f.template operator()<RawElement<1>>();
  if (bytes == 2) return f.template operator()<RawElement<2>>();
  if (bytes == 4) return f.template operator()<RawElement<4>>();
  if (bytes == 8) return f.template operator()<RawElement<8>>();
  return f.template operator()<RawElement<16>>();
}

/// Calls `f.operator()<T>()` for FLOAT or DOUBLE.
template <class F>
decltype(auto) visitReal(DataType dtype, const F& f) {
  return dtype == DataType::FLOAT ? f.template operator()<float>()
                                  : f.template operator()<double>();
}

}  // namespace tapeless::kernels
