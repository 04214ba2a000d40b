#include "kernels/square_matrix.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/element_types.h"
#include "kernels/lu_factors.h"
#include "kernels/parallel.h"
#include "kernels/threads/openmp.h"
#include "tapeless/core/errors.h"

namespace tapeless::kernels {
namespace {

template <class T>
void writeDeterminant(const LuFactors<T>& lu, int64_t /*index*/, T* out) {
  // The exponent is kept apart, so that only the result can overflow, not a partial product.
  double fraction = 1;
  int64_t exponent = 0;
  for (int64_t k = 0; k < lu.m; ++k) {
    int ofPivot = 0;
    int ofProduct = 0;
    fraction = std::frexp(fraction * std::frexp(lu.pivot(k), &ofPivot), &ofProduct);
    exponent += ofPivot + ofProduct + lu.rowExponent(k) + lu.columnExponent(k);
    if (lu.swappedWith(k) != k) fraction = -fraction;
  }
  *out = fraction == 0 ? 0 : static_cast<T>(std::scalbln(fraction, exponent));
}

template <class T>
void writeInverse(const LuFactors<T>& lu, int64_t index, T* out) {
  lu.requireRegular(index);
  std::fill_n(out, int64_t{lu.m} * lu.m, 0);
  for (int64_t k = 0; k < lu.m; ++k) out[k * lu.m + k] = 1;
  lu.solve(out, lu.m);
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
void writeCofactors(const LuFactors<double>& lu, int64_t /*index*/, double* out) {
  const lapack_int m = lu.m;
  double sign = 1;
  for (int64_t j = 0; j < m; ++j) {
    writeAdjugateColumn(lu, j, out + j * m);
    if (lu.swappedWith(j) != j) sign = -sign;
  }
  cblas_dtrsm(CblasColMajor, CblasRight, CblasLower, CblasNoTrans, CblasUnit, m, m, sign,
              lu.column(0), m, out, m);
  for (int64_t j = m - 1; j >= 0; --j) {
    if (lu.swappedWith(j) == j) continue;
    std::swap_ranges(out + j * m, out + (j + 1) * m, out + lu.swappedWith(j) * m);
  }
}

/// A kernel whose tasks share out square matrices: `work(args, range)`. Each has a result of the
/// size of a matrix of `result`, at most.
template <class Work>
Kernel overMatrices(const Operand& matrices, const Operand& result, const KernelOptions& options,
                    const Work& work) {
  constexpr int64_t kCallCost = 1000;
  constexpr int64_t kWorkPerElement = 16;
  for (const Operand* each : {&matrices, &result}) {
    requireLapackCounts(*each, static_cast<double>(each->shape.takeLast(2).size()));
  }
  const int64_t count = matrices.shape.size() / matrices.shape.takeLast(2).size();
  const int64_t elements = std::max(matrices.shape.size(), result.shape.size());
  const int tasks = static_cast<int>(std::clamp<int64_t>(
      count, 1, taskCount(count * kCallCost + elements * kWorkPerElement, options.threads)));
  const auto run = [=](const KernelArgs& args) {
    parallelFor(tasks, [&](int task) {
      const SerialScope serial;
      work(args, TaskRange(count, task, tasks));
    });
  };
  return {.run = run, .allocates = true};
}

/// Factors each matrix, and has `write` make its `resultSize` elements of the output.
template <class T>
Kernel fromLuFactors(const Operand& matrices, int64_t resultSize, bool balances,
                     const KernelOptions& options,
                     void (*write)(const LuFactors<T>&, int64_t, T*)) {
  const int64_t m = matrices.shape[-1];
  return overMatrices(matrices, matrices, options, [=](const KernelArgs& args, TaskRange range) {
    LuFactors<T> lu(m);
    for (int64_t i = range.begin; i < range.end; ++i) {
      const T* matrix = args.in<T>(0) + i * m * m;
      T* out = args.out<T>() + i * resultSize;
      if (std::any_of(matrix, matrix + m * m, [](T x) { return std::isnan(x); })) {
        std::fill_n(out, resultSize, std::numeric_limits<T>::quiet_NaN());
      } else {
        lu.factor(matrix, false, balances);
        write(lu, i, out);
      }
    }
  });
}

/// One triangle of a row-major matrix, or the transpose of that.
template <class T>
struct Triangle {
  const T* data;
  int64_t m;
  bool lower, adjoint;

  /// Turns the row-major right sides [m, n] into the solutions.
  void solve(int64_t index, T* x, int64_t n) const {
    bool hasReciprocals = true;
    for (int64_t i = 0; i < m; ++i) {
      const T pivot = data[i * m + i];
      if (pivot == 0) throw ValueError("matrix ", index, " is singular: its pivot ", i, " is 0");
      hasReciprocals &= std::isnormal(1 / pivot);
    }
    if (!hasReciprocals) return substitute(x, n);  // OpenBLAS multiplies by them.
    const auto rows = static_cast<blasint>(m);
    const auto columns = static_cast<blasint>(n);
    routineFor<T>(cblas_strsm, cblas_dtrsm)(CblasRowMajor, CblasLeft,
                                            lower ? CblasLower : CblasUpper,
                                            adjoint ? CblasTrans : CblasNoTrans, CblasNonUnit, rows,
                                            columns, 1, data, rows, x, columns);
  }

  void substitute(T* x, int64_t n) const {
    const auto rowAt = [&](int64_t step) { return lower == adjoint ? m - 1 - step : step; };
    for (int64_t step = 0; step < m; ++step) {
      const int64_t i = rowAt(step);
      for (int64_t earlier = 0; earlier < step; ++earlier) {
        const int64_t j = rowAt(earlier);
        const T factor = data[adjoint ? j * m + i : i * m + j];
        for (int64_t c = 0; c < n; ++c) x[i * n + c] -= factor * x[j * n + c];
      }
      for (int64_t c = 0; c < n; ++c) x[i * n + c] /= data[i * m + i];
    }
  }
};

}  // namespace

Kernel determinants(const Operand& matrices, const KernelOptions& options) {
  return visitReal(matrices.dtype, [&]<class T>() {
    return fromLuFactors(matrices, 1, true, options, writeDeterminant<T>);
  });
}

Kernel inverses(const Operand& matrices, const KernelOptions& options) {
  const int64_t size = matrices.shape.takeLast(2).size();
  return visitReal(matrices.dtype, [&]<class T>() {
    return fromLuFactors(matrices, size, true, options, writeInverse<T>);
  });
}

Kernel cofactors(const Operand& matrices, const KernelOptions& options) {
  return fromLuFactors(matrices, matrices.shape.takeLast(2).size(), false, options, writeCofactors);
}

Kernel solve(const Operand& a, const Operand& b, bool adjoint, const KernelOptions& options) {
  const int64_t m = b.shape[-2];
  const int64_t n = b.shape[-1];
  return visitReal(a.dtype, [&]<class T>() {
    return overMatrices(a, b, options, [=](const KernelArgs& args, TaskRange range) {
      LuFactors<T> lu(m);
      for (int64_t i = range.begin; i < range.end; ++i) {
        const T* matrix = args.in<T>(0) + i * m * m;
        T* x = args.out<T>() + i * m * n;
        if (!allFinite(matrix, m * m)) {
          std::fill_n(x, m * n, std::numeric_limits<T>::quiet_NaN());
          continue;
        }
        lu.factor(matrix, adjoint, true);
        lu.requireRegular(i);
        std::copy_n(args.in<T>(1) + i * m * n, m * n, x);
        lu.solve(x, static_cast<lapack_int>(n));
      }
    });
  });
}

Kernel triangularSolve(const Operand& a, const Operand& b, bool lower, bool adjoint,
                       const KernelOptions& options) {
  const int64_t m = b.shape[-2];
  const int64_t n = b.shape[-1];
  return visitReal(a.dtype, [&]<class T>() {
    return overMatrices(a, b, options, [=](const KernelArgs& args, TaskRange range) {
      for (int64_t i = range.begin; i < range.end; ++i) {
        T* x = args.out<T>() + i * m * n;
        std::copy_n(args.in<T>(1) + i * m * n, m * n, x);
        Triangle<T>{args.in<T>(0) + i * m * m, m, lower, adjoint}.solve(i, x, n);
      }
    });
  });
}

}  // namespace tapeless::kernels
