#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "kernels/attention/row_routines.h"

/// A hidden key has a weight of 0, which in a product of matrices would still pass on a NaN or an
/// infinity. So such numbers are cleared from a copy of the factor, and added afterwards, only
/// where they are seen.
namespace tapeless::kernels::attending {

template <class T>
void clearNonFinite(T* run, int64_t count) {
  std::replace_if(run, run + count, [](T x) { return !std::isfinite(x); }, T{0});
}

/// Adds what is not finite in row j of `factor`, times `weightOf(i, j)` if there is one, to each
/// row i of the dense `product`.
template <class T, class WeightOf>
void addNonFinite(const Rows<T>& factor, T* product, int64_t rows, const WeightOf& weightOf) {
  for (int64_t j = 0; j < factor.count; ++j) {
    if (std::all_of(factor[j], factor[j] + factor.width, [](T x) { return std::isfinite(x); })) {
      continue;
    }
    for (int64_t i = 0; i < rows; ++i) {
      const T* weight = weightOf(i, j);
      for (int64_t c = 0; weight != nullptr && c < factor.width; ++c) {
        if (!std::isfinite(factor[j][c])) product[i * factor.width + c] += *weight * factor[j][c];
      }
    }
  }
}

}  // namespace tapeless::kernels::attending
