#pragma once

#include <cstddef>
#include <cstdint>

#include "tapeless/kernels/kernel.h"

/// Linear algebra on several small matrices at once, one in each lane of a vector. It computes in
/// DOUBLE, allocates nothing, and gives a matrix the same result wherever it lies in a batch.
namespace tapeless::kernels {

/// The operands are dense, and are those of the kernel of that name.
struct SmallProblem {
  enum class Kind : uint8_t {
    Cholesky,
    IsPositiveDefinite,
    Determinant,
    Inverse,
    Solve,
    TriangularSolve,
    Qr,
    Eigh,  ///< This and the next leave the signs of their vectors as they come.
    Svd,
  };

  static constexpr int64_t kLongestSide = 16;

  Kind kind;
  DataType dtype;
  int64_t m, n;  ///< The rows of the first input; its columns, or those of the right sides.
  bool adjoint = false;
  bool lower = false;
  bool full = false;
  bool withVectors = true;

  bool isSmall() const { return m <= kLongestSide && n <= kLongestSide; }
};

struct SmallRoutine {
  static SmallRoutine find(const SmallProblem& problem);

  /// Does the matrices from `first` on. Gives a bit for each that it leaves to a more careful
  /// kernel, since it is singular, badly scaled or not finite. The last three kinds leave none.
  uint32_t (*run)(const SmallProblem& problem, const KernelArgs& args, int64_t first, int64_t count,
                  std::byte* scratch);
  int64_t mostAtOnce;
  size_t scratchBytes;
};

}  // namespace tapeless::kernels
