#pragma once

#include "graph/dependencies.h"

/// A user's graph as its named values, and the calls that made them from each other.
namespace tapeless {

/// The named values that the call which made `id` was given, in order, and then those that its
/// bodies use.
ValueIds inputsOfCall(const Graph& graph, ValueId id);

/// The named values that have `id` among those inputs.
ValueIds readersOfValue(const Graph& graph, ValueId id);

/// Whether it is a result of `gradients` or the like.
bool isDerivative(const Graph& graph, ValueId id);

/// The importer fuses some formulas, so that their last node reads past the inner values that it
/// was given. Throws ValueError if other values for `keys` would not reach one of `nodes` for that.
void requireNoneBypassed(const Graph& graph, const ValueSet& keys, std::span<const NodeId> nodes);

}  // namespace tapeless
