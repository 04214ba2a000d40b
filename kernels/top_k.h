#pragma once

#include "tapeless/kernels/kernel.h"

namespace tapeless::kernels {

/// The INT64 positions of the `k` largest in each row of dense FLOAT, DOUBLE, INT64 or UINT64 data,
/// largest first. NaN is the largest of all, and of two equals the earlier comes first.
Kernel topIndices(const Operand& rows, int64_t k, const KernelOptions& options);

}  // namespace tapeless::kernels
