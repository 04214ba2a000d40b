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
bool isNoExamples(const Feeds& feeds);

/// Moves what the ranks have accumulated to rank 0, so that its checkpoint holds all of it.
void poolOnFirstRank(const Graph& graph, PendingSteps& pending, const ShardStep& step,
                     const Distribution& distribution);

/// The first half of a step that is data-parallel or accumulates. It runs a `ShardStep` straight
/// into one bucket for each dtype, and sums the buckets over earlier steps and over the ranks.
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
  /// Whether the last run's loss and gradients are finite.
  bool isFinite() const;
  /// Adds the last run to `pending`. If it throws, that is as it was.
  void addTo(PendingSteps& pending) const;
  /// Adds `pending` to the sums, and then sums those over the ranks.
  void complete(const PendingSteps& pending, StepTimer* timer) const;
  /// Of the last run, by the first rank that finds a cause. Every rank must call it.
  std::string explainNonFinite(const Graph& graph, const EvaluateOptions& options) const;

 private:
  /// Cuts the inputs down to this rank's rows, and gives their weight; 0 if there are none.
  double takeShard(const Graph& graph, const Feeds& feeds);
  /// Calls `visit(variable, sum)` for each gradient and statistic.
  template <class Visit>
  void forEachSum(const Visit& visit) const;

  ShardStep step_;
  Distribution distribution_;
  Runner runner_;
  std::vector<NDArray> inputs_;
  std::vector<NDArray> buckets_;
  std::vector<NDArray> sums_;
  double weight_ = 0;
};

}  // namespace tapeless
