#pragma once

#include <vector>

#include "graph/scheduler/node_group.h"

namespace tapeless {

/// Merges tile programs that go over the same input and do not need each other's results, so that
/// one pass does for both. `groups` are in order, and have no inputs and outputs yet.
void mergeSiblings(const Graph& graph, std::vector<NodeGroup>& groups);

}  // namespace tapeless
