#pragma once

#include <memory>
#include <span>
#include <vector>

#include "graph/scheduler/plan.h"
#include "graph/weight.h"

namespace tapeless {

/// The memory that one plan reads of some weights, and keeps alive.
struct PreparedWeights {
  /// For each input of the plan and then each preparation; null for what it does not provide.
  std::vector<void*> pointers;
  std::vector<NDArray> data;
  std::vector<std::shared_ptr<const Weight::Form>> forms;
};

/// Finds the results of the plan's preparations among the forms of its `weights`, and computes
/// those that are missing. `constants` holds the results that follow from no weight.
PreparedWeights prepareWeights(const Plan& plan, const SharedWeights& weights,
                               const std::shared_ptr<Weight>& constants, const StopToken* stop,
                               StepTimer* timer, const CallMap& calls);

}  // namespace tapeless
