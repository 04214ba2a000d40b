#include "kernels/linalg/cholesky.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "kernels/element_types.h"
#include "kernels/linalg/matrix_batch.h"
#include "kernels/linalg/matrix_blocks.h"
#include "tapeless/core/errors.h"

namespace tapeless::kernels {
namespace {

/// Makes the upper triangle of `a` the U for which U' U is the symmetric matrix that it held. Gives
/// the first pivot that is not above 0, if there is one.
template <class T>
std::optional<int64_t> factorUpper(const BlockAlgebra<T>& algebra, const MatrixBlock<T>& a) {
  constexpr int64_t kBlockRows = 48;
  const int64_t size = a.rows;
  for (int64_t top = 0; top < size; top += kBlockRows) {
    const int64_t height = std::min(kBlockRows, size - top);
    const MatrixBlock<T> above = a.part(0, top, top, size - top);
    const MatrixBlock<T> rows = a.part(top, top, height, size - top);
    algebra.subtractProduct(above.columnsFrom(0, height).transposed(), above, rows);
    for (int64_t i = 0; i < height; ++i) {
      algebra.subtractProduct(rows.part(0, i, i, 1).transposed(), rows.part(0, i, i, height - i),
                              rows.part(i, i, 1, height - i));
      if (!(rows(i, i) > 0)) return top + i;
      rows(i, i) = std::sqrt(rows(i, i));
      algebra.divideRow(&rows(i, i) + 1, height - i - 1, rows(i, i));
    }
    algebra.solve({rows.columnsFrom(0, height).transposed(), true},
                  rows.columnsFrom(height, rows.columns - height));
  }
  return std::nullopt;
}

/// The same for the symmetric part of the job's matrix. The algebra's scratch memory is the job's.
template <class T>
std::optional<int64_t> factorSymmetricPart(const MatrixJob& job, const MatrixBlock<T>& upper) {
  const int64_t m = upper.rows;
  const T* x = job.in<T>(0, m * m);
  forEachOfTriangle(m, [&](int64_t i, int64_t j) {
    upper(i, j) = 0;
    upper(j, i) = meanOf(x[i * m + j], x[j * m + i]);
  });
  return factorUpper(BlockAlgebra<T>(job.scratch, job.threads), upper);
}

template <class T>
void writeCholesky(const MatrixJob& job, int64_t m) {
  const auto out = MatrixBlock<T>::dense(job.out<T>(0, m * m), m, m);
  if (!allFinite(job.in<T>(0, m * m), m * m)) return fillWithNaN(out.data, m * m);
  if (const std::optional<int64_t> failed = factorSymmetricPart(job, out)) {
    throw ValueError("matrix ", job.index, " is not positive definite: its pivot ", *failed,
                     " is not above 0");
  }
  forEachOfTriangle(m, [&](int64_t i, int64_t j) { out(i, j) = std::exchange(out(j, i), 0); });
}

/// Room for one matrix, after that of the algebra.
template <class T>
size_t bytesWithSpare(int64_t m, int threads) {
  return BlockAlgebra<T>::scratchBytes(threads) + m * m * sizeof(T);
}

template <class T>
MatrixBlock<T> spareOf(const MatrixJob& job, int64_t m) {
  return MatrixBlock<T>::dense(
      reinterpret_cast<T*>(job.scratch + BlockAlgebra<T>::scratchBytes(job.threads)), m, m);
}

/// With P the lower triangle of L' dL, halved on the diagonal, the gradient is the symmetric part
/// of inv(L') P inv(L). The factor P inv(L) is a triangle too, which saves two thirds of its work.
template <class T>
void writeCholeskyGradient(const MatrixJob& job, int64_t m) {
  constexpr int64_t kPanelColumns = 64;
  const auto factor = MatrixBlock<const T>::dense(job.in<T>(0, m * m), m, m);
  const auto slopes = MatrixBlock<const T>::dense(job.in<T>(1, m * m), m, m);
  const auto out = MatrixBlock<T>::dense(job.out<T>(0, m * m), m, m);
  const MatrixBlock<T> spare = spareOf<T>(job, m);
  const Triangle<T> upper{factor.transposed(), false};
  const BlockAlgebra<T> algebra(job.scratch, job.threads);
  // Some rows of P inv(L), found as the columns of its transpose.
  const auto findRows = [&](const BlockAlgebra<T>& own, int64_t fromEnd, int64_t count) {
    const int64_t end = m - fromEnd;  // The longest come first, so that the tasks end together.
    const int64_t first = end - count;
    const MatrixBlock<T> columns = out.part(0, first, end, count);
    own.multiply(slopes.part(first, 0, m - first, end).transposed(),
                 factor.part(first, first, m - first, count), columns);
    for (int64_t i = 0; i < count; ++i) {
      std::fill_n(&columns(first + i, 0), i, T{0});
      columns(first + i, i) /= 2;
    }
    own.solve(upper.part(0, end), columns);
    for (int64_t j = 0; j < count; ++j) {
      for (int64_t i = 0; i < m; ++i) spare(first + j, i) = i <= first + j ? columns(i, j) : 0;
    }
  };
  algebra.forEachPanel(m, kPanelColumns, std::pow(static_cast<double>(m), 3) / 3, findRows);
  algebra.solve(upper, spare);
  forEachOfTriangle(
      m, [&](int64_t i, int64_t j) { out(i, j) = out(j, i) = meanOf(spare(i, j), spare(j, i)); });
}

}  // namespace

Kernel cholesky(const Operand& x, const KernelOptions& options) {
  const int64_t m = x.shape[-1];
  return visitReal(x.dtype, [&]<class T>() {
    return forEachMatrix(
        x,
        {SmallProblem{SmallProblem::Kind::Cholesky, x.dtype, m, m},
         [m](const MatrixJob& job) { writeCholesky<T>(job, m); }, BlockAlgebra<T>::scratchBytes},
        options);
  });
}

Kernel isPositiveDefinite(const Operand& x, const KernelOptions& options) {
  const int64_t m = x.shape[-1];
  return visitReal(x.dtype, [&]<class T>() {
    const auto test = [m](const MatrixJob& job) {
      *job.out<bool>(0, 1) =
          allFinite(job.in<T>(0, m * m), m * m) && !factorSymmetricPart(job, spareOf<T>(job, m));
    };
    return forEachMatrix(x,
                         {SmallProblem{SmallProblem::Kind::IsPositiveDefinite, x.dtype, m, m}, test,
                          [m](int threads) { return bytesWithSpare<T>(m, threads); }},
                         options);
  });
}

Kernel choleskyGradient(const Operand& factor, const KernelOptions& options) {
  const int64_t m = factor.shape[-1];
  return visitReal(factor.dtype, [&]<class T>() {
    return forEachMatrix(
        factor,
        {.general = [m](const MatrixJob& job) { writeCholeskyGradient<T>(job, m); },
         .scratchBytes = [m](int threads) { return bytesWithSpare<T>(m, threads); }},
        options);
  });
}

}  // namespace tapeless::kernels
