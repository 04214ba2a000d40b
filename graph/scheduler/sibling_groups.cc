#include "graph/scheduler/sibling_groups.h"

#include <algorithm>

#include "graph/value_map.h"

namespace tapeless {
namespace {

/// Whether one tile program can do both, on an input of this shape.
bool canShareTiles(const Graph& graph, const NodeGroup& a, const NodeGroup& b, const Shape& input) {
  const int64_t columns = std::max(a.columns, b.columns);
  // A program without a grid chooses one that suits its strides. The other's grid might not.
  const auto suits = [&](const NodeGroup& group) {
    return group.columns == columns || (group.columns == 0 && columns == input[-1]);
  };
  return a.size == b.size && suits(a) && suits(b) &&
         columns <= kernels::TileProgram::kMaxRowLength &&
         a.members.size() + b.members.size() < NodeGroup::kMaxMembers &&
         graph.node(a.members[0].node).guard == graph.node(b.members[0].node).guard;
}

}  // namespace

void mergeSiblings(const Graph& graph, std::vector<NodeGroup>& groups) {
  // The earlier group waits for the later one, which keeps its other inputs alive for so long.
  constexpr size_t kLongestWait = 8;
  ValueMap<size_t> makers;
  ValueMap<size_t> lastPasses;
  std::vector<bool> isTaken(groups.size());  // Something has read its results, or it has moved.
  for (size_t later = 0; later < groups.size(); ++later) {
    NodeGroup& group = groups[later];
    ValueIds passedOver;
    const auto noteRead = [&](ValueId id) {
      if (const size_t* maker = makers.find(id)) isTaken[*maker] = true;
    };
    for (const NodeGroup::Member& member : group.members) {
      const Node& node = graph.node(member.node);
      noteRead(node.guard);
      for (const ValueId input : node.inputs) {
        noteRead(input);
        if (group.size > 1 && graph.type(input).shape.size() == group.size) {
          passedOver.push_back(input);
        }
      }
    }
    for (const ValueId input : passedOver) {
      const size_t earlier = std::exchange(lastPasses.orInsert(input, later), later);
      if (earlier == later || isTaken[earlier] || later - earlier > kLongestWait ||
          !canShareTiles(graph, groups[earlier], group, graph.type(input).shape)) {
        continue;
      }
      isTaken[earlier] = true;
      group.columns = std::max(group.columns, groups[earlier].columns);
      std::ranges::copy(std::exchange(groups[earlier].members, {}),
                        std::back_inserter(group.members));
    }
    if (group.size <= 1) continue;
    for (const NodeGroup::Member& member : group.members) {
      makers[graph.node(member.node).firstOutput] = later;
    }
  }
  std::erase_if(groups, [](const NodeGroup& group) { return group.members.empty(); });
}

}  // namespace tapeless
