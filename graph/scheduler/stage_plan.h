#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "graph/scheduler/plan.h"
#include "graph/scheduler/staged_program.h"
#include "graph/weight.h"

namespace tapeless {

/// A value that a stage reads, as far as its plan depends on it.
struct StageInput {
  const Shape* shape = nullptr;  ///< Null if it lies in a branch that was not taken.
  bool isWeight = false;
  const NDArray* fixed = nullptr;  ///< Its data, if that follows from the shapes of the run.
  const Shape* room = nullptr;     ///< The shape of a larger array, if it is the start of one.

  KnownInput known() const { return {shape ? std::optional(*shape) : std::nullopt, fixed}; }
  /// Adds all of the above to the key of a plan.
  void addTo(std::vector<int64_t>& key) const;
};

/// A stage, planned for some inputs.
struct StagePlan {
  /// Whether a size in it depends on data, so that there is no plan.
  bool isOpen = false;
  Plan plan;
  std::vector<bool> deadOutputs;
  /// The outputs that are small and need no run, such as sizes. Later stages plan with them.
  std::vector<std::optional<NDArray>> fixedOutputs;
  /// Whether it may throw an error that was worded while planning, with its own stage's names.
  bool raises = false;
  std::shared_ptr<const Stage::Calls> calls;  ///< Of the stage that it was made for.
  std::shared_ptr<Weight> constants;          ///< Holds what is prepared from constants alone.

  size_t bytes() const { return plan.bytes(); }
};

StagePlan planStage(const Stage& stage, std::span<const StageInput> inputs,
                    const KernelOptions& options);

/// The schedule behind that plan, which must not be open.
ProgramSchedule scheduleStage(const Stage& stage, std::span<const StageInput> inputs);

}  // namespace tapeless
