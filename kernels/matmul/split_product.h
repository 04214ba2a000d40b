#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>

#include "kernels/matmul/product.h"
#include "tapeless/kernels/kernel.h"

namespace tapeless::kernels {

/// The product as one of two matrices, if it has one B and the rows of A run on. No size is 0.
std::optional<ProductShape> asOneProduct(const Operand& a, const Operand& b, const Shape& result);

/// Whether the tasks had better share out the terms, as for a small gradient of a weight.
inline bool hasManyTerms(const ProductShape& s, int tasks) {
  return tasks > 1 && s.k >= 2 * std::max<int64_t>({s.m, s.n, tasks}) * tasks;
}

/// A few columns are read just as fast where they lie. A lone row would read a row-major B as fast
/// too, but with one form for every batch size, a weight needs no other.
inline bool isWorthPacking(const ProductShape& s) { return isFloating(s.dtype) && s.n > 4; }

/// A product's kernel, with how it shares out its work.
struct SplitProduct {
  /// Is called by a task that has computed the elements [begin, end) of the result.
  using RowsDone = std::function<void(int task, int64_t begin, int64_t end, bool isFirstOfTask)>;

  Kernel kernel;
  /// The same as the kernel's `run`. There is none unless the work is several blocks of whole rows.
  std::function<void(const KernelArgs&, const RowsDone&)> runByRows;
  int tasks = 1;
  bool tasksTakeTurns = false;  ///< Whether a block goes to whichever task is free.
};

SplitProduct splitProduct(const Operand& a, const Operand& b, const Shape& result,
                          const KernelOptions& options);

}  // namespace tapeless::kernels
