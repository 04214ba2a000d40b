#pragma once

#include "tapeless/ops/padding.h"
#include "tapeless/ops/sizes.h"

namespace tapeless {

/// `SDNN::pad` for data of any dtype, with the scalar `filler` in the margins.
SDVariable paddedWith(const SDVariable& x, const PadAmounts& padding, const SDVariable& filler);

/// Pads one axis by amounts that are not negative. The rank must be known.
SDVariable paddedAlong(const SDVariable& x, int64_t axis, const SDInteger& before,
                       const SDInteger& after, Num filler = 0);
/// Mirrors both ends of one axis, without repeating them.
SDVariable mirroredAlong(const SDVariable& x, int64_t axis, int64_t amount);
/// Cuts off the end of one axis, or pads it with zeros.
SDVariable resizedAlong(const SDVariable& x, int64_t axis, const SDInteger& size);

}  // namespace tapeless
