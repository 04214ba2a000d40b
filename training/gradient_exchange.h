#pragma once

#include <memory>
#include <string>
#include <vector>

#include "graph/interpreter/interpreter.h"
#include "graph/scheduler/runner.h"
#include "tapeless/training/process_group.h"
#include "training/training_step.h"

namespace tapeless {

/// Gives every rank the variables and the random state of rank 0. Throws ValueError, on every rank,
/// if their variables differ in names or types.
void adoptFirstRank(Graph& graph, const Distribution& distribution);

/// Stands for the batch of a rank that has none left.
Feeds noExamples();

/// The first half of a data-parallel step. It runs a `ShardStep` straight into one bucket for each
/// dtype, and sums the buckets over the ranks.
class GradientExchange {
 public:
  GradientExchange(ShardStep step, Distribution distribution, std::shared_ptr<PlanCache> cache);

  const ShardStep& step() const { return step_; }
  /// Views of the buckets, one for each of the step's sums.
  const std::vector<NDArray>& sums() const { return sums_; }

  /// Gives what is fetched from this rank's examples; nothing if it has none.
  std::vector<NDArray> run(const Graph& graph, const Feeds& feeds, RandomStream random,
                           const ExecutionOptions& execution, StepTimer* timer,
                           const StopToken* stop);
  /// Of the last run, by the first rank that finds a cause. Every rank must call it.
  std::string explainNonFinite(const Graph& graph, const EvaluateOptions& options) const;

 private:
  /// Cuts the inputs down to this rank's rows, and gives their number.
  int64_t takeShard(const Graph& graph, const Feeds& feeds);

  ShardStep step_;
  Distribution distribution_;
  Runner runner_;
  std::vector<NDArray> inputs_;
  std::vector<NDArray> buckets_;
  std::vector<NDArray> sums_;
  int64_t examples_ = 0;
};

}  // namespace tapeless
