#pragma once

#include <map>
#include <memory>

#include "tapeless/graph/graph.h"

namespace tapeless {

/// A twin of `graph` in which these floating leaves have these dtypes, and so has every value that
/// is joined to one by nodes that gave them the same dtype. Throws TypeError if that reaches a
/// variable or placeholder which is not listed, or an op that does not take the new dtype.
std::shared_ptr<Graph> retyped(const Graph& graph, const std::map<ValueId, DataType>& leaves);

}  // namespace tapeless
