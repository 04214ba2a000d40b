#pragma once

#include <list>
#include <memory>
#include <vector>

#include "tapeless/graph/scheduler/runner.h"
#include "tapeless/training/gradient_exchange.h"
#include "tapeless/training/profile.h"
#include "tapeless/training/trainer.h"
#include "tapeless/training/training_step.h"

namespace tapeless {

/// A trainer's state, and the planned steps that advance it.
class StepRunner {
 public:
  /// `execution` is read on each step, so it may change between them.
  StepRunner(TrainerState state, std::shared_ptr<PlanCache> cache,
             std::shared_ptr<const ExecutionOptions> execution)
      : state_(std::move(state)), cache_(std::move(cache)), execution_(std::move(execution)) {}

  const TrainerState& state() const { return state_; }
  void configure(const Graph& graph, const TrainingConfig& config);
  const Distribution& distribution() const { return distribution_; }
  void distribute(Distribution distribution);
  /// Throws ValueError, on every rank, unless their trainers have the same config and counts.
  void requireRanksAlike() const;
  EpochPosition& position() { return state_.position; }
  void finishEpoch();
  /// Those of its config, or else those that are marked.
  const ValueIds& losses(const Graph& graph) const {
    return state_.losses.empty() ? markedLosses(graph) : state_.losses;
  }

  StepResult step(Graph& graph, const Feeds& feeds, const ValueIds& fetched, const StopToken* stop);

  std::shared_ptr<Profile> profile;

 private:
  /// The step for one list of fetched values.
  struct Variant {
    Variant(ValueIds fetchedIds, TrainingStep built, const StepRunner& owner);

    ValueIds fetched;
    TrainingStep step;
    Runner runner;
    std::vector<NDArray> inputs;
    std::vector<NDArray> outputs;
    /// With ranks, it runs first and `step` only updates.
    std::unique_ptr<GradientExchange> exchange;
    /// In the trainer's slots, the counts of the variables that it once trained and now does not.
    std::vector<int64_t*> missedByFrozen;
    bool hasApplied = false;
  };

  Variant& variantFor(Graph& graph, const ValueIds& fetched);
  Variant& addDistributedVariant(Graph& graph, const ValueIds& fetched);
  RandomStream randomOfStep(const Graph& graph) const;
  StepResult runStep(Graph& graph, const Feeds& feeds, const ValueIds& fetched,
                     const StopToken* stop);
  void gatherInputs(const Graph& graph, const Feeds& feeds, Variant& variant) const;
  using Slots = decltype(TrainerState::slots);
  Slots slotsOf(const Variant& variant) const;
  NonFiniteError nonFiniteError(const Graph& graph, const Variant& variant, double loss) const;

  TrainerState state_;
  std::shared_ptr<PlanCache> cache_;
  std::shared_ptr<const ExecutionOptions> execution_;
  Distribution distribution_;
  uint64_t revision_ = 0;  ///< With `losses_`, what the variants were built for.
  ValueIds losses_;
  std::vector<Setting> scheduled_;  ///< Those of the config that change, set with the variants.
  std::list<Variant> variants_;     ///< The most recently used first.
};

}  // namespace tapeless
