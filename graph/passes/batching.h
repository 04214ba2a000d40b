#pragma once

#include "tapeless/graph/graph.h"

namespace tapeless {

/// Computes `node`, of the graph `body`, for all the steps of `site` at once, and gives its stacked
/// outputs. It uses the op's own rule, or else a loop around this one node.
ValueIds batchNode(const Graph& body, const Node& node, const StepsSite& site);

}  // namespace tapeless
