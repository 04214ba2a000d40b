#pragma once

#include "kernels/movement/strided_walk.h"
#include "tapeless/kernels/kernel.h"

namespace tapeless::kernels {

/// The walk over an operand's matrices, once its leading axes are broadcast to `batch`.
StridedWalk batchWalk(const Operand& operand, const Shape& batch);

/// Whether `matmul` reads this layout as it is: its matrices are row- or column-major, with any
/// gap between rows or columns.
bool matmulAccepts(const Operand& operand);

/// Multiplies [..., m, k] by [..., k, n] into `result`, broadcasting the leading axes.
/// For FLOAT, DOUBLE and the integers. The sizes choose how.
Kernel matmul(const Operand& a, const Operand& b, const Shape& result,
              const KernelOptions& options);

}  // namespace tapeless::kernels
