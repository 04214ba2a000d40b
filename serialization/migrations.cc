#include "serialization/migrations.h"

namespace tapeless {
namespace {

/// Whether the value is sum(exp(x - where(...))), as `logSumExp` builds it.
bool isShiftedSumOfExponentials(const Graph& graph, ValueId id) {
  for (const std::string_view op : {"reduce_sum", "exp", "sub", "select"}) {
    const Node* node = graph.producer(graph.behindSwitches(id));
    if (node == nullptr || node->op->name() != op) return false;
    id = node->inputs.back();
  }
  return true;
}

}  // namespace

std::string_view migratedOp(uint32_t version, std::string_view op, const Graph& graph,
                            std::span<const ValueId> inputs) {
  // In version 1 any zero cancelled an infinite derivative, which gave `logSumExp` its gradient of
  // 0 for a slice that is all -inf. `ctcLoss` relies on that at every step.
  const bool endsLogSumExp = version == 1 && op == "log" && inputs.size() == 1 &&
                             isShiftedSumOfExponentials(graph, inputs[0]);
  return endsLogSumExp ? "logOfTotal" : op;
}

}  // namespace tapeless
