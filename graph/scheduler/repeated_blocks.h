#pragma once

#include <span>
#include <string>
#include <vector>

#include "graph/program.h"

/// Finding the blocks that a deep model repeats with other weights, such as a transformer's layers.
namespace tapeless {

/// The positions in `order` at which a cut loses next to no fusion: there a single value is handed
/// on, and it must be stored anyway, because it is read again after a costly node. A value that
/// much of the model reads, such as a mask, does not count. The last position is before the end.
std::vector<size_t> findBlockEnds(const Graph& graph, std::span<const NodeId> order);

/// Two parts of one graph with the same text do the same to their inputs. `nodes` are those that
/// the part needs, and `isWeight` has an entry for each value.
std::string structureOf(const Program& part, std::span<const NodeId> nodes,
                        const std::vector<bool>& isWeight);

}  // namespace tapeless
