#include "graph/dependencies.h"

#include <algorithm>
#include <unordered_set>

namespace tapeless {

std::vector<NodeId> neededNodes(const Graph& graph, std::span<const ValueId> roots,
                                const std::function<bool(ValueId)>& isGiven) {
  std::unordered_set<NodeId> seen;
  std::vector<NodeId> needed;
  ValueIds pending(roots.rbegin(), roots.rend());
  while (!pending.empty()) {
    const ValueId id = pending.back();
    pending.pop_back();
    if (isGiven && isGiven(id)) continue;
    const NodeId producer = graph.value(id).node;
    if (producer == kNoNode || !seen.insert(producer).second) continue;
    needed.push_back(producer);
    const Node& node = graph.node(producer);
    pending.insert(pending.end(), node.inputs.rbegin(), node.inputs.rend());
    if (node.guard != kNoValue) pending.push_back(node.guard);
  }
  std::ranges::sort(needed);
  return needed;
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
