#include "graph/scheduler/weight_values.h"

#include <algorithm>

#include "graph/dependencies.h"
#include "kernels/routines.h"

namespace tapeless {
namespace {

/// Such code may read more than its inputs, so its results must not be kept.
bool runsUsersCode(const Op& op) {
  return anyOpWithin(op, [](const Op& inner) { return !inner.isBuiltIn(); });
}

}  // namespace

std::vector<bool> findWeightValues(const Program& program, std::span<const NodeId> nodes,
                                   std::span<const Operand> inputs, bool surelyRuns) {
  constexpr double kMostGrowth = 8;  // From int8 to float64.
  const Graph& graph = *program.graph;
  const auto bytesIn = [&](ValueId id) {
    const auto& [dtype, shape] = graph.type(id);
    return static_cast<double>(shape.size()) * static_cast<double>(kernels::elementBytes(dtype));
  };
  std::vector<bool> isWeight(graph.valueCount());
  std::vector<double> originBytes(graph.valueCount());
  const auto mark = [&](ValueId id, double origins) {
    isWeight[id] = graph.type(id).dtype != DataType::UTF8;
    originBytes[id] = std::min(origins, bytesIn(id));
  };
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].isWeight) mark(program.inputs[i], bytesIn(program.inputs[i]));
  }
  for (ValueId id = 0; id < graph.valueCount(); ++id) {
    if (graph.value(id).kind == VariableType::CONSTANT) mark(id, bytesIn(id));
  }

  for (const NodeId id : nodes) {
    const Node& node = graph.node(id);
    if (node.inputs.empty() ||
        !std::ranges::all_of(node.inputs, [&](ValueId input) { return isWeight[input]; })) {
      continue;
    }
    const OpTraits traits = node.op->traits();
    const bool mayFail = traits.canFailOn(graph.type(node.firstOutput).dtype);
    if (traits.kind == OpTraits::Kind::Broadcast || runsUsersCode(*node.op) ||
        (mayFail && (!surelyRuns || node.guard != kNoValue))) {
      continue;
    }
    double origins = 0;
    for (const ValueId input : node.inputs) origins += originBytes[input];
    const ValueIds outputs = node.outputs();
    const auto isWorthKeeping = [&](ValueId output) {
      return bytesIn(output) <= kMostGrowth * origins && graph.type(output).dtype != DataType::UTF8;
    };
    if (!std::ranges::all_of(outputs, isWorthKeeping)) continue;
    for (const ValueId output : outputs) mark(output, origins);
  }
  return isWeight;
}

}  // namespace tapeless
