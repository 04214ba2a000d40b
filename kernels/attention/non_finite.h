#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

/// A hidden key has a weight of 0, which in a product of matrices would still pass on a NaN or an
/// infinity. So such numbers are cleared from a copy of the factor, and added afterwards, only
/// where they are seen.
namespace tapeless::kernels::attending {

/// Rows of numbers, with gaps between them.
template <class T>
struct Rows {
  const T* data;
  int64_t count, width, stride;

  const T* operator[](int64_t row) const { return data + row * stride; }
};

template <class T>
bool isFiniteRun(const T* run, int64_t count) {
  T residue = 0;  // x * 0 is NaN unless x is finite.
#pragma omp simd reduction(+ : residue)
  for (int64_t i = 0; i < count; ++i) residue += run[i] * 0;
  return residue == 0;
}

/// Says whether there was any to clear.
template <class T>
bool clearNonFinite(T* run, int64_t count) {
  if (isFiniteRun(run, count)) return false;
  std::replace_if(run, run + count, [](T x) { return !std::isfinite(x); }, T{0});
  return true;
}

/// Adds what is not finite in row j of `factor`, times `weightOf(i, j)` if there is one, to each
/// row i of the dense `product`.
template <class T, class WeightOf>
void addNonFinite(const Rows<T>& factor, T* product, int64_t rows, const WeightOf& weightOf) {
  for (int64_t j = 0; j < factor.count; ++j) {
    if (isFiniteRun(factor[j], factor.width)) continue;
    for (int64_t i = 0; i < rows; ++i) {
      const T* weight = weightOf(i, j);
      for (int64_t c = 0; weight != nullptr && c < factor.width; ++c) {
        if (!std::isfinite(factor[j][c])) product[i * factor.width + c] += *weight * factor[j][c];
      }
    }
  }
}

}  // namespace tapeless::kernels::attending
