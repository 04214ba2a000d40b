#pragma once

#include "tapeless/ops/padding.h"

namespace tapeless {

/// `SDNN::pad` for data of any dtype, with the scalar `filler` in the margins.
SDVariable paddedWith(const SDVariable& x, const PadAmounts& padding, const SDVariable& filler);

}  // namespace tapeless
