#pragma once

#include <map>
#include <memory>

#include "tapeless/graph/graph.h"

namespace tapeless {

struct Twin {
  std::shared_ptr<Graph> graph = Graph::make();
  ValueIds counterparts;  ///< Of the original's values; `kNoValue` for those that are retired.

  ValueIds counterpartsOf(ValueIds ids) const {
    for (ValueId& id : ids) id = counterparts[id];
    return ids;
  }
  const NDArray& dataOf(ValueId id) const { return graph->dataOf(counterparts[id]); }
  DataType dataTypeOf(ValueId id) const { return graph->type(counterparts[id]).dtype; }
};

/// A twin of `graph` in which these floating leaves have these dtypes, and so has every value that
/// is joined to one by nodes that gave them the same dtype. Throws TypeError if that reaches a
/// variable or placeholder which is not listed, or an op that does not take the new dtype.
Twin retyped(const Graph& graph, const std::map<ValueId, DataType>& leaves);

}  // namespace tapeless
