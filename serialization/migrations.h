#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "tapeless/graph/graph.h"

namespace tapeless {

/// The op that does today what `op` did in a file of this format `version`, on these `inputs`.
/// No node is added or dropped, since loops refer to their bodies' values by number.
std::string_view migratedOp(uint32_t version, std::string_view op, const Graph& graph,
                            std::span<const ValueId> inputs);

}  // namespace tapeless
