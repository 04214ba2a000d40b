#pragma once

#include "tapeless/ops/sd_variable.h"

namespace tapeless {

/// For `x` [..., m, n], the BOOL [m, n] that is true on the main diagonal.
SDVariable diagonalMask(const SDVariable& x);

/// [..., m, n] to [..., min(m, n)], reading nothing else.
SDVariable mainDiagonals(const SDVariable& x);

}  // namespace tapeless
