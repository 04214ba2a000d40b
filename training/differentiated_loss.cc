#include "training/differentiated_loss.h"

#include <set>

#include "autodiff/reverse.h"
#include "ops/building/toolkit.h"

namespace tapeless {

namespace {

/// The sum of all elements, as a DOUBLE scalar.
SDVariable totalOf(const SDVariable& x) { return x.sd().sum(x.sd().castTo(x, DataType::DOUBLE)); }

}  // namespace

void requireTrainable(const Graph& graph, const ValueIds& variables) {
  for (const ValueId id : variables) {
    const Value& value = graph.value(id);
    if (value.kind == VariableType::VARIABLE || value.kind == VariableType::CONSTANT) continue;
    throw ValueError("cannot train ", value.describe(), ", which is a ", value.kind);
  }
}

DifferentiatedLoss::DifferentiatedLoss(QueryBuilder& builder, const ValueIds& losses,
                                       const ValueIds& variables) {
  const Vars parts = builder.copy(losses);
  for (const SDVariable& part : parts) {
    total = total.isNull() ? totalOf(part) : total + totalOf(part);
  }

  const std::set<ValueId> chosen(variables.begin(), variables.end());
  Vars weights;
  for (size_t i = 0; i < builder.sources().size(); ++i) {
    const ValueId source = builder.sources()[i];
    if (source == kNoValue || builder.source().value(source).kind != VariableType::VARIABLE) {
      continue;
    }
    if (!chosen.empty() && !chosen.contains(source)) continue;
    weights.emplace_back(total.graph(), builder.program().inputs[i]);
    parameters.push_back({source, i, weights.back()});
  }
  const std::vector<GradientSum> sums = backpropagate(parts, onesLikeEach(parts), weights);
  for (size_t i = 0; i < sums.size(); ++i) {
    if (!sums[i].empty()) parameters[i].gradient = widened(sums[i].total(weights[i]));
  }
  std::erase_if(parameters, [](const Parameter& p) { return p.gradient.isNull(); });
  if (parameters.empty()) {
    throw ValueError("there is nothing to train: the loss ", parts[0],
                     " has no gradient for any of the variables");
  }
}

}  // namespace tapeless
