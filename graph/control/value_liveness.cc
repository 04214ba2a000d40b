#include "graph/control/value_liveness.h"

namespace tapeless {

ValueLiveness::ValueLiveness(const Graph& graph, std::span<const NodeId> nodes) {
  for (const NodeId id : nodes) {
    const Node& node = graph.node(id);
    const OpTraits::Kind kind = node.op->traits().kind;
    if (kind == OpTraits::Kind::Switch) alive_.resize(graph.valueCount(), Liveness::kAlways);
    if (alive_.empty()) continue;

    Liveness::Id alive = ofAll(node.inputs);
    if (kind == OpTraits::Kind::Merge) {
      const Liveness::Id first = of(node.inputs[0]);
      const Liveness::Id second = of(node.inputs[1]);
      alive = liveness_.either(first, second,
                               [&] { return Liveness::Test{-1 - node.firstOutput, true}; });
      liveness_.noteChoice(node.firstOutput + 1, first, second);
    }
    for (int32_t i = 0; i < node.outputCount; ++i) {
      const Liveness::Id taken = kind == OpTraits::Kind::Switch
                                     ? liveness_.when(graph.behindSwitches(node.inputs[1]), i == 1)
                                     : Liveness::kAlways;
      alive_[node.firstOutput + i] = liveness_.both(alive, taken);
    }
  }
}

Liveness::Id ValueLiveness::ofAll(std::span<const ValueId> ids) {
  Liveness::Id all = Liveness::kAlways;
  for (const ValueId id : ids) all = liveness_.both(all, of(id));
  return all;
}

}  // namespace tapeless
