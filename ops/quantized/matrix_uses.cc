#include "ops/quantized/matrix_uses.h"

#include <algorithm>

#include "graph/control/loop.h"
#include "ops/shape/permute.h"
#include "tapeless/graph/op_adapter.h"

namespace tapeless {
namespace {

/// Whether the node's first result is its first input as it is, or in another dtype.
bool handsOnMatrix(const Graph& graph, const Node& node, OpTraits::Kind kind) {
  using enum OpTraits::Kind;
  return kind == Cast || kind == StopGradient ||
         (kind == Reshape && graph.type(node.inputs[0]) == graph.type(node.firstOutput));
}

}  // namespace

std::vector<std::optional<int64_t>> findReadingAxes(const Graph& graph) {
  std::vector<std::optional<int64_t>> axes(graph.valueCount());
  const auto note = [&](ValueId id, std::optional<int64_t> axis) {
    id = graph.behindSwitches(id);
    if (graph.type(id).shape.isMatrix()) axes[id] = std::max(axes[id], axis);
  };
  for (NodeId id = graph.nodeCount() - 1; id >= 0; --id) {
    const Node& node = graph.node(id);
    if (graph.value(node.firstOutput).retired) continue;
    const OpTraits traits = node.op->traits();
    const std::optional<int64_t> ofResult = axes[node.firstOutput];
    if (traits.work == OpTraits::Work::Product) {
      note(node.inputs[0], 1);
      note(node.inputs[1], 0);
    } else if (traits.work == OpTraits::Work::Gather && traits.axes[0] % 2 == 0) {
      note(node.inputs[0], 1);
    } else if (const Loop* loop = opAs<Loop>(*node.op)) {
      const std::vector<std::optional<int64_t>> inner = findReadingAxes(*loop->body->graph);
      for (size_t i = loop->carries + loop->slices; i < loop->body->inputs.size(); ++i) {
        note(node.inputs[i + 1], inner[loop->body->inputs[i]]);
      }
    } else if (ofResult && handsOnMatrix(graph, node, traits.kind)) {
      note(node.inputs[0], ofResult);
    } else if (ofResult) {
      const std::optional<std::vector<int64_t>> order = orderOfPermutation(graph, node);
      if (order) note(node.inputs[0], (*order)[*ofResult]);
    }
  }
  return axes;
}

}  // namespace tapeless
