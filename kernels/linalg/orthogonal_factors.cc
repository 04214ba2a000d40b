#include "kernels/linalg/orthogonal_factors.h"

#include <algorithm>
#include <cmath>
#include <concepts>
#include <limits>
#include <span>

#include <lapacke.h>

#include "kernels/element_types.h"
#include "kernels/linalg/matrix_batch.h"
#include "kernels/linalg/matrix_blocks.h"
#include "kernels/threads/openmp.h"
#include "tapeless/core/errors.h"

namespace tapeless::kernels {
namespace {

/// LAPACK asks for up to so many elements of workspace for each row or column that it reflects.
constexpr double kReflectorBlock = 32;

/// One of the two forms of a routine.
template <class T>
auto routineFor(auto* forFloat, auto* forDouble) {
  if constexpr (std::same_as<T, float>) {
    return forFloat;
  } else {
    return forDouble;
  }
}

/// Throws ShapeError unless LAPACK can count the elements of a matrix, and those of the `workspace`
/// that it needs. It does not notice when its integers overflow.
void requireLapackCounts(const SmallProblem& p, double workspace) {
  const double elements = std::max(workspace, static_cast<double>(p.m * p.n));
  // It gives the size of a workspace as a floating-point number, which may round up.
  if (static_cast<float>(elements) < static_cast<float>(std::numeric_limits<lapack_int>::max())) {
    return;
  }
  throw ShapeError("a matrix of ", p.m, " by ", p.n,
                   " is too large for LAPACK, which would have to count ", elements, " elements");
}

void requireSuccess(lapack_int info) {
  if (info == LAPACK_WORK_MEMORY_ERROR || info == LAPACK_TRANSPOSE_MEMORY_ERROR) {
    throw MemoryError("LAPACK could not allocate its workspace");
  }
  if (info != 0) throw ValueError("LAPACK did not converge on a matrix: its status is ", info);
}

/// The job's part of an output, which starts as NaN.
template <class T>
std::span<T> blankOutput(const MatrixJob& job, size_t i, int64_t count) {
  const std::span<T> part(job.out<T>(i, count), count);
  fillWithNaN(part.data(), count);
  return part;
}

template <class T>
void negateColumn(const MatrixBlock<T>& matrix, int64_t column) {
  for (int64_t i = 0; i < matrix.rows; ++i) matrix(i, column) = -matrix(i, column);
}

/// Makes the largest element of a column positive, and says whether that took negating it.
template <class T>
bool orientColumn(const MatrixBlock<T>& matrix, int64_t column) {
  T largest = 0;
  for (int64_t i = 0; i < matrix.rows; ++i) {
    if (std::abs(matrix(i, column)) > std::abs(largest)) largest = matrix(i, column);
  }
  if (largest < 0) negateColumn(matrix, column);
  return largest < 0;
}

/// The vectors, of this length, that are output `i`.
template <class T>
MatrixBlock<T> vectorsOf(const MatrixJob& job, const SmallProblem& p, size_t i, int64_t length) {
  const int64_t count = p.full ? length : std::min(p.m, p.n);
  return MatrixBlock<T>::dense(job.out<T>(i, length * count), length, count);
}

template <class T>
void orientVectors(const MatrixJob& job, const SmallProblem& p) {
  const MatrixBlock<T> u = vectorsOf<T>(job, p, 1, p.m);
  if (p.kind == SmallProblem::Kind::Eigh) {
    for (int64_t j = 0; j < u.columns; ++j) orientColumn(u, j);
    return;
  }
  const MatrixBlock<T> v = vectorsOf<T>(job, p, 2, p.n);
  const int64_t k = std::min(p.m, p.n);
  for (int64_t j = 0; j < u.columns; ++j) {
    if (orientColumn(u, j) && j < k) negateColumn(v, j);
  }
  for (int64_t j = k; j < v.columns; ++j) orientColumn(v, j);
}

template <class T>
void factorQr(const MatrixJob& job, const SmallProblem& p) {
  const int64_t m = p.m;
  const int64_t n = p.n;
  const auto rows = static_cast<lapack_int>(m);
  const auto k = static_cast<lapack_int>(std::min(m, n));
  const lapack_int inner = p.full ? rows : k;
  const T* x = job.in<T>(0, m * n);
  const std::span<T> q = blankOutput<T>(job, 0, m * inner);
  const std::span<T> r = blankOutput<T>(job, 1, inner * n);
  if (!allFinite(x, m * n)) return;
  std::vector<T> columns(m * std::max<int64_t>(n, inner));
  std::vector<T> scales(k);
  for (int64_t i = 0; i < m; ++i) {
    for (int64_t j = 0; j < n; ++j) columns[j * m + i] = x[i * n + j];
  }
  requireSuccess(routineFor<T>(LAPACKE_sgeqrf, LAPACKE_dgeqrf)(
      LAPACK_COL_MAJOR, rows, static_cast<lapack_int>(n), columns.data(), rows, scales.data()));
  for (int64_t i = 0; i < inner; ++i) {
    for (int64_t j = 0; j < n; ++j) r[i * n + j] = j < i ? 0 : columns[j * m + i];
  }
  if (!allFinite(columns.data(), m * n) || !allFinite(scales.data(), k)) return;
  requireSuccess(routineFor<T>(LAPACKE_sorgqr, LAPACKE_dorgqr)(
      LAPACK_COL_MAJOR, rows, inner, k, columns.data(), rows, scales.data()));
  for (int64_t i = 0; i < m; ++i) {
    for (int64_t j = 0; j < inner; ++j) q[i * inner + j] = columns[j * m + i];
  }
}

template <class T>
void factorSvd(const MatrixJob& job, const SmallProblem& p) {
  const auto m = static_cast<lapack_int>(p.m);
  const auto n = static_cast<lapack_int>(p.n);
  const lapack_int k = std::min(m, n);
  const lapack_int uColumns = p.full ? m : k;
  const lapack_int vColumns = p.full ? n : k;
  const T* x = job.in<T>(0, p.m * p.n);
  const std::span<T> s = blankOutput<T>(job, 0, k);
  const std::span<T> u = p.withVectors ? blankOutput<T>(job, 1, p.m * uColumns) : std::span<T>();
  const std::span<T> v = p.withVectors ? blankOutput<T>(job, 2, p.n * vColumns) : std::span<T>();
  if (!allFinite(x, p.m * p.n)) return;
  // Column-major, x is x' = v s u'. So u arrives as it is wanted, and v transposed.
  std::vector<T> copy(x, x + p.m * p.n);
  std::vector<T> columns(v.size());
  const char vectors = p.full ? 'A' : 'S';
  requireSuccess(routineFor<T>(LAPACKE_sgesdd, LAPACKE_dgesdd)(
      LAPACK_COL_MAJOR, p.withVectors ? vectors : 'N', n, m, copy.data(), n, s.data(),
      columns.data(), n, u.data(), uColumns));
  for (int64_t i = 0; i < n && p.withVectors; ++i) {
    for (int64_t j = 0; j < vColumns; ++j) v[i * vColumns + j] = columns[j * n + i];
  }
}

template <class T>
void factorEigh(const MatrixJob& job, const SmallProblem& p) {
  const int64_t m = p.m;
  const T* x = job.in<T>(0, m * m);
  const std::span<T> values = blankOutput<T>(job, 0, m);
  const std::span<T> vectors = blankOutput<T>(job, 1, m * m);
  if (!allFinite(x, m * m)) return;
  forEachOfTriangle(m, [&](int64_t i, int64_t j) {
    vectors[i * m + j] = vectors[j * m + i] = meanOf(x[i * m + j], x[j * m + i]);
  });
  const auto side = static_cast<lapack_int>(m);
  requireSuccess(routineFor<T>(LAPACKE_ssyevd, LAPACKE_dsyevd)(
      LAPACK_ROW_MAJOR, 'V', 'L', side, vectors.data(), side, values.data()));
}

Kernel orthogonalFactors(const Operand& x, const SmallProblem& p, double workspace,
                         const KernelOptions& options) {
  using enum SmallProblem::Kind;
  requireLapackCounts(p, workspace);
  MatrixMethod method{.small = p, .isSerial = true};
  visitReal(x.dtype, [&]<class T>() {
    const auto factor = p.kind == Qr ? factorQr<T> : p.kind == Svd ? factorSvd<T> : factorEigh<T>;
    method.general = [=](const MatrixJob& job) {
      const SerialScope serial;
      factor(job, p);
    };
    if (p.kind == Qr || !p.withVectors) return;
    method.finish = [p](const MatrixJob& job) { orientVectors<T>(job, p); };
  });
  Kernel kernel = forEachMatrix(x, std::move(method), options);
  kernel.allocates = !p.isSmall();
  return kernel;
}

}  // namespace

Kernel qr(const Operand& x, bool full, const KernelOptions& options) {
  const SmallProblem p{
      SmallProblem::Kind::Qr, x.dtype, x.shape[-2], x.shape[-1], false, false, full};
  const auto m = static_cast<double>(p.m);
  const double workspace = std::max(full ? m * m : 0, kReflectorBlock * static_cast<double>(p.n));
  return orthogonalFactors(x, p, workspace, options);
}

Kernel svd(const Operand& x, bool full, bool withVectors, const KernelOptions& options) {
  const SmallProblem p{
      SmallProblem::Kind::Svd, x.dtype, x.shape[-2], x.shape[-1], false, false, full, withVectors};
  const auto shorter = static_cast<double>(std::min(p.m, p.n));
  const auto longer = static_cast<double>(std::max(p.m, p.n));
  const double workspace =
      std::max(full ? longer * longer : 0, shorter * (4 * shorter + 7 + 3 * kReflectorBlock));
  return orthogonalFactors(x, p, withVectors ? workspace : 0, options);
}

Kernel eigh(const Operand& x, const KernelOptions& options) {
  const SmallProblem p{SmallProblem::Kind::Eigh, x.dtype, x.shape[-1], x.shape[-1]};
  const auto n = static_cast<double>(p.n);
  return orthogonalFactors(x, p, 1 + 6 * n + 2 * n * n, options);
}

}  // namespace tapeless::kernels
