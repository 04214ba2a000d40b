#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <limits>

#include <cblas.h>
#include <lapacke.h>

#include "tapeless/core/errors.h"
#include "tapeless/kernels/kernel.h"

namespace tapeless::kernels {

/// One of the two forms of a routine.
template <class T>
auto routineFor(auto* forFloat, auto* forDouble) {
  if constexpr (std::same_as<T, float>) {
    return forFloat;
  } else {
    return forDouble;
  }
}

/// Throws ShapeError unless LAPACK can count the `elements` of an array or a workspace that it
/// needs for each of `matrices`. It does not notice when its integers overflow.
inline void requireLapackCounts(const Operand& matrices, double elements) {
  // It gives the size of a workspace as a floating-point number, which may round up.
  if (static_cast<float>(elements) < static_cast<float>(std::numeric_limits<lapack_int>::max())) {
    return;
  }
  throw ShapeError("a matrix of ", matrices.shape[-2], " by ", matrices.shape[-1],
                   " is too large for LAPACK, which would have to count ", elements, " elements");
}

template <class T>
bool allFinite(const T* values, int64_t count) {
  return std::all_of(values, values + count, [](T x) { return std::isfinite(x); });
}

}  // namespace tapeless::kernels
