#include <algorithm>
#include <map>
#include <tuple>

#include "graph/control/loop.h"
#include "graph/passes/passes.h"
#include "graph/passes/rebuild.h"
#include "tapeless/graph/op_adapter.h"

namespace tapeless {
namespace {

/// Scans that one run serves.
struct LoopFamily {
  Loop loop;  ///< It stacks every extra that any of them wants.
  std::vector<TensorType> extraTypes;
  ValueIds results;
};

using LoopFamilyKey = std::tuple<const Program*, ValueIds, ValueId, int64_t, int64_t, bool>;

LoopFamilyKey familyOf(const Node& node, const Loop& loop) {
  return {loop.body.get(), node.inputs, node.guard, loop.carries, loop.slices, loop.reverse};
}

const Loop* scanOf(const Node& node) {
  const Loop* loop = opAs<Loop>(*node.op);
  return loop == nullptr || loop->isWhile ? nullptr : loop;
}

}  // namespace

Program joinLoops(Program program) {
  if (!hasLoop(*program.graph)) return program;
  const Graph& graph = *program.graph;
  Rebuilder rebuilder(program);
  const std::vector<NodeId> nodes = rebuilder.neededNodes();
  std::map<LoopFamilyKey, LoopFamily> families;
  for (const NodeId id : nodes) {
    const Node& node = graph.node(id);
    const Loop* scan = scanOf(node);
    if (scan == nullptr) continue;
    const auto [entry, isFirst] = families.try_emplace(familyOf(node, *scan), LoopFamily{*scan});
    std::vector<int64_t>& extras = entry->second.loop.extras;
    if (isFirst) extras.clear();
    auto output = static_cast<ValueId>(node.firstOutput + scan->body->outputs.size());
    for (const int64_t extra : scan->extras) {
      const TensorType& type = graph.type(output++);
      if (std::ranges::count(extras, extra) > 0) continue;
      extras.push_back(extra);
      entry->second.extraTypes.push_back(type);
    }
  }

  rebuilder.visit(nodes, [&](Rebuilder& r, const Node& node) {
    const Loop* scan = scanOf(node);
    if (scan == nullptr) return r.keep(node);
    auto& [loop, extraTypes, results] = families.at(familyOf(node, *scan));
    const auto shared = std::ssize(scan->body->outputs);
    if (results.empty()) {
      std::vector<TensorType> types;
      for (ValueId i = 0; i < shared; ++i) types.push_back(graph.type(node.firstOutput + i));
      std::ranges::copy(extraTypes, std::back_inserter(types));
      types.push_back({DataType::INT64, {}});
      results = r.to().appendNode(makeOp(loop), r.copiesOf(node.inputs), std::move(types),
                                  r.copyOf(node.guard));
    }
    ValueIds outputs(results.begin(), results.begin() + shared);
    for (const int64_t extra : scan->extras) {
      outputs.push_back(
          results[shared + (std::ranges::find(loop.extras, extra) - loop.extras.begin())]);
    }
    outputs.push_back(results.back());
    return outputs;
  });
  return rebuilder.finish();
}

}  // namespace tapeless
