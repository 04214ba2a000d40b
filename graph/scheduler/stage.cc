#include "graph/scheduler/stage.h"

#include <algorithm>

#include "graph/dependencies.h"
#include "graph/passes/optimize.h"

namespace tapeless {

Stage makeStage(const Program& program, std::span<const std::optional<Shape>> inputShapes,
                const KernelOptions& options) {
  Program whole = optimize(program, inputShapes);
  const Graph& graph = *whole.graph;
  Program early{.graph = whole.graph, .inputs = whole.inputs};
  std::vector<bool> isLate(graph.valueCount());
  std::vector<bool> isHandedOn(graph.valueCount());
  const auto handOn = [&](ValueId id) {
    if (isLate[id] || isHandedOn[id] || graph.producer(id) == nullptr) return;
    isHandedOn[id] = true;
    early.outputs.push_back(id);
  };

  Stage stage;
  ValueIds found;
  for (const NodeId id : neededNodes(graph, whole.roots())) {
    const Node& node = graph.node(id);
    ValueIds reads = node.inputs;
    if (node.guard != kNoValue) reads.push_back(node.guard);
    const ValueIds outputs = node.outputs();
    const bool waits = std::ranges::any_of(reads, [&](ValueId read) { return isLate[read]; });
    const bool findsShape = std::ranges::any_of(
        outputs, [&](ValueId output) { return graph.type(output).shape.hasUnknownDimension(); });
    if (!waits && !findsShape) continue;
    std::ranges::for_each(reads, handOn);
    for (const ValueId output : outputs) isLate[output] = true;
    if (waits) continue;
    stage.shapeFinders.push_back(id);
    found.insert(found.end(), outputs.begin(), outputs.end());
  }
  if (found.empty()) {
    whole.steadyInputs = program.steadyInputs;  // Not with several stages, which share an arena.
    return {.plan = makePlan(whole, options)};
  }

  std::erase_if(whole.checks, [&](ValueId check) {
    if (!isLate[check]) early.checks.push_back(check);
    return !isLate[check];
  });
  std::ranges::for_each(whole.roots(), handOn);
  stage.plan = makePlan(early, options);
  whole.inputs.insert(whole.inputs.end(), early.outputs.begin(), early.outputs.end());
  whole.inputs.insert(whole.inputs.end(), found.begin(), found.end());
  stage.rest = std::move(whole);
  return stage;
}

}  // namespace tapeless
