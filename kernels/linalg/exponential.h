#pragma once

#include "tapeless/kernels/kernel.h"

namespace tapeless::kernels {

/// The exponentials of dense DOUBLE [..., m, m] with m > 0. That of a matrix which is not finite is
/// all NaN. It allocates nothing.
Kernel matrixExponentials(const Operand& matrices, const KernelOptions& options);

}  // namespace tapeless::kernels
