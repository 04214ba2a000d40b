#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "kernels/lapack.h"

namespace tapeless::kernels {

/// The LU factors of one square matrix after another, with row pivoting.
template <class T>
class LuFactors {
 public:
  explicit LuFactors(int64_t size)
      : m(static_cast<lapack_int>(size)), packed_(size * size), swaps_(size), peaks_(2 * size) {}

  /// Factors a row-major matrix, or its transpose. If `balances`, one that is badly scaled first
  /// has its rows and columns scaled by powers of 2. Otherwise the pivots would be chosen for the
  /// scale of their rows, and elimination could overflow.
  void factor(const T* matrix, bool transposes, bool balances) {
    constexpr int64_t kBlockRows = 32;
    for (int64_t first = 0; first < m; first += kBlockRows) {
      const int64_t end = std::min<int64_t>(first + kBlockRows, m);
      for (int64_t j = 0; j < m; ++j) {
        for (int64_t i = first; i < end; ++i) {
          packed_[j * m + i] = matrix[transposes ? j * m + i : i * m + j];
        }
      }
    }
    exponents_.clear();
    if (balances && isBadlyScaled()) balance();
    routineFor<T>(LAPACKE_sgetrf_work, LAPACKE_dgetrf_work)(LAPACK_COL_MAJOR, m, m, packed_.data(),
                                                            m, swaps_.data());
  }

  /// L and U are column-major, as LAPACK leaves them.
  const T* column(int64_t j) const { return packed_.data() + j * m; }
  T pivot(int64_t k) const { return column(k)[k]; }
  int64_t swappedWith(int64_t k) const { return swaps_[k] - 1; }
  /// Row i and column i were divided by 2 to these powers.
  int rowExponent(int64_t i) const { return exponents_.empty() ? 0 : exponents_[i]; }
  int columnExponent(int64_t i) const { return exponents_.empty() ? 0 : exponents_[m + i]; }

  /// Throws ValueError if a pivot is 0, or only the rounding error of the terms that cancelled in
  /// it.
  void requireRegular(int64_t index) const {
    for (int64_t k = 0; k < m; ++k) {
      T terms = 0;
      for (int64_t j = 0; j < k; ++j) terms += std::abs(column(j)[k] * column(k)[j]);
      const T noise = static_cast<T>(std::min<int64_t>(k, 4)) * Limits::epsilon() * terms;
      if (pivot(k) == 0 || (std::abs(pivot(k)) < noise && std::isfinite(noise))) {
        throw ValueError("matrix ", index, " is singular: its pivot ", k, " is 0",
                         pivot(k) == 0 ? "" : " but for rounding");
      }
    }
  }

  /// Turns the row-major right sides [m, n] into the solutions.
  void solve(T* x, lapack_int n) const {
    if (exponents_.empty()) return substitute(x, n);
    const int64_t size = int64_t{m} * n;
    for (int64_t i = 0; i < size; ++i) x[i] = std::scalbn(x[i], -rowExponent(i / n));
    // No scaling suits every right side. One step of refinement makes up for that.
    std::vector<T> residual(x, x + size);
    substitute(x, n);
    routineFor<T>(cblas_sgemm, cblas_dgemm)(CblasRowMajor, CblasTrans, CblasNoTrans, m, n, m, -1,
                                            balanced_.data(), m, x, n, 1, residual.data(), n);
    substitute(residual.data(), n);
    for (int64_t i = 0; i < size; ++i) {
      x[i] = std::scalbn(std::isfinite(residual[i]) ? x[i] + residual[i] : x[i],
                         -columnExponent(i / n));
    }
  }

  const lapack_int m;

 private:
  using Limits = std::numeric_limits<T>;

  /// Leaves the largest magnitude of each row, and then of each column, in `peaks_`.
  bool isBadlyScaled() {
    std::ranges::fill(peaks_, 0);
    for (int64_t j = 0; j < m; ++j) {
      T peak = 0;
      for (int64_t i = 0; i < m; ++i) {
        peaks_[i] = std::max(peaks_[i], std::abs(column(j)[i]));
        peak = std::max(peak, std::abs(column(j)[i]));
      }
      peaks_[m + j] = peak;
    }
    const auto [least, largest] = std::ranges::minmax(peaks_);
    if (least == 0 || !std::isfinite(largest)) return false;
    constexpr T kWidestSpreadOfRows = 256;
    const T limit = std::sqrt(std::sqrt(Limits::max()));
    return largest > limit || least < 1 / limit ||
           largest > kWidestSpreadOfRows * *std::min_element(peaks_.begin(), peaks_.begin() + m);
  }

  void balance() {
    for (int64_t i = 0; i < m; ++i) exponents_.push_back(std::ilogb(peaks_[i]));
    for (int64_t j = 0; j < m; ++j) {
      T* values = packed_.data() + j * m;
      int exponent = std::numeric_limits<int>::min();
      for (int64_t i = 0; i < m; ++i) {
        if (values[i] != 0) exponent = std::max(exponent, std::ilogb(values[i]) - exponents_[i]);
      }
      exponents_.push_back(exponent);
      for (int64_t i = 0; i < m; ++i) values[i] = std::scalbn(values[i], -exponents_[i] - exponent);
    }
    balanced_ = packed_;
  }

  void substitute(T* x, lapack_int n) const {
    for (int64_t k = 0; k < m; ++k) {
      if (swappedWith(k) != k) std::swap_ranges(x + k * n, x + (k + 1) * n, x + swappedWith(k) * n);
    }
    // Row-major, the factors are their transposes.
    const auto divide = routineFor<T>(cblas_strsm, cblas_dtrsm);
    divide(CblasRowMajor, CblasLeft, CblasUpper, CblasTrans, CblasUnit, m, n, 1, column(0), m, x,
           n);
    divide(CblasRowMajor, CblasLeft, CblasLower, CblasTrans, CblasNonUnit, m, n, 1, column(0), m, x,
           n);
  }

  std::vector<T> packed_;
  std::vector<lapack_int> swaps_;
  std::vector<T> peaks_;
  std::vector<int> exponents_;  ///< Of the rows and then the columns; none unless it was balanced.
  std::vector<T> balanced_;     ///< The matrix that the factors are then of.
};

}  // namespace tapeless::kernels
