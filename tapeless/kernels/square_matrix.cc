#include "tapeless/kernels/square_matrix.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include <cblas.h>
#include <lapacke.h>

#include "tapeless/core/errors.h"
#include "tapeless/kernels/element_types.h"
#include "tapeless/kernels/parallel.h"

namespace tapeless::kernels {
namespace {

/// A = P L U, column-major, as LAPACK leaves it.
template <class T>
struct LuFactors {
  lapack_int m;
  T* packed;
  lapack_int* swaps;

  T* column(int64_t j) const { return packed + j * m; }
  T pivot(int64_t k) const { return column(k)[k]; }
  bool isSwapped(int64_t k) const { return swaps[k] != k + 1; }

  /// Returns false, and makes no factors, if the row-major `matrix` holds a NaN.
  bool factor(const T* matrix) const {
    if (std::any_of(matrix, matrix + int64_t{m} * m, [](T x) { return std::isnan(x); })) {
      return false;
    }
    constexpr int64_t kBlockRows = 32;
    for (int64_t first = 0; first < m; first += kBlockRows) {
      const int64_t end = std::min<int64_t>(first + kBlockRows, m);
      for (int64_t j = 0; j < m; ++j) {
        for (int64_t i = first; i < end; ++i) column(j)[i] = matrix[i * m + j];
      }
    }
    if constexpr (std::same_as<T, float>) {
      LAPACKE_sgetrf_work(LAPACK_COL_MAJOR, m, m, packed, m, swaps);
    } else {
      LAPACKE_dgetrf_work(LAPACK_COL_MAJOR, m, m, packed, m, swaps);
    }
    return true;
  }
};

template <class T>
void writeDeterminant(const LuFactors<T>& lu, T* out) {
  // The exponent is kept apart, so that only the result can overflow, not a partial product.
  double fraction = 1;
  int64_t exponent = 0;
  for (int64_t k = 0; k < lu.m; ++k) {
    int ofPivot = 0;
    int ofProduct = 0;
    fraction = std::frexp(fraction * std::frexp(lu.pivot(k), &ofPivot), &ofProduct);
    exponent += ofPivot + ofProduct;
    if (lu.isSwapped(k)) fraction = -fraction;
  }
  *out = fraction == 0 ? 0 : static_cast<T>(std::scalbln(fraction, exponent));
}

template <class T>
void writeInverse(const LuFactors<T>& lu, T* out) {
  const lapack_int m = lu.m;
  std::fill_n(out, int64_t{m} * m, 0);
  for (int64_t k = 0; k < m; ++k) {
    if (lu.pivot(k) == 0) throw ValueError("a matrix is singular: its pivot ", k, " is 0");
    out[k * m + k] = 1;
  }
  // Column-major, the inverse of the transpose is the row-major inverse.
  if constexpr (std::same_as<T, float>) {
    LAPACKE_sgetrs_work(LAPACK_COL_MAJOR, 'T', m, m, lu.packed, m, lu.swaps, out, m);
  } else {
    LAPACKE_dgetrs_work(LAPACK_COL_MAJOR, 'T', m, m, lu.packed, m, lu.swaps, out, m);
  }
}

/// Column `j` of the adjugate of U: back substitution that, where it would divide one unknown by a
/// pivot, multiplies the others.
void writeAdjugateColumn(const LuFactors<double>& lu, int64_t j, double* column) {
  std::fill_n(column, lu.m, 0);
  column[j] = 1;
  for (int64_t k = j; k > 0; --k) {
    const double* upper = lu.column(k);
    const double pivot = upper[k];
    const double solved = column[k];
    for (int64_t i = 0; i < k; ++i) column[i] = column[i] * pivot - upper[i] * solved;
  }
  double otherPivots = 1;
  for (int64_t k = j + 1; k < lu.m; ++k) otherPivots *= lu.pivot(k);
  for (int64_t i = 0; i <= j; ++i) {
    column[i] *= otherPivots;
    otherPivots *= lu.pivot(i);
  }
}

/// Column-major, the adjugate is the row-major cofactor matrix. It is adj(U) inv(L) adj(P).
void writeCofactors(const LuFactors<double>& lu, double* out) {
  const lapack_int m = lu.m;
  double sign = 1;
  for (int64_t j = 0; j < m; ++j) {
    writeAdjugateColumn(lu, j, out + j * m);
    if (lu.isSwapped(j)) sign = -sign;
  }
  cblas_dtrsm(CblasColMajor, CblasRight, CblasLower, CblasNoTrans, CblasUnit, m, m, sign, lu.packed,
              m, out, m);
  for (int64_t j = m - 1; j >= 0; --j) {
    if (!lu.isSwapped(j)) continue;
    std::swap_ranges(out + j * m, out + (j + 1) * m, out + int64_t{lu.swaps[j] - 1} * m);
  }
}

/// Factors each matrix, and has `write` make its `resultSize` elements of the output.
template <class T>
Kernel fromLuFactors(const Operand& matrices, int64_t resultSize, const KernelOptions& options,
                     void (*write)(const LuFactors<T>&, T*)) {
  const int64_t m = matrices.shape[-1];
  const int64_t count = matrices.shape.size() / (m * m);
  constexpr int64_t kCallCost = 1000;
  const int tasks = static_cast<int>(std::clamp<int64_t>(
      count, 1, taskCount(count * kCallCost + matrices.shape.size() * 16, options.threads)));
  const size_t packedBytes = alignUp(Operand::dense(matrices.dtype, {m, m}).denseBytes());
  const size_t taskBytes = packedBytes + alignUp(m * sizeof(lapack_int));
  const auto run = [=](const KernelArgs& args) {
    parallelFor(tasks, [&](int task) {
      const SerialScope serial;
      std::byte* scratch = args.scratch + task * taskBytes;
      const LuFactors<T> lu{static_cast<lapack_int>(m), reinterpret_cast<T*>(scratch),
                            reinterpret_cast<lapack_int*>(scratch + packedBytes)};
      const TaskRange range(count, task, tasks);
      for (int64_t i = range.begin; i < range.end; ++i) {
        T* out = args.out<T>() + i * resultSize;
        if (lu.factor(args.in<T>(0) + i * m * m)) {
          write(lu, out);
        } else {
          std::fill_n(out, resultSize, std::numeric_limits<T>::quiet_NaN());
        }
      }
    });
  };
  return {.run = run, .scratchBytes = tasks * taskBytes, .allocates = true};
}

}  // namespace

Kernel determinants(const Operand& matrices, const KernelOptions& options) {
  return visitReal(matrices.dtype, [&]<class T>() {
    return fromLuFactors(matrices, 1, options, writeDeterminant<T>);
  });
}

Kernel inverses(const Operand& matrices, const KernelOptions& options) {
  const int64_t size = matrices.shape.takeLast(2).size();
  return visitReal(matrices.dtype, [&]<class T>() {
    return fromLuFactors(matrices, size, options, writeInverse<T>);
  });
}

Kernel cofactors(const Operand& matrices, const KernelOptions& options) {
  return fromLuFactors(matrices, matrices.shape.takeLast(2).size(), options, writeCofactors);
}

}  // namespace tapeless::kernels
