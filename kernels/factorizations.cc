#include "kernels/factorizations.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>

#include "kernels/lapack.h"
#include "kernels/parallel.h"
#include "kernels/threads/openmp.h"
#include "tapeless/core/errors.h"

namespace tapeless::kernels {
namespace {

/// LAPACK asks for up to so many elements of workspace for each row or column that it reflects.
constexpr double kReflectorBlock = 32;

void requireSuccess(lapack_int info) {
  if (info == LAPACK_WORK_MEMORY_ERROR || info == LAPACK_TRANSPOSE_MEMORY_ERROR) {
    throw MemoryError("LAPACK could not allocate its workspace");
  }
  if (info != 0) throw ValueError("LAPACK did not converge on a matrix: its status is ", info);
}

/// One matrix [m, n] of the first input, and its share of the other operands.
template <class T>
struct MatrixJob {
  const KernelArgs& args;
  int64_t index;
  lapack_int m, n;

  int64_t size() const { return int64_t{m} * n; }
  const T* in(size_t i, int64_t count) const { return args.in<T>(i) + index * count; }

  /// It starts as NaN.
  std::span<T> out(size_t i, int64_t count) const {
    const std::span<T> part(args.out<T>(i) + index * count, count);
    std::ranges::fill(part, std::numeric_limits<T>::quiet_NaN());
    return part;
  }
};

/// Calls `work` with the job of each matrix of `x`.
template <class Work>
Kernel forEachMatrix(const Operand& x, const KernelOptions& options, Work work) {
  constexpr int64_t kCallCost = 1000;
  constexpr int64_t kWorkPerElement = 32;
  const int64_t m = x.shape[-2];
  const int64_t n = x.shape[-1];
  requireLapackCounts(x, static_cast<double>(m * n));
  const int64_t count = x.shape.size() / (m * n);
  const int tasks = static_cast<int>(std::clamp<int64_t>(
      count, 1, taskCount(count * kCallCost + x.shape.size() * kWorkPerElement, options.threads)));
  const auto run = [=, isFloat = x.dtype == DataType::FLOAT, rows = static_cast<lapack_int>(m),
                    columns = static_cast<lapack_int>(n)](const KernelArgs& args) {
    parallelFor(tasks, [&](int task) {
      const SerialScope serial;
      const TaskRange range(count, task, tasks);
      for (int64_t i = range.begin; i < range.end; ++i) {
        if (isFloat) {
          work(MatrixJob<float>{args, i, rows, columns});
        } else {
          work(MatrixJob<double>{args, i, rows, columns});
        }
      }
    });
  };
  return {.run = run, .allocates = true};
}

/// Writes (x + x') / 2 on and below the diagonal, and zeros above.
template <class T>
void copyLowerSymmetric(const T* x, int64_t n, std::span<T> out) {
  for (int64_t i = 0; i < n; ++i) {
    for (int64_t j = 0; j <= i; ++j) out[i * n + j] = std::midpoint(x[i * n + j], x[j * n + i]);
    std::fill_n(out.data() + i * n + i + 1, n - i - 1, 0);
  }
}

template <class T>
void negateColumn(std::span<T> matrix, int64_t columns, int64_t column) {
  for (int64_t i = column; i < std::ssize(matrix); i += columns) matrix[i] = -matrix[i];
}

/// Makes the largest element of a column positive, and says whether that took negating it.
template <class T>
bool orientColumn(std::span<T> matrix, int64_t columns, int64_t column) {
  T largest = 0;
  for (int64_t i = column; i < std::ssize(matrix); i += columns) {
    if (std::abs(matrix[i]) > std::abs(largest)) largest = matrix[i];
  }
  if (largest < 0) negateColumn(matrix, columns, column);
  return largest < 0;
}

template <class T>
void factorCholesky(const MatrixJob<T>& job) {
  const T* x = job.in(0, job.size());
  const std::span<T> lower = job.out(0, job.size());
  if (!allFinite(x, job.size())) return;
  copyLowerSymmetric(x, job.n, lower);
  // Column-major, the upper factor is the row-major lower one.
  const lapack_int failed = routineFor<T>(LAPACKE_spotrf_work, LAPACKE_dpotrf_work)(
      LAPACK_COL_MAJOR, 'U', job.n, lower.data(), job.n);
  if (failed == 0) return;
  throw ValueError("matrix ", job.index, " is not positive definite: its pivot ", failed - 1,
                   " is not above 0");
}

template <class T>
void factorLu(const MatrixJob<T>& job) {
  const T* x = job.in(0, job.size());
  const std::span<T> packed = job.out(0, job.size());
  const std::span<int64_t> order(job.args.template out<int64_t>(1) + job.index * job.n, job.n);
  std::iota(order.begin(), order.end(), 0);
  if (!allFinite(x, job.size())) return;
  std::copy_n(x, job.size(), packed.data());
  std::vector<lapack_int> swaps(job.n);
  const lapack_int info = routineFor<T>(LAPACKE_sgetrf_work, LAPACKE_dgetrf_work)(
      LAPACK_ROW_MAJOR, job.n, job.n, packed.data(), job.n, swaps.data());
  requireSuccess(std::min<lapack_int>(info, 0));
  for (int64_t i = 0; i < job.n; ++i) std::swap(order[i], order[swaps[i] - 1]);
}

template <class T>
void factorQr(const MatrixJob<T>& job, bool full) {
  const int64_t m = job.m;
  const int64_t n = job.n;
  const lapack_int k = std::min(job.m, job.n);
  const lapack_int inner = full ? job.m : k;
  const T* x = job.in(0, job.size());
  const std::span<T> q = job.out(0, m * inner);
  const std::span<T> r = job.out(1, inner * n);
  if (!allFinite(x, job.size())) return;
  std::vector<T> columns(m * std::max<int64_t>(n, inner));
  std::vector<T> scales(k);
  for (int64_t i = 0; i < m; ++i) {
    for (int64_t j = 0; j < n; ++j) columns[j * m + i] = x[i * n + j];
  }
  requireSuccess(routineFor<T>(LAPACKE_sgeqrf, LAPACKE_dgeqrf)(
      LAPACK_COL_MAJOR, job.m, job.n, columns.data(), job.m, scales.data()));
  for (int64_t i = 0; i < inner; ++i) {
    for (int64_t j = 0; j < n; ++j) r[i * n + j] = j < i ? 0 : columns[j * m + i];
  }
  if (!allFinite(columns.data(), job.size()) || !allFinite(scales.data(), k)) return;
  requireSuccess(routineFor<T>(LAPACKE_sorgqr, LAPACKE_dorgqr)(
      LAPACK_COL_MAJOR, job.m, inner, k, columns.data(), job.m, scales.data()));
  for (int64_t i = 0; i < m; ++i) {
    for (int64_t j = 0; j < inner; ++j) q[i * inner + j] = columns[j * m + i];
  }
}

template <class T>
void factorSvd(const MatrixJob<T>& job, bool full, bool withVectors) {
  const lapack_int k = std::min(job.m, job.n);
  const lapack_int uColumns = full ? job.m : k;
  const lapack_int vColumns = full ? job.n : k;
  const T* x = job.in(0, job.size());
  const std::span<T> s = job.out(0, k);
  const std::span<T> u = withVectors ? job.out(1, int64_t{job.m} * uColumns) : std::span<T>();
  const std::span<T> v = withVectors ? job.out(2, int64_t{job.n} * vColumns) : std::span<T>();
  if (!allFinite(x, job.size())) return;
  // Column-major, x is x' = v s u'. So u arrives as it is wanted, and v transposed.
  std::vector<T> copy(x, x + job.size());
  std::vector<T> columns(v.size());
  const char vectors = full ? 'A' : 'S';
  requireSuccess(routineFor<T>(LAPACKE_sgesdd, LAPACKE_dgesdd)(
      LAPACK_COL_MAJOR, withVectors ? vectors : 'N', job.n, job.m, copy.data(), job.n, s.data(),
      columns.data(), job.n, u.data(), uColumns));
  if (!withVectors) return;
  for (int64_t i = 0; i < job.n; ++i) {
    for (int64_t j = 0; j < vColumns; ++j) v[i * vColumns + j] = columns[j * job.n + i];
  }
  for (int64_t j = 0; j < uColumns; ++j) {
    if (orientColumn(u, uColumns, j) && j < k) negateColumn(v, vColumns, j);
  }
  for (int64_t j = k; j < vColumns; ++j) orientColumn(v, vColumns, j);
}

template <class T>
void factorEigh(const MatrixJob<T>& job) {
  const T* x = job.in(0, job.size());
  const std::span<T> values = job.out(0, job.n);
  const std::span<T> vectors = job.out(1, job.size());
  if (!allFinite(x, job.size())) return;
  copyLowerSymmetric(x, job.n, vectors);
  requireSuccess(routineFor<T>(LAPACKE_ssyevd, LAPACKE_dsyevd)(
      LAPACK_ROW_MAJOR, 'V', 'L', job.n, vectors.data(), job.n, values.data()));
  for (int64_t j = 0; j < job.n; ++j) orientColumn(vectors, job.n, j);
}

}  // namespace

Kernel cholesky(const Operand& x, const KernelOptions& options) {
  return forEachMatrix(x, options, [](const auto& job) { factorCholesky(job); });
}

Kernel lu(const Operand& x, const KernelOptions& options) {
  return forEachMatrix(x, options, [](const auto& job) { factorLu(job); });
}

Kernel qr(const Operand& x, bool full, const KernelOptions& options) {
  const auto m = static_cast<double>(x.shape[-2]);
  const auto n = static_cast<double>(x.shape[-1]);
  requireLapackCounts(x, std::max(full ? m * m : 0, kReflectorBlock * n));
  return forEachMatrix(x, options, [=](const auto& job) { factorQr(job, full); });
}

Kernel svd(const Operand& x, bool full, bool withVectors, const KernelOptions& options) {
  if (withVectors) {
    const auto shorter = static_cast<double>(std::min(x.shape[-2], x.shape[-1]));
    const auto longer = static_cast<double>(std::max(x.shape[-2], x.shape[-1]));
    const double workspace = shorter * (4 * shorter + 7 + 3 * kReflectorBlock);
    requireLapackCounts(x, std::max(full ? longer * longer : 0, workspace));
  }
  return forEachMatrix(x, options, [=](const auto& job) { factorSvd(job, full, withVectors); });
}

Kernel eigh(const Operand& x, const KernelOptions& options) {
  const auto n = static_cast<double>(x.shape[-1]);
  requireLapackCounts(x, 1 + 6 * n + 2 * n * n);
  return forEachMatrix(x, options, [](const auto& job) { factorEigh(job); });
}

}  // namespace tapeless::kernels
