#pragma once

#include <functional>
#include <span>
#include <unordered_set>
#include <vector>

#include "tapeless/graph/graph.h"

namespace tapeless {

/// The nodes that `roots` depend on, in an order that they can run in. It does not look behind
/// the values for which `isGiven` holds.
std::vector<NodeId> neededNodes(const Graph& graph, std::span<const ValueId> roots,
                                const std::function<bool(ValueId)>& isGiven = {});

using ValueSet = std::unordered_set<ValueId>;

/// `sources`, and the results of those of `nodes`, which are in order, that depend on one.
ValueSet dependentsAmong(const Graph& graph, std::span<const NodeId> nodes, ValueSet sources);

/// The nodes that are not retired, in order.
std::vector<NodeId> liveNodes(const Graph& graph);

/// The VARIABLEs that are not retired, in order.
ValueIds liveVariables(const Graph& graph);

/// The value that `id` only passes on, if it is the result of a watcher; else itself.
ValueId behindWatchers(const Graph& graph, ValueId id);

/// The value that `id` is a reshape of, through any number of them; else itself.
ValueId behindReshapes(const Graph& graph, ValueId id);

/// Whether a size, or the rank, of one of the values is not known.
bool anyHasUnknownSize(const Graph& graph, std::span<const ValueId> ids);

/// Whether `holds` for the op, or for any op in its subgraphs.
bool anyOpWithin(const Op& op, bool (*holds)(const Op&));

/// For each value, how many inputs and guards of `nodes`, and how many of `roots`, it is.
std::vector<int32_t> countReaders(const Graph& graph, std::span<const NodeId> nodes,
                                  std::span<const ValueId> roots);

}  // namespace tapeless
