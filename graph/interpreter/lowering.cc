#include "graph/interpreter/lowering.h"

namespace tapeless {

std::optional<ValueIds> lower(Graph& graph, const OpPtr& op, std::span<const ValueId> inputs,
                              std::span<const TensorType> outputs) {
  return op->decompose(graph, inputs, outputs);
}

}  // namespace tapeless
