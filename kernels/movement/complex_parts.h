#pragma once

#include "tapeless/kernels/kernel.h"

namespace tapeless::kernels {

/// (re, im) gives the dense complex `whole`.
Kernel joinParts(const Operand& whole, const KernelOptions& options);

/// (whole) gives (re, im).
Kernel splitParts(const Operand& whole, const KernelOptions& options);

}  // namespace tapeless::kernels
