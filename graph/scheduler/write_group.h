#pragma once

#include <span>

#include "graph/scheduler/fuse.h"

namespace tapeless {

/// The tile program of a group of fused nodes, whose inputs lie as `inputs` say.
kernels::TileProgram writeGroup(const Graph& graph, const NodeGroup& group,
                                std::span<const Operand> inputs);

}  // namespace tapeless
