#pragma once

#include <list>
#include <memory>
#include <optional>
#include <vector>

#include "graph/scheduler/runner.h"
#include "tapeless/training/profile.h"
#include "tapeless/training/trainer.h"
#include "training/gradient_exchange.h"
#include "training/training_step.h"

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
  void setLearningRate(const Schedule& rate);
  void scaleLearningRates(double factor);
  ValueIds& configuredLosses() { return state_.losses; }

  const Distribution& distribution() const { return distribution_; }
  void distribute(Distribution distribution);
  /// Throws ValueError, on every rank, unless their trainers have the same config and counts.
  void requireRanksAlike() const;
  /// Whether other ranks hold gradients that they have accumulated.
  bool isPendingElsewhere() const {
    return distribution_.size() > 1 && state_.pending.steps > 0 && !isPooled_;
  }
  /// Ranks that accumulate learn of each other only when they update. With this, which all must
  /// call, they agree on the epoch's loss, and rank 0 gets the gradients.
  void reconcileRanks(const Graph& graph);

  EpochPosition& position() { return state_.position; }
  OpenFit& openFit() { return state_.openFit; }
  void finishEpoch();
  /// Those of its config, or else those that are marked.
  const ValueIds& losses(const Graph& graph) const {
    return state_.losses.empty() ? markedLosses(graph) : state_.losses;
  }

  StepResult step(Graph& graph, const Feeds& feeds, const ValueIds& fetched, const StopToken* stop);

  std::shared_ptr<Profile> profile;

 private:
  using Slots = decltype(TrainerState::slots);

  /// A step's program, ready to run.
  struct Execution {
    Execution(TrainingStep built, const StepRunner& owner);

    TrainingStep step;
    Runner runner;
    std::vector<NDArray> inputs;
    std::vector<NDArray> outputs;
  };

  /// The step for one list of fetched values.
  struct Variant {
    Variant(ValueIds fetchedIds, TrainingStep built, std::unique_ptr<GradientExchange> ranks,
            const StepRunner& owner);
    void connect(Execution& execution) const;

    ValueIds fetched;
    /// With ranks or accumulation, it runs first and the steps only update.
    std::unique_ptr<GradientExchange> exchange;
    Execution quick;
    std::optional<Execution> exact;  ///< Built when it is first needed.
    Slots slots;
    /// In the trainer's slots, the counts of the variables that it once trained and now does not.
    std::vector<int64_t*> missedByFrozen;
    /// The writes to the trained variables that the bounds of `quick` know of.
    uint64_t writes = 0;
    bool hasApplied = false;
  };

  Variant& variantFor(Graph& graph, const Feeds& feeds, const ValueIds& fetched);
  TrainingStep buildStep(const Graph& graph, const ValueIds& fetched,
                         const GradientExchange* exchange, Care care) const;
  RandomStream randomOfStep(const Graph& graph) const;
  StepResult runStep(Graph& graph, const Feeds& feeds, const ValueIds& fetched,
                     const StopToken* stop);
  StepResult accumulate(const Graph& graph, const Variant& variant, const StopToken* stop);
  StepResult update(Graph& graph, const Feeds& feeds, Variant& variant,
                    std::vector<NDArray>& fetched, const StopToken* stop);
  /// Counts a step as skipped, or throws NonFiniteError with what `explain` gives.
  void refuse(const std::function<std::string()>& explain);
  std::string explainNonFinite(const Graph& graph, double loss, const std::string& cause) const;
  void gatherInputs(Graph& graph, const Feeds& feeds, Execution& execution) const;
  bool mayBeQuick(const Graph& graph, Variant& variant) const;
  /// Runs the quick step if that is safe, and else the exact one. Gives the one that decided.
  Execution& execute(Graph& graph, const Feeds& feeds, Variant& variant, const StopToken* stop);
  Slots slotsOf(const Variant& variant) const;
  std::string explainRefusal(const Graph& graph, const Variant& variant, const Execution& refused,
                             const StopToken* stop) const;

  TrainerState state_;
  std::shared_ptr<PlanCache> cache_;
  std::shared_ptr<const ExecutionOptions> execution_;
  Distribution distribution_;
  uint64_t revision_ = 0;  ///< With the next two, what the variants were built for.
  ValueIds losses_;
  ValueIds fed_;
  bool isPooled_ = true;
  std::vector<Setting> scheduled_;  ///< Those of the config that change, set with the variants.
  std::list<Variant> variants_;     ///< The most recently used first.
};

}  // namespace tapeless
