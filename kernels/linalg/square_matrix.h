#pragma once

#include "tapeless/kernels/kernel.h"

/// Kernels on dense FLOAT or DOUBLE [..., m, m] with m > 0, by LU with row pivoting.
/// A matrix that holds a NaN gives nothing but NaN. They allocate nothing.
namespace tapeless::kernels {

/// As the builder.
Kernel lu(const Operand& matrices, const KernelOptions& options);

Kernel determinants(const Operand& matrices, const KernelOptions& options);

/// Throws ValueError for a pivot that is 0, or no more than rounding error.
Kernel inverses(const Operand& matrices, const KernelOptions& options);

/// For DOUBLE. It divides by no pivot, so singular matrices are like any other.
Kernel cofactors(const Operand& matrices, const KernelOptions& options);

/// (a, b) with one batch, where b has elements. It throws as `inverses` does.
Kernel solve(const Operand& a, const Operand& b, bool adjoint, const KernelOptions& options);
/// The same for one triangle of a, which needs no factors.
Kernel triangularSolve(const Operand& a, const Operand& b, bool lower, bool adjoint,
                       const KernelOptions& options);

}  // namespace tapeless::kernels
