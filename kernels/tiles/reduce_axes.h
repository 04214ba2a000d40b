#pragma once

#include <vector>

#include "tapeless/kernels/kernel.h"
#include "tapeless/kernels/reduction.h"

namespace tapeless::kernels {

/// Reduces input 0 over the marked axes, which may lie anywhere.
Kernel reduceAxes(Reduction reduction, const Operand& input, const std::vector<bool>& reduced,
                  const KernelOptions& options);

}  // namespace tapeless::kernels
