#pragma once

#include <optional>
#include <span>

#include "graph/scheduler/node_group.h"

namespace tapeless {

/// Where a tile program finds one of its group's inputs, among the inputs of its kernel.
struct GroupInput {
  size_t input;
  Operand layout;
  /// If there are any, `input` is a table and the value is the rows that these indices pick.
  std::optional<size_t> indices = {};
  /// If there is one, the value is that and not `input`.
  std::optional<kernels::Mosaic> mosaic = {};
};

/// The tile program of a group of fused nodes. `inputs` go with those of the group.
kernels::TileProgram writeGroup(const Graph& graph, const NodeGroup& group,
                                std::span<const GroupInput> inputs);

}  // namespace tapeless
