#pragma once

#include <vector>

#include "tapeless/kernels/kernel.h"

namespace tapeless::kernels {

enum class Cumulation : uint8_t {
  Sum,
  Product,
  /// (x, factors): total = factor * total + x, where 0 times anything is 0.
  ScaledSum,
};

struct Direction {
  bool exclusive = false;  ///< Whether a total is written before its element is taken in.
  bool reverse = false;
};

/// Writes running totals along the marked axes, taken as one row-major run. The inputs are dense,
/// of one shape, and FLOAT, DOUBLE or INT64. Totals of FLOAT are kept in DOUBLE.
Kernel cumulate(Cumulation cumulation, const Operand& input, const std::vector<bool>& along,
                Direction direction, const KernelOptions& options);

}  // namespace tapeless::kernels
