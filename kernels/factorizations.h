#pragma once

#include "tapeless/kernels/kernel.h"

/// LAPACK on batches of dense FLOAT or DOUBLE matrices, none of whose sizes is 0. The results are
/// those of the builders with these names. A matrix that is not all finite gives NaN.
/// Sizes that LAPACK cannot count are a ShapeError.
namespace tapeless::kernels {

Kernel cholesky(const Operand& x, const KernelOptions& options);
Kernel lu(const Operand& x, const KernelOptions& options);
Kernel qr(const Operand& x, bool full, const KernelOptions& options);
Kernel svd(const Operand& x, bool full, bool withVectors, const KernelOptions& options);
Kernel eigh(const Operand& x, const KernelOptions& options);

}  // namespace tapeless::kernels
