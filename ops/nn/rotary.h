#pragma once

#include "tapeless/ops/sd_variable.h"

namespace tapeless {

/// Turns n pairs, which are the first 2 n features of x [..., features], by angles whose cosines
/// and sines broadcast to [..., n]. Those have the dtype that `x` is computed in.
SDVariable turnPairs(const SDVariable& x, const SDVariable& cosines, const SDVariable& sines,
                     bool interleaved);

}  // namespace tapeless
