#include "graph/passes/join_loops.h"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "graph/control/loop.h"
#include "tapeless/graph/op_adapter.h"

namespace tapeless {

JoinedLoops::JoinedLoops(const Graph& graph, std::span<const NodeId> nodes) {
  using Key = std::tuple<const Program*, ValueIds, ValueId, int64_t, int64_t, bool>;
  std::map<Key, std::vector<const Node*>> families;
  for (const NodeId id : nodes) {
    const Node& node = graph.node(id);
    const Loop* loop = opAs<Loop>(*node.op);
    if (loop == nullptr || loop->isWhile) continue;
    families[{loop->body.get(), node.inputs, node.guard, loop->carries, loop->slices,
              loop->reverse}]
        .push_back(&node);
  }

  for (const auto& [key, members] : families) {
    if (members.size() < 2) continue;
    Loop all = *opAs<Loop>(*members[0]->op);
    for (const Node* member : members) {
      for (const int64_t extra : opAs<Loop>(*member->op)->extras) {
        if (std::ranges::count(all.extras, extra) == 0) all.extras.push_back(extra);
      }
    }
    const Joint common{makeOp(all), joints_.size()};
    const size_t shared = all.body->outputs.size();
    for (const Node* member : members) {
      std::vector<size_t>& outputs = joints_.emplace(member, common).first->second.outputs;
      outputs.resize(shared);
      std::iota(outputs.begin(), outputs.end(), size_t{0});
      for (const int64_t extra : opAs<Loop>(*member->op)->extras) {
        outputs.push_back(shared + (std::ranges::find(all.extras, extra) - all.extras.begin()));
      }
      outputs.push_back(shared + all.extras.size());
    }
  }
}

const JoinedLoops::Joint* JoinedLoops::find(const Node& node) const {
  const auto found = joints_.find(&node);
  return found == joints_.end() ? nullptr : &found->second;
}

}  // namespace tapeless
