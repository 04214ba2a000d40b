#pragma once

#include "tapeless/ops/sd_variable.h"

namespace tapeless {

struct NormClipping {
  /// Whether the squares of the DOUBLE gradients may overflow or underflow.
  bool isExtreme = false;
  /// Whether ranks must get the same bits, whatever their threads and CPUs.
  bool isShared = false;

  /// `gradients`, none of them empty, scaled so that their joint 2-norm is at most `bounds`, which
  /// holds that scalar in the dtype of each.
  Vars apply(Vars gradients, const Vars& bounds) const;
};

}  // namespace tapeless
