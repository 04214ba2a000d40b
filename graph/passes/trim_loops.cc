#include <algorithm>
#include <map>

#include "graph/control/loop.h"
#include "graph/dependencies.h"
#include "graph/passes/passes.h"
#include "graph/passes/rebuild.h"
#include "tapeless/graph/op_adapter.h"

namespace tapeless {
namespace {

using Marks = std::vector<bool>;

/// What of one loop is needed.
struct LoopUse {
  Marks bodyInputs;
  Marks bodyOutputs;
};

/// What some values of a graph need, looking into its loops.
struct Needs {
  Marks values;
  std::map<NodeId, LoopUse> loops;

  Needs(const Graph& graph, const ValueIds& roots);
};

/// Null unless the node is a loop whose sizes are known, and whose body is therefore specialised.
const Loop* specializedLoop(const Graph& graph, const Node& node) {
  const Loop* loop = opAs<Loop>(*node.op);
  if (loop == nullptr || anyHasUnknownSize(graph, node.inputs)) return nullptr;
  return anyHasUnknownSize(graph, node.outputs()) ? nullptr : loop;
}

ValueIds marked(const ValueIds& ids, const Marks& marks) {
  ValueIds kept;
  for (size_t i = 0; i < ids.size(); ++i) {
    if (marks[i]) kept.push_back(ids[i]);
  }
  return kept;
}

Program withMarked(const Program& subgraph, const Marks& inputs, const Marks& outputs) {
  return {.graph = subgraph.graph,
          .inputs = marked(subgraph.inputs, inputs),
          .outputs = marked(subgraph.outputs, outputs),
          .checks = subgraph.checks};
}

/// A carry that the body reads must be computed, which may read another.
LoopUse useOf(const Loop& loop, Marks outputs) {
  LoopUse use{Marks(loop.body->inputs.size()), std::move(outputs)};
  const auto markRead = [&](const Program& subgraph, const Marks& wanted) {
    const Needs needs(*subgraph.graph, withMarked(subgraph, use.bodyInputs, wanted).roots());
    for (size_t i = 0; i < subgraph.inputs.size(); ++i) {
      if (needs.values[subgraph.inputs[i]]) use.bodyInputs[i] = true;
    }
  };
  if (loop.isWhile) markRead(*loop.condition, {true});
  for (bool grew = true; grew;) {
    markRead(*loop.body, use.bodyOutputs);
    grew = false;
    for (int64_t i = 0; i < loop.carries; ++i) {
      grew |= use.bodyInputs[i] && !use.bodyOutputs[i];
      use.bodyInputs[i] = use.bodyOutputs[i] = use.bodyInputs[i] || use.bodyOutputs[i];
    }
  }
  return use;
}

Needs::Needs(const Graph& graph, const ValueIds& roots) : values(graph.valueCount()) {
  for (const ValueId root : roots) values[root] = true;
  for (NodeId id = graph.nodeCount() - 1; id >= 0; --id) {
    const Node& node = graph.node(id);
    const auto first = values.begin() + node.firstOutput;
    if (std::count(first, first + node.outputCount, true) == 0) continue;
    if (node.guard != kNoValue) values[node.guard] = true;
    const LoopUse* use = nullptr;
    if (const Loop* loop = specializedLoop(graph, node)) {
      use = &(loops[id] = useOf(*loop, {first, first + node.outputCount - 1}));
    }
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (use == nullptr || i == 0 || use->bodyInputs[i - 1]) values[node.inputs[i]] = true;
    }
  }
}

Program withTrimmedLoops(const Program& program);

Loop trimmed(const Loop& loop, const LoopUse& use) {
  Loop result = loop;
  const auto inputs = use.bodyInputs.begin();
  result.carries = std::count(inputs, inputs + loop.carries, true);
  result.slices = std::count(inputs + loop.carries, inputs + loop.carries + loop.slices, true);
  result.body = std::make_shared<const Program>(
      withTrimmedLoops(withMarked(*loop.body, use.bodyInputs, use.bodyOutputs)));
  if (loop.isWhile) {
    result.condition = std::make_shared<const Program>(
        withTrimmedLoops(withMarked(*loop.condition, use.bodyInputs, {true})));
  }
  return result;
}

ValueIds addTrimmed(Rebuilder& r, const Node& node, LoopUse use) {
  const OpPtr op = makeOp(trimmed(*opAs<Loop>(*node.op), use));
  use.bodyInputs.insert(use.bodyInputs.begin(), true);
  use.bodyOutputs.push_back(true);
  std::vector<TensorType> types;
  for (const ValueId id : marked(node.outputs(), use.bodyOutputs)) {
    types.push_back(r.from().type(id));
  }
  ValueId next = r.to().appendNode(op, r.copiesOf(marked(node.inputs, use.bodyInputs)),
                                   std::move(types), r.copyOf(node.guard))[0];
  ValueIds outputs;
  for (const bool isKept : use.bodyOutputs) outputs.push_back(isKept ? next++ : kNoValue);
  return outputs;
}

Program withTrimmedLoops(const Program& program) {
  const Graph& graph = *program.graph;
  const Needs needs(graph, program.roots());
  return rebuild(program, [&](Rebuilder& r, const Node& node) {
    if (std::ranges::none_of(node.outputs(), [&](ValueId id) { return needs.values[id]; })) {
      return ValueIds(node.outputCount, kNoValue);
    }
    const auto use = needs.loops.find(graph.value(node.firstOutput).node);
    return use == needs.loops.end() ? r.keep(node) : addTrimmed(r, node, use->second);
  });
}

}  // namespace

Program trimLoops(Program program) {
  return hasLoop(*program.graph) ? withTrimmedLoops(program) : std::move(program);
}

}  // namespace tapeless
