#include "graph/dependencies.h"
#include "graph/passes/node_table.h"
#include "graph/passes/passes.h"
#include "graph/passes/rebuild.h"

namespace tapeless {

Program shareNodes(Program program) {
  const Graph& graph = *program.graph;
  if (!anyHasUnknownSize(graph, program.inputs)) return program;

  Rebuilder rebuilder(program);
  NodeTable table(rebuilder.to());
  rebuilder.visit(rebuilder.neededNodes(), [&](Rebuilder& r, const Node& node) {
    // Whether a value in a branch is dead follows from its own node.
    if (node.guard != kNoValue || node.inputs.empty()) return r.keep(node);
    ValueIds inputs = r.copiesOf(node.inputs);
    if (node.op->traits().handsOnInputs) {
      inputs.resize(node.outputCount);
      return inputs;
    }
    table.shareConstants(inputs);
    std::vector<TensorType> types;
    for (const ValueId output : node.outputs()) types.push_back(graph.type(output));
    return table.add(node.op, std::move(inputs), std::move(types), kNoValue);
  });
  return rebuilder.finish();
}

}  // namespace tapeless
