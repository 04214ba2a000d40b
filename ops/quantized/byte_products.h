#pragma once

#include "ops/building/toolkit.h"
#include "ops/cnn/window.h"

/// Exact sums of products of INT8 or UINT8, less their zero points. They are INT32, and wrap.
namespace tapeless {

/// Bytes, and the zero point that is taken from them, which has their dtype. It is a scalar or, for
/// a second factor, may be a vector along the last axis.
struct OffsetBytes {
  SDVariable codes;
  SDVariable zero;
};

/// [..., m, k] by [..., k, n], whose leading axes broadcast.
SDVariable multiplyBytes(const OffsetBytes& a, const OffsetBytes& b);
/// Images [N, sizes..., channels] by filters [taps..., channels, filters]. Padding adds nothing.
SDVariable convolveBytes(const OffsetBytes& x, const OffsetBytes& w, const Window& window);

}  // namespace tapeless
