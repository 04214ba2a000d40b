#pragma once

#include <optional>
#include <span>
#include <vector>

#include "graph/scheduler/plan.h"

namespace tapeless {

/// As much of a program as can be planned from the shapes of its inputs. That is all of it, unless
/// some shapes depend on data: the rest is then planned when the run has found them.
struct Stage {
  Plan plan;
  /// The nodes whose results have such shapes. They are evaluated one by one, after the plan.
  std::vector<NodeId> shapeFinders;
  /// Its inputs are this stage's inputs, the plan's outputs, and then the finders' outputs.
  std::optional<Program> rest;

  size_t bytes() const { return plan.bytes() + (rest ? rest->bytes() : 0); }
};

/// No shape stands for a dead input.
Stage makeStage(const Program& program, std::span<const std::optional<Shape>> inputShapes,
                const KernelOptions& options);

}  // namespace tapeless
