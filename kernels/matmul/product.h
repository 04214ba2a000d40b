#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#include "tapeless/core/data_type.h"
#include "tapeless/kernels/kernel.h"

/// The ways to compute one block of a matrix product, on one thread.
namespace tapeless::kernels {

/// Our own product holds so many rows of the result in registers.
inline constexpr int kBlockRows = 6;

/// C[m, n] = A[m, k] B[k, n], with no size 0. A and B each have stride 1 along one axis, and
/// along the other at least that axis's size, though `VectorProduct` lets the rows of A overlap.
/// The rows of C are dense. Strides count elements.
struct ProductShape {
  DataType dtype;
  int64_t m, n, k;
  int64_t aRow, aColumn;
  int64_t bRow, bColumn;
  int64_t cRow;

  // Only `VectorProduct` takes the rest.
  bool accumulates = false;  ///< Adds to C.
  /// If not 0, B has been packed, from a matrix of so many rows. It may use only the first few.
  int64_t packedRows = 0;
  bool subtracts = false;  ///< From C, if it `accumulates`.
  /// If not 0, a row of A lies in runs of so many terms, with `aGap` elements between them. That is
  /// only for a packed B, and for what `takesRunsOf` allows.
  int64_t aRun = 0;
  int64_t aGap = 0;

  double multiplications() const { return static_cast<double>(m * n) * static_cast<double>(k); }
};

/// Our own product, for FLOAT and DOUBLE. It takes its sizes on each call, costs nothing to set up
/// and never allocates.
struct VectorProduct {
  /// With `bfloat16`, FLOAT operands are rounded to BFLOAT16 and summed in FLOAT. That is slow
  /// unless `hasBFloat16Products()`.
  static VectorProduct find(DataType dtype, bool bfloat16 = false);

  void (*multiply)(const ProductShape& shape, const void* a, const void* b, void* c, void* scratch);
  /// Cuts B into panels of columns, one after the other, in the order that `multiply` reads.
  void (*pack)(const ProductShape& shape, const void* b, void* packed);
  /// Also enough for fewer rows or terms, and for fewer columns of a B that is packed.
  size_t (*scratchBytes)(const ProductShape& shape);
  /// The bytes that k rows of n columns pack to; also where column n starts, if a panel does.
  size_t (*packedBytes)(int64_t k, int64_t n);
  int64_t panelColumns;
  size_t mostScratchBytes;  ///< Enough for any product.
  bool roundsToBFloat16;

  /// So many terms are summed before they are added to C. It bounds the rounding error too.
  static constexpr int64_t kDepth = 256;
  bool takesRunsOf(int64_t terms) const {
    return !roundsToBFloat16 && (terms <= kDepth || terms % kDepth == 0);
  }

  /// Packs `input`, which is the B of `shape`, before the product runs. That can be undone,
  /// unless it rounds or B has gaps.
  Kernel::Preparation packingOf(size_t input, const ProductShape& shape) const;
};

/// Whether the CPU multiplies BFLOAT16 faster than FLOAT.
bool hasBFloat16Products();

/// A product that is bound to its shape.
struct Product {
  std::function<void(const std::byte* a, const std::byte* b, std::byte* c, std::byte* scratch)> run;
  size_t scratchBytes = 0;
  bool allocates = false;
};

/// FLOAT through oneDNN, DOUBLE through OpenBLAS. Gives no `run` if neither takes these sizes.
Product libraryProduct(const ProductShape& shape);
/// Integers, wrapping on overflow.
Product integerProduct(const ProductShape& shape);

}  // namespace tapeless::kernels
