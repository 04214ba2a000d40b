#include "graph/scheduler/node_group.h"

namespace tapeless {

bool picksWholeRows(const Graph& graph, const Node& node, OpTraits::Work work) {
  const OpTraits traits = node.op->traits();
  if (traits.work != work) return false;
  const Shape& table = graph.type(node.inputs[kTable]).shape;
  return table.size() > 0 && normalizeAxis(traits.axes[0], table.rank()) == 0;
}

std::optional<kernels::GridReduction> gridReductionOf(const Graph& graph, const Node& node) {
  const OpTraits traits = node.op->traits();
  if (traits.kind == OpTraits::Kind::Reduce) {
    const Shape& shape = graph.type(node.inputs[0]).shape;
    return kernels::GridReduction::of(shape, markAxes(traits.axes, shape.rank()));
  }
  if (traits.work != OpTraits::Work::ScatterAdd || !picksWholeRows(graph, node, traits.work)) {
    return std::nullopt;
  }
  constexpr int64_t kLeastTermsPerElement = 4;
  const auto& [dtype, table] = graph.type(node.inputs[kTable]);
  const int64_t terms = graph.type(node.inputs[kTerms]).shape.size();
  if (!kReal.contains(dtype) || terms / kLeastTermsPerElement < table.size()) return std::nullopt;
  return kernels::GridReduction{kernels::TileProgram::Keep::Picks, table.size() / table[0]};
}

ValueId termsOf(const Node& node) { return node.inputs.back(); }

}  // namespace tapeless
