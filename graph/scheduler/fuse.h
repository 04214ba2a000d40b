#pragma once

#include <span>
#include <vector>

#include "kernels/tiles/tile_program.h"
#include "tapeless/graph/graph.h"

namespace tapeless {

/// Nodes that run as one step: a tile program, or a single node with its own kernel.
struct NodeGroup {
  struct Member {
    NodeId node;
    kernels::TileProgram::Extent extent;  ///< Of its output.
  };

  /// Bounds a tile program's registers, and with them the cost of merging two groups.
  static constexpr size_t kMaxMembers = 256;

  std::vector<Member> members;  ///< In an order that they can run in.
  int64_t size = 0;
  int64_t columns = 0;  ///< 0 if no reduction has fixed a grid.
  ValueIds inputs;      ///< These two are filled in for a tile program.
  ValueIds outputs;
};

/// Groups `nodes`, whose shapes are known, and orders the groups so that they can run.
/// `readers` counts, for each value, the node inputs, guards and roots that refer to it.
std::vector<NodeGroup> fuse(const Graph& graph, std::span<const NodeId> nodes,
                            std::span<const int32_t> readers);

/// All of `nodes` as one group, if each is element-wise work on `size` elements.
std::optional<NodeGroup> asElementwiseGroup(const Graph& graph, std::span<const NodeId> nodes,
                                            int64_t size);

/// A reduction as seen on a [rows, columns] grid.
struct GridReduction {
  kernels::TileProgram::Keep keep;
  int64_t columns;  ///< 0 if any grid will do.

  /// None unless the node reduces only leading or only trailing axes.
  static std::optional<GridReduction> of(const Graph& graph, const Node& node);
};

}  // namespace tapeless
