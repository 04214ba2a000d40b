#include "graph/dependencies.h"

#include <algorithm>

#include "graph/program.h"

namespace tapeless {

std::vector<NodeId> neededNodes(const Graph& graph, std::span<const ValueId> roots,
                                const std::function<bool(ValueId)>& isGiven) {
  NodeId last = kNoNode;
  for (const ValueId root : roots) last = std::max(last, graph.value(root).node);
  std::vector<bool> isSeen;  // Counted back from the last, so a walk of the newest nodes is cheap.
  std::vector<NodeId> needed;
  ValueIds pending(roots.rbegin(), roots.rend());
  while (!pending.empty()) {
    const ValueId id = pending.back();
    pending.pop_back();
    if (isGiven && isGiven(id)) continue;
    const NodeId producer = graph.value(id).node;
    if (producer == kNoNode) continue;
    const auto age = static_cast<size_t>(last - producer);
    if (age >= isSeen.size()) isSeen.resize(2 * age + 64);
    if (isSeen[age]) continue;
    isSeen[age] = true;
    needed.push_back(producer);
    const Node& node = graph.node(producer);
    pending.insert(pending.end(), node.inputs.rbegin(), node.inputs.rend());
    if (node.guard != kNoValue) pending.push_back(node.guard);
  }
  std::ranges::sort(needed);
  return needed;
}

ValueSet dependentsAmong(const Graph& graph, std::span<const NodeId> nodes, ValueSet sources) {
  for (const NodeId id : nodes) {
    const Node& node = graph.node(id);
    if (std::ranges::any_of(node.inputs, [&](ValueId input) { return sources.contains(input); })) {
      for (const ValueId output : node.outputs()) sources.insert(output);
    }
  }
  return sources;
}

std::vector<NodeId> liveNodes(const Graph& graph) {
  std::vector<NodeId> nodes;
  for (NodeId id = 0; id < graph.nodeCount(); ++id) {
    if (!graph.value(graph.node(id).firstOutput).retired) nodes.push_back(id);
  }
  return nodes;
}

ValueIds liveVariables(const Graph& graph) {
  ValueIds variables;
  for (ValueId id = 0; id < graph.valueCount(); ++id) {
    const Value& value = graph.value(id);
    if (value.kind == VariableType::VARIABLE && !value.retired) variables.push_back(id);
  }
  return variables;
}

ValueId behindWatchers(const Graph& graph, ValueId id) {
  while (std::ranges::binary_search(graph.watchers(), id)) id = graph.producer(id)->inputs[0];
  return id;
}

ValueId behindReshapes(const Graph& graph, ValueId id) {
  while (const Node* node = graph.producer(id)) {
    if (node->op->traits().kind != OpTraits::Kind::Reshape) break;
    id = node->inputs[0];
  }
  return id;
}

bool anyHasUnknownSize(const Graph& graph, std::span<const ValueId> ids) {
  return std::ranges::any_of(
      ids, [&](ValueId id) { return graph.type(id).shape.hasUnknownDimension(); });
}

bool anyOpWithin(const Op& op, bool (*holds)(const Op&)) {
  if (holds(op)) return true;
  for (const Attribute& attribute : op.attributes()) {
    const Subgraph* body = std::get_if<Subgraph>(&attribute.value);
    for (NodeId id = 0; body != nullptr && *body && id < (*body)->graph->nodeCount(); ++id) {
      if (anyOpWithin(*(*body)->graph->node(id).op, holds)) return true;
    }
  }
  return false;
}

std::vector<int32_t> countReaders(const Graph& graph, std::span<const NodeId> nodes,
                                  std::span<const ValueId> roots) {
  std::vector<int32_t> readers(graph.valueCount());
  for (const ValueId root : roots) ++readers[root];
  for (const NodeId id : nodes) {
    const Node& node = graph.node(id);
    for (const ValueId input : node.inputs) ++readers[input];
    if (node.guard != kNoValue) ++readers[node.guard];
  }
  return readers;
}

}  // namespace tapeless
