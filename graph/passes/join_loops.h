#pragma once

#include <map>
#include <span>
#include <vector>

#include "tapeless/graph/graph.h"

namespace tapeless {

/// Finds the loops that have one body and the same inputs, and differ only in the extra values
/// that they stack. One run serves them all.
class JoinedLoops {
 public:
  struct Joint {
    OpPtr op;                     ///< Stacks every extra that any of them wants.
    size_t id;                    ///< The same for all of them.
    std::vector<size_t> outputs;  ///< Where each output of the node is among those of `op`.
  };

  JoinedLoops(const Graph& graph, std::span<const NodeId> nodes);

  /// Null unless the node is one of several such loops.
  const Joint* find(const Node& node) const;

 private:
  std::map<const Node*, Joint> joints_;
};

}  // namespace tapeless
