#pragma once

#include <optional>
#include <vector>

#include "kernels/tiles/reduce_axes.h"
#include "tapeless/graph/graph.h"

namespace tapeless {

/// Nodes that run as one step: a tile program, or a single node with its own kernel.
struct NodeGroup {
  struct Member {
    NodeId node;
    kernels::TileProgram::Extent extent;  ///< Of its output.
    /// Whether it belongs to an earlier group, and is computed again here to save storing it.
    bool isRepeated = false;
  };

  /// Bounds a tile program's registers, and with them the cost of merging two groups.
  static constexpr size_t kMaxMembers = 256;

  std::vector<Member> members;  ///< In an order that they can run in.
  int64_t size = 0;             ///< 0 for a node that no tile program can do.
  int64_t columns = 0;          ///< 0 if no reduction has fixed a grid.
  ValueIds inputs;              ///< These two are filled in for a tile program.
  ValueIds outputs;
};

/// The inputs of a gather and of a scatter.
enum RowsInput : uint8_t { kTable, kIndices, kTerms };

/// Whether the node gathers or scatters, as `work` says, along the first axis of its table.
bool picksWholeRows(const Graph& graph, const Node& node, OpTraits::Work work);

/// How a tile program does a reduction, or a scatter of many terms into a small table. None for any
/// other node, and for those that it cannot do.
std::optional<kernels::GridReduction> gridReductionOf(const Graph& graph, const Node& node);

/// The input that such a node reduces.
ValueId termsOf(const Node& node);

}  // namespace tapeless
