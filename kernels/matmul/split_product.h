#pragma once

#include <cstdint>
#include <functional>

#include "tapeless/kernels/kernel.h"

namespace tapeless::kernels {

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
