#pragma once

#include "tapeless/kernels/kernel.h"

/// Indexing in which each element has an INT64 index of its own along one axis. The operands have
/// one rank, and broadcast along the other axes. An index out of range throws IndexError.
namespace tapeless::kernels {

/// (x, indices) gives the elements of x at those indices. Takes any strides.
Kernel takeAlongAxis(const Operand& x, const Operand& indices, int64_t axis, const Shape& result);

/// (x, indices, updates) gives x with each update added at its index. For FLOAT and DOUBLE.
Kernel addAlongAxis(const Operand& x, const Operand& indices, const Shape& updates, int64_t axis);

}  // namespace tapeless::kernels
