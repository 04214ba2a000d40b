#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "tapeless/kernels/reduction.h"

namespace tapeless::kernels {

/// The total of no elements.
template <Reduction kReduction, class T>
constexpr T identityOf() {
  using Limits = std::numeric_limits<T>;
  if constexpr (kReduction == Reduction::Sum || kReduction == Reduction::Prod) {
    return kReduction == Reduction::Sum ? 0 : 1;
  } else if constexpr (Limits::has_infinity) {
    return kReduction == Reduction::Max ? -Limits::infinity() : Limits::infinity();
  } else {
    return kReduction == Reduction::Max ? Limits::min() : Limits::max();
  }
}

template <Reduction kReduction, class T>
void startTotals(void* totals, int64_t count) {
  std::fill_n(static_cast<T*>(totals), count, identityOf<kReduction, T>());
}

}  // namespace tapeless::kernels
