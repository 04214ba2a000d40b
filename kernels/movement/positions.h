#pragma once

#include "tapeless/kernels/kernel.h"

/// Kernels that write out positions.
namespace tapeless::kernels {

/// (from, to, step) gives from + i * step for each i of `result`, which is INT64 or DOUBLE.
Kernel arithmeticSequence(const Operand& result);

/// Gives, as INT64 [total, rank], the coordinates of each element of the BOOL or INT64 input as
/// many times as its value says. The values must not be negative, and must add up to `total`.
Kernel repeatCoordinates(const Operand& counts, int64_t total);

}  // namespace tapeless::kernels
