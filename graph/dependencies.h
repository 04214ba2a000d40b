#pragma once

#include <functional>
#include <span>
#include <vector>

#include "tapeless/graph/graph.h"

namespace tapeless {

/// The nodes that `roots` depend on, in an order that they can run in. It does not look behind
/// the values for which `isGiven` holds.
std::vector<NodeId> neededNodes(const Graph& graph, std::span<const ValueId> roots,
                                const std::function<bool(ValueId)>& isGiven = {});

/// Whether `holds` for the op, or for any op in its subgraphs.
bool anyOpWithin(const Op& op, bool (*holds)(const Op&));

/// For each value, how many inputs and guards of `nodes`, and how many of `roots`, it is.
std::vector<int32_t> countReaders(const Graph& graph, std::span<const NodeId> nodes,
                                  std::span<const ValueId> roots);

}  // namespace tapeless
