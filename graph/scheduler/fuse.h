#pragma once

#include <span>
#include <vector>

#include "graph/scheduler/node_group.h"

namespace tapeless {

/// Groups `nodes`, whose shapes are known, and orders the groups so that they can run.
/// `readers` counts, for each value, the node inputs, guards and roots that refer to it. It is kept
/// true as nodes are repeated.
///
/// With `fusesScatters`, a tile program may add to rows of a table. It does not check the indices.
std::vector<NodeGroup> fuse(const Graph& graph, std::span<const NodeId> nodes,
                            std::span<int32_t> readers, bool fusesScatters);

/// All of `nodes` as one group, if each is element-wise work on `size` elements.
std::optional<NodeGroup> asElementwiseGroup(const Graph& graph, std::span<const NodeId> nodes,
                                            int64_t size);

}  // namespace tapeless
