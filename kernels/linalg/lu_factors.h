#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "kernels/linalg/matrix_batch.h"
#include "kernels/linalg/matrix_blocks.h"
#include "tapeless/core/errors.h"

namespace tapeless::kernels {

/// The LU factors of one square matrix, with row pivoting, in the scratch memory of its job.
template <class T>
class LuFactors {
 public:
  using Block = MatrixBlock<T>;

  /// For a matrix of side m, and solves with up to n right sides.
  static size_t scratchBytes(int64_t m, int64_t n, int threads) {
    return BlockAlgebra<T>::scratchBytes(threads) + 3 * m * sizeof(int64_t) +
           m * (2 * m + 2 + n) * sizeof(T);
  }

  /// Factors input 0, or its transpose. If `balances`, one that is badly scaled first has its rows
  /// and columns scaled by powers of 2. Otherwise the pivots would be chosen for the scale of their
  /// rows, and elimination could overflow.
  LuFactors(const MatrixJob& job, int64_t size, bool transposes, bool balances)
      : m(size),
        algebra(job.scratch, job.threads),
        index_(job.index),
        swaps_(
            reinterpret_cast<int64_t*>(job.scratch + BlockAlgebra<T>::scratchBytes(job.threads))),
        exponents_(swaps_ + m),
        peaks_(reinterpret_cast<T*>(exponents_ + 2 * m), 2 * m),
        packed_(Block::dense(peaks_.data() + 2 * m, m, m)),
        balanced_(Block::dense(packed_.data + m * m, m, m)) {
    std::copy_n(job.in<T>(0, m * m), m * m, packed_.data);
    if (transposes) {
      forEachOfTriangle(m, [&](int64_t i, int64_t j) { std::swap(packed_(i, j), packed_(j, i)); });
    }
    isBalanced_ = balances && isBadlyScaled();
    if (isBalanced_) balance();
    factorColumns(0, m);
  }

  const int64_t m;
  const BlockAlgebra<T> algebra;

  /// L below the diagonal, and U on and above it.
  MatrixBlock<const T> packed() const { return packed_; }
  T pivot(int64_t k) const { return packed_(k, k); }
  int64_t swappedWith(int64_t k) const { return swaps_[k]; }
  /// Row i and column i were divided by 2 to these powers.
  int rowExponent(int64_t i) const { return isBalanced_ ? static_cast<int>(exponents_[i]) : 0; }
  int columnExponent(int64_t i) const { return rowExponent(m + i); }

  /// Throws ValueError if a pivot is 0, or only the rounding error of the terms that cancelled in
  /// it.
  void requireRegular() const {
    for (int64_t k = 0; k < m; ++k) {
      T terms = 0;
      for (int64_t j = 0; j < k; ++j) terms += std::abs(packed_(k, j) * packed_(j, k));
      const T noise = static_cast<T>(std::min<int64_t>(k, 4)) * Limits::epsilon() * terms;
      if (pivot(k) == 0 || (std::abs(pivot(k)) < noise && std::isfinite(noise))) {
        throw ValueError("matrix ", index_, " is singular: its pivot ", k, " is 0",
                         pivot(k) == 0 ? "" : " but for rounding");
      }
    }
  }

  /// Turns the dense right sides into the solutions.
  void solve(const Block& x) const {
    if (!isBalanced_) return substitute(x);
    const int64_t n = x.columns;
    const Block residual = Block::dense(balanced_.data + m * m, m, n);
    for (int64_t i = 0; i < m * n; ++i) {
      residual.data[i] = x.data[i] = std::scalbn(x.data[i], -rowExponent(i / n));
    }
    // No scaling suits every right side. One step of refinement makes up for that.
    substitute(x);
    algebra.subtractProduct(balanced_, x, residual);
    substitute(residual);
    for (int64_t i = 0; i < m * n; ++i) {
      const T correction = std::isfinite(residual.data[i]) ? residual.data[i] : 0;
      x.data[i] = std::scalbn(x.data[i] + correction, -columnExponent(i / n));
    }
  }

 private:
  using Limits = std::numeric_limits<T>;

  /// Leaves the largest magnitude of each row, and then of each column, in `peaks_`.
  bool isBadlyScaled() {
    std::ranges::fill(peaks_, 0);
    for (int64_t i = 0; i < m; ++i) {
      T peak = 0;
      for (int64_t j = 0; j < m; ++j) {
        peaks_[m + j] = std::max(peaks_[m + j], std::abs(packed_(i, j)));
        peak = std::max(peak, std::abs(packed_(i, j)));
      }
      peaks_[i] = peak;
    }
    const auto [least, largest] = std::ranges::minmax(peaks_);
    if (least == 0 || !std::isfinite(largest)) return false;
    constexpr T kWidestSpreadOfRows = 256;
    const T limit = std::sqrt(std::sqrt(Limits::max()));
    return largest > limit || least < 1 / limit ||
           largest > kWidestSpreadOfRows * std::ranges::min(peaks_.first(m));
  }

  void balance() {
    for (int64_t i = 0; i < m; ++i) exponents_[i] = std::ilogb(peaks_[i]);
    for (int64_t j = 0; j < m; ++j) {
      int exponent = std::numeric_limits<int>::min();
      for (int64_t i = 0; i < m; ++i) {
        const T value = packed_(i, j);
        if (value != 0) exponent = std::max(exponent, std::ilogb(value) - rowExponent(i));
      }
      exponents_[m + j] = exponent;
      for (int64_t i = 0; i < m; ++i) {
        balanced_(i, j) = packed_(i, j) = std::scalbn(packed_(i, j), -rowExponent(i) - exponent);
      }
    }
  }

  /// Eliminates below the diagonal in some columns, and leaves the later ones but for the swaps.
  void factorColumns(int64_t first, int64_t count) {
    constexpr int64_t kColumnsOneByOne = 4;
    if (count <= kColumnsOneByOne) {
      for (int64_t k = first; k < first + count; ++k) eliminate(k, first + count);
      return;
    }
    const int64_t early = roundUp(count / 2, kColumnsOneByOne);
    const int64_t second = first + early;
    factorColumns(first, early);
    const Block right = packed_.part(first, second, early, count - early);
    algebra.solve({packed_.part(first, first, early, early), true, true}, right);
    algebra.subtractProduct(packed_.part(second, first, m - second, early), right,
                            packed_.part(second, second, m - second, count - early));
    factorColumns(second, count - early);
  }

  void eliminate(int64_t k, int64_t endColumn) {
    int64_t best = k;
    for (int64_t i = k + 1; i < m; ++i) {
      if (std::abs(packed_(i, k)) > std::abs(packed_(best, k))) best = i;
    }
    swaps_[k] = best;
    if (best != k) std::swap_ranges(&packed_(k, 0), &packed_(k, 0) + m, &packed_(best, 0));
    const T* top = &packed_(k, 0);
    for (int64_t i = k + 1; i < m && top[k] != 0; ++i) {
      T* row = &packed_(i, 0);
      const T factor = row[k] /= top[k];
      for (int64_t j = k + 1; j < endColumn; ++j) row[j] -= factor * top[j];
    }
  }

  void substitute(const Block& x) const {
    for (int64_t k = 0; k < m; ++k) {
      if (swaps_[k] != k) std::swap_ranges(&x(k, 0), &x(k, 0) + x.columns, &x(swaps_[k], 0));
    }
    algebra.solve({packed_, true, true}, x);
    algebra.solve({packed_, false}, x);
  }

  int64_t index_;
  int64_t* swaps_;
  int64_t* exponents_;  ///< Of the rows and then the columns.
  std::span<T> peaks_;
  Block packed_;
  Block balanced_;  ///< The matrix that the factors are of, if it was balanced.
  bool isBalanced_ = false;
};

}  // namespace tapeless::kernels
