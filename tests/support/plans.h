#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "graph/passes/passes.h"
#include "graph/scheduler/plan.h"
#include "ops/queries/query.h"
#include "tapeless/ops/primitive.h"

namespace tapeless {

/// The schedule of a program whose inputs' shapes are all known. None of them counts as a weight.
inline ProgramSchedule scheduleOf(const Program& program) {
  std::vector<KnownInput> inputs;
  std::vector<Operand> layouts;
  for (const ValueId input : program.inputs) {
    const auto& [dtype, shape] = program.graph->type(input);
    inputs.push_back({shape});
    layouts.push_back(Operand::dense(dtype, shape));
  }
  return makeSchedule(optimize(normalize(program), inputs).program, layouts, true);
}

inline ProgramSchedule scheduleOf(const Vars& outputs) {
  const Graph& graph = outputs[0].graph();
  QueryBuilder builder(graph, Mode::Inference);
  const Vars copies = builder.copy(idsOf(graph, outputs));
  return scheduleOf(*std::move(builder).finish(copies).program);
}

inline Plan planOf(const Program& program) { return makePlan(scheduleOf(program), {}); }
inline Plan planOf(const Vars& outputs) { return makePlan(scheduleOf(outputs), {}); }

using StepKind = ProgramSchedule::Step::Kind;
using StepKinds = std::vector<StepKind>;

inline StepKinds kindsOf(const ProgramSchedule& schedule) {
  StepKinds kinds(schedule.steps.size());
  std::ranges::transform(schedule.steps, kinds.begin(), &ProgramSchedule::Step::kind);
  return kinds;
}

inline int64_t countOf(StepKind kind, const Vars& outputs) {
  return std::ranges::count(kindsOf(scheduleOf(outputs)), kind);
}

using kernels::Routine;
using Routines = std::vector<Routine>;

/// What the tile programs of a schedule apply, epilogues included, but for their copies.
inline Routines routinesOf(const ProgramSchedule& schedule) {
  Routines routines;
  for (const ProgramSchedule::Step& step : schedule.steps) {
    if (!step.tiles) continue;
    for (const kernels::TileProgram::Instruction& instruction : step.tiles->instructions()) {
      if (instruction.code == kernels::TileProgram::Code::Map) {
        routines.push_back(instruction.routine);
      }
    }
  }
  return routines;
}

}  // namespace tapeless
