#pragma once

#include <optional>
#include <span>

#include "tapeless/graph/graph.h"

namespace tapeless {

/// If the op has no kernel for these inputs, adds nodes to `graph` that do its work, and gives
/// their results. Every size is known. Plans and the interpreter both ask this first.
std::optional<ValueIds> lower(Graph& graph, const OpPtr& op, std::span<const ValueId> inputs,
                              std::span<const TensorType> outputs);

}  // namespace tapeless
