#pragma once

#include "tapeless/kernels/kernel.h"

namespace tapeless::kernels {

/// For dense DOUBLE rows of weights, keeps the fewest of the largest that make up `share` of their
/// row's sum, and sets the others to 0. Among equals the first are kept. Its time is linear.
Kernel nucleus(const Operand& rows, double share, const KernelOptions& options);

}  // namespace tapeless::kernels
