#pragma once

#include <span>
#include <string>
#include <vector>

#include "graph/program.h"

/// Finding the blocks that a deep model repeats with other weights, such as a transformer's layers.
namespace tapeless {

/// The positions in `order` at which a cut pays. The last is before the end.
///
/// - Where a single value is handed on, and must be stored anyway, because it is read again after a
///   costly node. That loses next to no fusion. A value that much of the model reads, such as a
///   mask, does not count.
/// - Where an input with sizes of its own comes in, such as a cache. What goes before then needs
///   no new plan when only those sizes change.
std::vector<size_t> findBlockEnds(const Graph& graph, std::span<const NodeId> order);

/// Two parts of one graph with the same text do the same to their inputs. `nodes` are those that
/// the part needs, and `isWeight` has an entry for each value.
std::string structureOf(const Program& part, std::span<const NodeId> nodes,
                        const std::vector<bool>& isWeight);

}  // namespace tapeless
