#pragma once

#include "tapeless/ops/sd_variable.h"

namespace tapeless {

/// Reduces `x` over the axes that an integer variable of rank 0 or 1 lists, or over all if it lists
/// none. `reduceRows` is given the slices as the rows of a matrix, and makes one value of each.
SDVariable reduceOverVariable(const SDVariable& x, const SDVariable& axes, bool keepDims,
                              SDVariable (*reduceRows)(const SDVariable& rows));

}  // namespace tapeless
