#pragma once

#include <span>
#include <string>

#include "graph/interpreter/interpreter.h"
#include "ops/queries/query.h"

namespace tapeless {

/// Runs `query` again, node by node and changing nothing, to say where the NaN or infinity in the
/// first of `results` that holds one came from. Those that never reach it, such as a mask's, are
/// not blamed. Empty if it finds none, or is stopped. `source` is the user's graph.
///
/// It takes a bounded multiple of the time of that run: a loop that would take longer to follow
/// iteration by iteration is treated as one op.
std::string explainNonFinite(const Graph& source, const Query& query,
                             std::span<const NDArray> inputs, const ValueIds& results,
                             const EvaluateOptions& options);

}  // namespace tapeless
