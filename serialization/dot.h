#pragma once

#include <string>

#include "tapeless/graph/graph.h"

namespace tapeless {

/// What `outputs` depend on, in Graphviz's language: a box for each builder's call, and a cluster
/// for each name scope, branch and loop.
std::string toDot(const Graph& graph, const ValueIds& outputs);

}  // namespace tapeless
