#include "graph/interpreter/lowering.h"

#include <algorithm>
#include <utility>

namespace tapeless {
namespace {

/// Applies `op` to its inputs with the half types as FLOAT, and rounds the results to `outputs`.
ValueIds inFloat(Graph& graph, const OpPtr& op, std::span<const ValueId> inputs,
                 std::span<const TensorType> outputs) {
  const auto cast = [&, castOp = op->traits().widensHalvesBy](ValueId id, DataType to) {
    return graph.type(id).dtype == to ? id : graph.addNode(castOp(to), {id})[0];
  };
  ValueIds wide;
  for (const ValueId id : inputs) wide.push_back(cast(id, computeType(graph.type(id).dtype)));
  ValueIds results = graph.addNode(op, std::move(wide));
  for (size_t i = 0; i < results.size(); ++i) results[i] = cast(results[i], outputs[i].dtype);
  return results;
}

}  // namespace

std::optional<ValueIds> lower(Graph& graph, const OpPtr& op, std::span<const ValueId> inputs,
                              std::span<const TensorType> outputs) {
  const auto isHalf = [&](ValueId id) { return isHalfWidth(graph.type(id).dtype); };
  if (std::ranges::any_of(inputs, isHalf) && op->traits().widensHalvesBy != nullptr) {
    return inFloat(graph, op, inputs, outputs);
  }
  return op->decompose(graph, inputs, outputs);
}

}  // namespace tapeless
