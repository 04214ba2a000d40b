#include "graph/passes/batching.h"

#include "graph/control/loop.h"
#include "graph/dependencies.h"
#include "tapeless/graph/op_adapter.h"

namespace tapeless {
namespace {

ValueIds inLoopOfItsOwn(const Graph& body, const Node& node, const StepsSite& site) {
  Program step;
  Loop loop;
  ValueIds given = {site.graph.addLeaf(Value::constant(NDArray::scalarOf(site.steps)))};
  ValueIds inputs(node.inputs.size());
  for (const StepsSite::Role role : {StepsSite::Role::Stacked, StepsSite::Role::Same}) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (site.roles[i] != role) continue;
      const Value& value = body.value(node.inputs[i]);
      if (value.kind == VariableType::CONSTANT) {  // The node's sizes may follow from it.
        inputs[i] = step.graph->addLeaf(value);
        continue;
      }
      inputs[i] = step.addInput(value.type, value.name);
      given.push_back(site.inputs[i]);
      if (role == StepsSite::Role::Stacked) ++loop.slices;
    }
  }
  const CallScope call(*step.graph, node.call);
  step.outputs = step.graph->addNode(node.op, std::move(inputs));
  loop.body = std::make_shared<const Program>(std::move(step));
  ValueIds stacks = site.graph.addNode(makeOp(std::move(loop)), std::move(given));
  stacks.pop_back();  // The count of iterations.
  return stacks;
}

}  // namespace

ValueIds batchNode(const Graph& body, const Node& node, const StepsSite& site) {
  std::optional<ValueIds> stacks = node.op->overSteps(site);
  if (stacks && !anyHasUnknownSize(site.graph, *stacks)) return *std::move(stacks);
  return inLoopOfItsOwn(body, node, site);
}

}  // namespace tapeless
