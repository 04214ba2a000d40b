#pragma once

#include "tapeless/kernels/kernel.h"

namespace tapeless::kernels {

/// Writes, as INT64, the row-major position of the largest (or smallest) element in each slice
/// over the marked axes. The first tie wins, and a NaN beats any number. No slice may be empty.
Kernel argReduce(bool largest, const Operand& input, const std::vector<bool>& reduced,
                 const KernelOptions& options);

}  // namespace tapeless::kernels
