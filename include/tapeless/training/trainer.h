#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>

#include "tapeless/ops/feeds.h"
#include "tapeless/training/optimizers/schedules.h"

namespace [[gnu::visibility("default")]] tapeless {

class Profile;
class StepRunner;
class StopToken;

struct StepResult {
  double loss = 0;      ///< The sum of all elements of all losses, before the update.
  bool applied = true;  ///< False if the step was skipped as not finite.
  Values values;  ///< What was fetched, before the update. With ranks, from this one's examples.
  bool updated = true;  ///< False if the step was skipped, or its gradient only accumulated.
};

/// A handle of one of a graph's trainers, for a loop of your own. Trainers share the graph's
/// weights, and never updater state. While one steps, nothing else may use the graph.
class Trainer {
 public:
  Trainer(Graph& graph, std::shared_ptr<StepRunner> runner);
  /// There is no moving, so that one which was moved from still has its trainer.
  Trainer(const Trainer&) = default;
  Trainer& operator=(const Trainer&) = default;
  ~Trainer() = default;

  /// Computes the loss and its gradients in training mode, and updates the variables.
  StepResult step(const Feeds& feeds, const Names& fetch = {}) const;
  StepResult step(const Feeds& feeds, const Names& fetch, const StopToken& stop) const;

  const std::string& name() const;
  /// The updates that have been made, and the epochs that have been finished.
  int64_t stepCount() const;
  int64_t epochCount() const;
  /// `fit` calls this. A loop of your own must, for schedules that count epochs.
  void finishEpoch() const;
  /// That of the next update, outside the groups.
  double learningRate() const;
  /// Gives the config's updater another rate, and undoes any scaling. It keeps the step's plan.
  void setLearningRate(const Schedule& rate) const;
  /// Multiplies the rates of all groups and schedules by `factor`, until the rate or the config is
  /// set again. It keeps the plan too.
  void scaleLearningRates(double factor) const;

  /// Where the listener `name` keeps what a resumed `fit` must know. Checkpoints hold it. It is
  /// emptied when `fit` returns, and when `fit` starts with other data to validate on.
  std::map<std::string, NDArray>& listenerState(const std::string& name) const;

  /// Adds the times of the steps from now on to `profile`. Null ends that.
  void setProfile(std::shared_ptr<Profile> profile) const;
  /// Writes the whole graph, with its weights and all its trainers.
  void save(const std::filesystem::path& path) const;

  Graph& graph() const { return *graph_; }
  StepRunner& runner() const { return *runner_; }

 private:
  std::shared_ptr<Graph> graph_;
  std::shared_ptr<StepRunner> runner_;
};

}  // namespace tapeless
