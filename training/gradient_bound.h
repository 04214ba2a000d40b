#pragma once

#include "tapeless/ops/sd_variable.h"

namespace tapeless {

/// A DOUBLE scalar that no element of `gradient` passes in size, and that is not finite if one is
/// not. It is NaN only if one is not finite.
///
/// For a large product of thin factors it follows from those alone. The product then need not be
/// computed before the step's gate, and the update becomes its epilogue: it is never stored.
SDVariable boundOf(const SDVariable& gradient);

}  // namespace tapeless
