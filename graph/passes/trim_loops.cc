#include "graph/passes/trim_loops.h"

#include <algorithm>
#include <map>

#include "graph/control/loop.h"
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

const Loop* specializedLoop(const Node& node) {
  const Loop* loop = opAs<Loop>(*node.op);
  return loop != nullptr && loop->phase != Loop::Phase::Built ? loop : nullptr;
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
    if (const Loop* loop = specializedLoop(node)) {
      use = &(loops[id] = useOf(*loop, {first, first + node.outputCount - 1}));
    }
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (use == nullptr || i == 0 || use->bodyInputs[i - 1]) values[node.inputs[i]] = true;
    }
  }
}

Program rebuilt(const Program& program);

Loop trimmed(const Loop& loop, const LoopUse& use) {
  Loop result = loop;
  result.phase = std::max(loop.phase, Loop::Phase::Trimmed);
  const auto inputs = use.bodyInputs.begin();
  result.carries = std::count(inputs, inputs + loop.carries, true);
  result.slices = std::count(inputs + loop.carries, inputs + loop.carries + loop.slices, true);
  result.body = std::make_shared<const Program>(
      rebuilt(withMarked(*loop.body, use.bodyInputs, use.bodyOutputs)));
  if (loop.isWhile) {
    result.condition = std::make_shared<const Program>(
        rebuilt(withMarked(*loop.condition, use.bodyInputs, {true})));
  }
  return result;
}

Program rebuilt(const Program& program) {
  const Graph& from = *program.graph;
  const Needs needs(from, program.roots());
  Program result;
  ValueIds copies(from.valueCount(), kNoValue);
  for (const ValueId id : program.inputs) {
    copies[id] = result.addInput(from.type(id), from.value(id).name);
  }
  const auto copyOf = [&](ValueId id) {
    if (id != kNoValue && copies[id] == kNoValue) {
      copies[id] = result.graph->addLeaf(from.value(id));
    }
    return id == kNoValue ? kNoValue : copies[id];
  };
  const auto copiesOf = [&](ValueIds ids) {
    std::ranges::transform(ids, ids.begin(), copyOf);
    return ids;
  };

  for (NodeId id = 0; id < from.nodeCount(); ++id) {
    Node node = from.node(id);
    ValueIds outputs = node.outputs();
    if (std::ranges::none_of(outputs, [&](ValueId output) { return needs.values[output]; })) {
      continue;
    }
    if (const auto found = needs.loops.find(id); found != needs.loops.end()) {
      LoopUse use = found->second;
      node.op = makeOp(trimmed(*specializedLoop(node), use));
      use.bodyInputs.insert(use.bodyInputs.begin(), true);
      use.bodyOutputs.push_back(true);
      node.inputs = marked(node.inputs, use.bodyInputs);
      outputs = marked(outputs, use.bodyOutputs);
    }
    std::vector<TensorType> types;
    for (const ValueId output : outputs) types.push_back(from.type(output));
    const CallScope call(*result.graph, node.call);
    const ValueIds added = result.graph->appendNode(node.op, copiesOf(node.inputs),
                                                    std::move(types), copyOf(node.guard));
    for (size_t i = 0; i < outputs.size(); ++i) {
      copies[outputs[i]] = added[i];
      result.graph->setLabel(added[i], from.value(outputs[i]).name);
    }
  }
  result.outputs = copiesOf(program.outputs);
  result.checks = copiesOf(program.checks);
  result.gate = copyOf(program.gate);
  for (const auto& [input, value] : program.updates) {
    result.updates.push_back({input, copyOf(value)});
  }
  return result;
}

}  // namespace

bool hasSpecializedLoop(const Graph& graph) {
  for (NodeId id = 0; id < graph.nodeCount(); ++id) {
    if (specializedLoop(graph.node(id)) != nullptr) return true;
  }
  return false;
}

Program trimLoops(Program program) {
  return hasSpecializedLoop(*program.graph) ? rebuilt(program) : std::move(program);
}

}  // namespace tapeless
