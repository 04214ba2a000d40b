#pragma once

#include "tapeless/ops/sd_variable.h"

namespace tapeless {

/// The bits of each element as a number of `dtype`, which must be as wide. It has no gradient.
SDVariable bitCast(const SDVariable& x, DataType dtype);

}  // namespace tapeless
