#pragma once

#include <span>
#include <vector>

#include "graph/scheduler/node_group.h"

namespace tapeless {

/// Has tile programs compute a large value again from what is stored anyway, wherever that takes
/// less time than writing it and reading it back. `groups` are in order, and have no inputs and
/// outputs yet. `readers` is as for `fuse`.
void repeatCheapWork(const Graph& graph, std::vector<NodeGroup>& groups,
                     std::span<int32_t> readers);

}  // namespace tapeless
