#pragma once

#include "tapeless/ops/sd_variable.h"

namespace tapeless {

/// The DOUBLE a - b cos(t) + c cos(2t), at `length` points over one turn.
SDVariable cosineWindow(const SDVariable& length, bool isPeriodic, double a, double b, double c);

}  // namespace tapeless
