#pragma once

#include <span>

#include "tapeless/kernels/kernel.h"

namespace tapeless::kernels {

/// Joins its inputs, which may have any strides, along `axis` of the dense `result`.
Kernel concat(std::span<const Operand> parts, int64_t axis, const Operand& result,
              const KernelOptions& options);

}  // namespace tapeless::kernels
