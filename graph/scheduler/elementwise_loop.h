#pragma once

#include <optional>

#include "graph/control/loop.h"

namespace tapeless {

/// A specialised scan as one tile program, if its body is element-wise work of a single size.
std::optional<Kernel> bindElementwiseLoop(const Loop& loop, const BindContext& c);

}  // namespace tapeless
