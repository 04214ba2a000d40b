#pragma once

#include "kernels/movement/strided_walk.h"
#include "tapeless/kernels/kernel.h"

namespace tapeless::kernels {

class TileProgram;

/// The walk over an operand's matrices, once its leading axes are broadcast to `batch`.
StridedWalk batchWalk(const Operand& operand, const Shape& batch);

/// Whether `matmul` reads this layout as it is: its matrices are row- or column-major, with any
/// gap between rows or columns.
bool matmulAccepts(const Operand& operand);

/// Whether a product with so many terms in each element surely calls no library, and so cannot
/// fail.
bool isOwnProduct(const Shape& result, int64_t terms);

/// Whether the product [m, k] by [k, n] goes through an epilogue a few rows at a time, so that it
/// is never stored whole.
bool streamsThroughEpilogue(DataType dtype, int64_t m, int64_t n, int64_t k);

/// Multiplies [..., m, k] by [..., k, n] into `result`, broadcasting the leading axes.
/// For FLOAT, DOUBLE and the integers. The sizes choose how.
Kernel matmul(const Operand& a, const Operand& b, const Shape& result,
              const KernelOptions& options);

/// A tile program that follows a product. Its input 0 is the product, which it reads densely.
struct Epilogue {
  const TileProgram& program;
  size_t otherInputs;
};

/// A product and its epilogue as one kernel, whose inputs are the two factors and then the
/// epilogue's others, and whose outputs are the epilogue's. Where a task computes whole rows, it
/// takes them through the epilogue at once, while they are in its cache.
Kernel matmul(const Operand& a, const Operand& b, const Shape& result, const Epilogue& epilogue,
              const KernelOptions& options);

}  // namespace tapeless::kernels
