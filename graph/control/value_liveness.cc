#include "graph/control/value_liveness.h"

namespace tapeless {

ValueLiveness::ValueLiveness(const Graph& graph, std::span<const NodeId> nodes,
                             const Decided& decided) {
  for (const NodeId id : nodes) add(graph, graph.node(id), decided);
}

ValueLiveness& ValueLiveness::storedIn(Graph& graph) {
  if (!graph.liveness) graph.liveness = std::make_shared<ValueLiveness>(graph, std::span<NodeId>());
  return *graph.liveness;
}

ValueLiveness::Premise::Premise(Graph& graph, ValueId id, std::optional<bool> side)
    : owner_(storedIn(graph)) {
  owner_.premises_.emplace_back(id, side);
}

Liveness::Id ValueLiveness::ofPremises(const Graph& graph) {
  Liveness::Id all = Liveness::kAlways;
  for (const auto& [id, side] : premises_) {
    all = both(all, of(id));
    if (side) all = both(all, when(graph.behindSwitches(id), *side, {}));
  }
  return all;
}

ValueLiveness& ValueLiveness::keptBy(Graph& graph) {
  ValueLiveness& kept = storedIn(graph);
  for (; kept.firstUnseen_ < graph.nodeCount(); ++kept.firstUnseen_) {
    kept.add(graph, graph.node(kept.firstUnseen_), {});
  }
  return kept;
}

void ValueLiveness::add(const Graph& graph, const Node& node, const Decided& decided) {
  const OpTraits::Kind kind = node.op->traits().kind;
  if (alive_.empty() && kind != OpTraits::Kind::Switch) return;
  alive_.resize(graph.valueCount(), Liveness::kAlways);

  Liveness::Id alive = Liveness::kAlways;
  if (kind == OpTraits::Kind::Merge) {
    const Liveness::Id first = of(node.inputs[0]);
    const Liveness::Id second = of(node.inputs[1]);
    alive = liveness_.either(first, second,
                             [&] { return Liveness::Test{-1 - node.firstOutput, true}; });
    liveness_.noteChoice(node.firstOutput + 1, first, second);
  } else {
    alive = ofAll(node.inputs);
  }
  for (int32_t i = 0; i < node.outputCount; ++i) {
    const Liveness::Id taken = kind == OpTraits::Kind::Switch
                                   ? when(graph.behindSwitches(node.inputs[1]), i == 1, decided)
                                   : Liveness::kAlways;
    alive_[node.firstOutput + i] = liveness_.both(alive, taken);
  }
}

Liveness::Id ValueLiveness::when(ValueId predicate, bool side, const Decided& decided) {
  const std::optional<bool> value = decided ? decided(predicate) : std::nullopt;
  if (!value) return liveness_.when(predicate, side);
  return *value == side ? Liveness::kAlways : Liveness::kNever;
}

Liveness::Id ValueLiveness::ofAll(std::span<const ValueId> ids) {
  Liveness::Id all = Liveness::kAlways;
  for (const ValueId id : ids) all = liveness_.both(all, of(id));
  return all;
}

}  // namespace tapeless
