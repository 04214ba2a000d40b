#include "graph/scheduler/elementwise_loop.h"

#include <algorithm>

#include "graph/dependencies.h"
#include "graph/interpreter/kernel_data.h"
#include "graph/scheduler/fuse.h"
#include "graph/scheduler/write_group.h"

namespace tapeless {

std::optional<Kernel> bindElementwiseLoop(const Loop& loop, const BindContext& c) {
  const Program& body = *loop.body;
  const Graph& graph = *body.graph;
  if (loop.isWhile || !c.optimize || c.constants[0] == nullptr || !loop.extras.empty() ||
      c.constants[0]->item<int64_t>() == 0 || anyHasUnknownSize(graph, body.inputs) ||
      body.outputs.empty() || !body.checks.empty()) {
    return std::nullopt;
  }
  const int64_t size = graph.type(body.outputs[0]).shape.size();
  ValueIds constants;
  const std::vector<NodeId> nodes = neededNodes(graph, body.outputs, [&](ValueId id) {
    if (graph.value(id).kind == VariableType::CONSTANT && std::ranges::count(constants, id) == 0) {
      constants.push_back(id);
    }
    return false;
  });
  std::optional<NodeGroup> group = asElementwiseGroup(graph, nodes, size);
  const auto isOtherSize = [&](ValueId id) { return graph.type(id).shape.size() != size; };
  const auto isText = [&](ValueId id) { return graph.type(id).dtype == DataType::UTF8; };
  if (!group || size < 0 || std::ranges::any_of(body.outputs, isOtherSize) ||
      std::ranges::any_of(constants, isText)) {
    return std::nullopt;
  }

  group->inputs = body.inputs;
  group->inputs.insert(group->inputs.end(), constants.begin(), constants.end());
  group->outputs = body.outputs;
  std::vector<GroupInput> layouts;
  for (const ValueId id : group->inputs) {
    layouts.push_back({layouts.size(), Operand::dense(graph.type(id).dtype, graph.type(id).shape)});
  }
  kernels::TileLoop steps{c.constants[0]->item<int64_t>(), loop.reverse, layouts.size()};
  for (size_t i = 0; i < body.outputs.size(); ++i) {
    const size_t bytes = sizeOf(c.output(i).dtype);
    if (std::cmp_less(i, loop.carries)) {
      steps.carryElementBytes.push_back(bytes);
    } else {
      steps.stackBytes.push_back(size * bytes);
    }
  }
  for (int64_t i = 0; i < loop.slices; ++i) {
    steps.sliceBytes.push_back(layouts[loop.carries + i].layout.denseBytes());
  }
  const Kernel tiles = writeGroup(graph, *group, layouts).compile(steps, c.options);

  // The list of its inputs is made in scratch memory: the node's own, and then the constants.
  const size_t listBytes = alignUp(layouts.size() * sizeof(void*));
  const auto run = [=, count = steps.steps, held = loop.body](const KernelArgs& args) {
    auto* inputs = reinterpret_cast<void**>(args.scratch);
    void** next = std::copy_n(args.inputs + 1, held->inputs.size(), inputs);
    for (const ValueId id : constants) *next++ = bytesOf(held->graph->value(id).array);
    tiles.run({inputs, args.outputs, args.scratch + listBytes, args.stop});
    *args.out<int64_t>(held->outputs.size()) = count;
  };
  return Kernel{.run = run, .scratchBytes = listBytes + tiles.scratchBytes};
}

}  // namespace tapeless
