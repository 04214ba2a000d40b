#pragma once

#include <optional>

#include "graph/control/loop.h"

namespace tapeless {

/// Takes out of a specialised scan what is faster for all its steps at once, and gives what
/// replaces its outputs; none if there is no such work.
///
/// - Before the loop go the costly nodes that depend on no carry, and, if it has no carries, all
///   else that can.
/// - After it go the costly nodes that are only stacked, or only summed in a carry. A weight's
///   gradient thus becomes one long product.
std::optional<ValueIds> moveWorkOutOfLoop(const Loop& loop, const Loop::Site& site);

}  // namespace tapeless
