#pragma once

#include "tapeless/ops/builder.h"

namespace [[gnu::visibility("default")]] tapeless {

/// The builders of `sd.bitwise()`, for two integer inputs of one dtype, which broadcast.
/// Shifts and rotations are in `SDMath`.
class SDBitwise : public Builders {
 public:
  using Builders::Builders;

  // Bits

  /// x & y.
  TAPELESS_BUILDER(bitAnd, (const SDVariable& x, const SDVariable& y), (x, y))
  /// x | y.
  TAPELESS_BUILDER(bitOr, (const SDVariable& x, const SDVariable& y), (x, y))
  /// x ^ y.
  TAPELESS_BUILDER(bitXor, (const SDVariable& x, const SDVariable& y), (x, y))
  /// The number of bits that differ, over all elements, as an INT64 scalar.
  TAPELESS_BUILDER(bitsHammingDistance, (const SDVariable& x, const SDVariable& y), (x, y))
};

}  // namespace tapeless
