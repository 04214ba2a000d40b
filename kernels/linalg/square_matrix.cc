#include "kernels/linalg/square_matrix.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "kernels/element_types.h"
#include "kernels/linalg/lu_factors.h"
#include "tapeless/core/errors.h"

namespace tapeless::kernels {
namespace {

using SmallKind = SmallProblem::Kind;

template <class T>
void writeDeterminant(const LuFactors<T>& lu, T* out) {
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
void writeInverse(const LuFactors<T>& lu, T* out) {
  lu.requireRegular();
  std::fill_n(out, lu.m * lu.m, 0);
  for (int64_t k = 0; k < lu.m; ++k) out[k * lu.m + k] = 1;
  lu.solve(MatrixBlock<T>::dense(out, lu.m, lu.m));
}

/// Column `j` of the adjugate of U: back substitution that, where it would divide one unknown by a
/// pivot, multiplies the others.
void writeAdjugateColumn(const LuFactors<double>& lu, int64_t j, double sign, double* column) {
  std::fill_n(column, lu.m, 0);
  column[j] = 1;
  const MatrixBlock<const double> upper = lu.packed();
  for (int64_t k = j; k > 0; --k) {
    const double pivot = upper(k, k);
    const double solved = column[k];
    for (int64_t i = 0; i < k; ++i) column[i] = column[i] * pivot - upper(i, k) * solved;
  }
  double otherPivots = sign;
  for (int64_t k = j + 1; k < lu.m; ++k) otherPivots *= lu.pivot(k);
  for (int64_t i = 0; i <= j; ++i) {
    column[i] *= otherPivots;
    otherPivots *= lu.pivot(i);
  }
}

/// The cofactors are the transpose of the adjugate, which is adj(U) inv(L) adj(P).
void writeCofactors(const LuFactors<double>& lu, double* out) {
  const int64_t m = lu.m;
  double sign = 1;
  for (int64_t j = 0; j < m; ++j) sign = lu.swappedWith(j) == j ? sign : -sign;
  for (int64_t j = 0; j < m; ++j) writeAdjugateColumn(lu, j, sign, out + j * m);
  lu.algebra.solve({lu.packed().transposed(), false, true}, MatrixBlock<double>::dense(out, m, m));
  for (int64_t j = m - 1; j >= 0; --j) {
    if (lu.swappedWith(j) == j) continue;
    std::swap_ranges(out + j * m, out + (j + 1) * m, out + lu.swappedWith(j) * m);
  }
}

template <class T>
std::function<size_t(int)> luScratch(int64_t m, int64_t n) {
  return [=](int threads) { return LuFactors<T>::scratchBytes(m, n, threads); };
}

/// Factors each matrix, and has `write` make its `resultSize` elements of the output. With `small`,
/// a badly scaled matrix is balanced first. Cofactors give none, as they need the unscaled factors.
template <class T>
Kernel fromLuFactors(const Operand& matrices, int64_t resultSize, std::optional<SmallKind> small,
                     const KernelOptions& options, void (*write)(const LuFactors<T>&, T*)) {
  const int64_t m = matrices.shape[-1];
  MatrixMethod method{.scratchBytes = luScratch<T>(m, m)};
  if (small) method.small = {*small, matrices.dtype, m, m};
  method.general = [=, balances = small.has_value()](const MatrixJob& job) {
    const T* matrix = job.in<T>(0, m * m);
    T* out = job.out<T>(0, resultSize);
    if (std::any_of(matrix, matrix + m * m, [](T x) { return std::isnan(x); })) {
      return fillWithNaN(out, resultSize);
    }
    write(LuFactors<T>(job, m, false, balances), out);
  };
  return forEachMatrix(matrices, std::move(method), options);
}

/// The job's result, which starts as its right sides.
template <class T>
MatrixBlock<T> rightSidesOf(const MatrixJob& job, int64_t m, int64_t n) {
  std::copy_n(job.in<T>(1, m * n), m * n, job.out<T>(0, m * n));
  return MatrixBlock<T>::dense(job.out<T>(0, m * n), m, n);
}

}  // namespace

Kernel lu(const Operand& matrices, const KernelOptions& options) {
  const int64_t m = matrices.shape[-1];
  return visitReal(matrices.dtype, [&]<class T>() {
    const auto factor = [m](const MatrixJob& job) {
      auto* order = job.out<int64_t>(1, m);
      std::iota(order, order + m, 0);
      if (!allFinite(job.in<T>(0, m * m), m * m)) return fillWithNaN(job.out<T>(0, m * m), m * m);
      const LuFactors<T> factors(job, m, false, false);
      std::copy_n(factors.packed().data, m * m, job.out<T>(0, m * m));
      for (int64_t i = 0; i < m; ++i) std::swap(order[i], order[factors.swappedWith(i)]);
    };
    return forEachMatrix(matrices, {.general = factor, .scratchBytes = luScratch<T>(m, 0)},
                         options);
  });
}

Kernel determinants(const Operand& matrices, const KernelOptions& options) {
  return visitReal(matrices.dtype, [&]<class T>() {
    return fromLuFactors(matrices, 1, SmallKind::Determinant, options, writeDeterminant<T>);
  });
}

Kernel inverses(const Operand& matrices, const KernelOptions& options) {
  const int64_t size = matrices.shape.takeLast(2).size();
  return visitReal(matrices.dtype, [&]<class T>() {
    return fromLuFactors(matrices, size, SmallKind::Inverse, options, writeInverse<T>);
  });
}

Kernel cofactors(const Operand& matrices, const KernelOptions& options) {
  return fromLuFactors(matrices, matrices.shape.takeLast(2).size(), std::nullopt, options,
                       writeCofactors);
}

Kernel solve(const Operand& a, const Operand& b, bool adjoint, const KernelOptions& options) {
  const int64_t m = b.shape[-2];
  const int64_t n = b.shape[-1];
  return visitReal(a.dtype, [&]<class T>() {
    const auto solveOne = [=](const MatrixJob& job) {
      if (!allFinite(job.in<T>(0, m * m), m * m)) return fillWithNaN(job.out<T>(0, m * n), m * n);
      const LuFactors<T> factors(job, m, adjoint, true);
      factors.requireRegular();
      factors.solve(rightSidesOf<T>(job, m, n));
    };
    return forEachMatrix(a,
                         {.small = SmallProblem{SmallKind::Solve, a.dtype, m, n, adjoint},
                          .general = solveOne,
                          .scratchBytes = luScratch<T>(m, n),
                          .otherColumns = n},
                         options);
  });
}

Kernel triangularSolve(const Operand& a, const Operand& b, bool lower, bool adjoint,
                       const KernelOptions& options) {
  const int64_t m = b.shape[-2];
  const int64_t n = b.shape[-1];
  return visitReal(a.dtype, [&]<class T>() {
    const auto solveOne = [=](const MatrixJob& job) {
      const auto matrix = MatrixBlock<const T>::dense(job.in<T>(0, m * m), m, m);
      for (int64_t i = 0; i < m; ++i) {
        if (matrix(i, i) != 0) continue;
        throw ValueError("matrix ", job.index, " is singular: its pivot ", i, " is 0");
      }
      BlockAlgebra<T>(job.scratch, job.threads)
          .solve({adjoint ? matrix.transposed() : matrix, lower != adjoint},
                 rightSidesOf<T>(job, m, n));
    };
    return forEachMatrix(
        a,
        {.small = SmallProblem{SmallKind::TriangularSolve, a.dtype, m, n, adjoint, lower},
         .general = solveOne,
         .scratchBytes = BlockAlgebra<T>::scratchBytes,
         .otherColumns = n},
        options);
  });
}

}  // namespace tapeless::kernels
