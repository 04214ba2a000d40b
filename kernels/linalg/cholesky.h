#pragma once

#include "tapeless/kernels/kernel.h"

/// Kernels on dense FLOAT or DOUBLE [..., m, m] with m > 0. They allocate nothing.
namespace tapeless::kernels {

/// As the builder. A matrix that is not all finite gives NaN.
Kernel cholesky(const Operand& x, const KernelOptions& options);
/// A BOOL for each matrix: whether `cholesky` gives it a finite factor.
Kernel isPositiveDefinite(const Operand& x, const KernelOptions& options);
/// (factor, its gradient) gives the gradient of the matrix. Both are 0 above the diagonal.
Kernel choleskyGradient(const Operand& factor, const KernelOptions& options);

}  // namespace tapeless::kernels
