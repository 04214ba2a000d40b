#pragma once

#include <functional>
#include <optional>

#include "kernels/linalg/small_matrices.h"
#include "tapeless/kernels/kernel.h"

namespace tapeless::kernels {

/// One matrix of a batch, and what its kernel may use.
struct MatrixJob {
  const KernelArgs& args;
  int64_t index;
  std::byte* scratch;
  int threads;

  /// This matrix's part of an operand that has `size` elements for each.
  template <class T>
  const T* in(size_t i, int64_t size) const {
    return args.in<T>(i) + index * size;
  }
  template <class T>
  T* out(size_t i, int64_t size) const {
    return args.out<T>(i) + index * size;
  }
};

/// How a kernel treats each matrix of its first input.
struct MatrixMethod {
  /// If the sizes are small, a `SmallRoutine` for this problem is tried before `general`.
  std::optional<SmallProblem> small = {};
  /// Does one matrix of any size.
  std::function<void(const MatrixJob&)> general;
  std::function<size_t(int threads)> scratchBytes = [](int) { return size_t{0}; };
  /// If there is one, it runs on each matrix once `small` or `general` has done that.
  std::function<void(const MatrixJob&)> finish = {};
  bool isSerial = false;     ///< Whether `general` has no use for threads.
  int64_t otherColumns = 0;  ///< Of right sides, which add to the work.
};

/// Threads share out the matrices. If those are fewer than the threads, each matrix gets them all.
/// Of several errors, that of the first matrix is thrown.
Kernel forEachMatrix(const Operand& matrices, MatrixMethod method, const KernelOptions& options);

}  // namespace tapeless::kernels
