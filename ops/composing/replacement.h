#pragma once

#include "tapeless/ops/sd_variable.h"

namespace tapeless {

/// Has all that read `old` read `next`, but for what `next` itself is computed by. `isMarked` says
/// whether a trainer has `old` as a loss. If it throws, the graph's values are as they were.
void replaceValue(const SDVariable& old, const SDVariable& next, bool isMarked);

/// Puts `next` in the place of `old`, if that is listed, so that it counts once.
void redirectLoss(ValueIds& losses, ValueId old, ValueId next);

}  // namespace tapeless
