#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "graph/scheduler/stage.h"
#include "ops/queries/query.h"
#include "tapeless/ops/primitive.h"

namespace tapeless {

/// The plan of a program whose inputs' shapes are all known.
inline Plan planOf(const Program& program) {
  std::vector<std::optional<Shape>> shapes;
  for (const ValueId input : program.inputs) shapes.emplace_back(program.graph->type(input).shape);
  return makeStage(program, shapes, {}).plan;
}

inline Plan planOf(const Vars& outputs) {
  const Graph& graph = outputs[0].graph();
  QueryBuilder builder(graph, Mode::Inference);
  const Vars copies = builder.copy(idsOf(graph, outputs));
  return planOf(*std::move(builder).finish(copies).program);
}

/// The ops of each step.
inline std::vector<std::string> stepsOf(const Plan& plan) {
  std::vector<std::string> labels(plan.steps.size());
  std::ranges::transform(plan.steps, labels.begin(), &Plan::Step::label);
  return labels;
}

}  // namespace tapeless
