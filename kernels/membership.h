#pragma once

#include "tapeless/kernels/kernel.h"

namespace tapeless::kernels {

/// Writes, as BOOL, whether each element of input 0 equals one of input 1, by sorting that.
/// Both are dense, and INT64 or DOUBLE.
Kernel isIn(const Operand& values, const Operand& members);

}  // namespace tapeless::kernels
