#pragma once

#include "tapeless/kernels/kernel.h"

/// The builders with these names, on batches of dense FLOAT or DOUBLE matrices, none of whose sizes
/// is 0. A matrix that is not all finite gives NaN. Those that are not small go to LAPACK, which
/// allocates; sizes that it cannot count are a ShapeError.
namespace tapeless::kernels {

Kernel qr(const Operand& x, bool full, const KernelOptions& options);
Kernel svd(const Operand& x, bool full, bool withVectors, const KernelOptions& options);
Kernel eigh(const Operand& x, const KernelOptions& options);

}  // namespace tapeless::kernels
