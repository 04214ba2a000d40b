#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "serialization/graph_file.h"
#include "tapeless/training/training_config.h"
#include "training/data/data_pass.h"

namespace tapeless {

/// How far `fit` has come in an epoch that is not finished.
struct EpochPosition {
  int64_t batches = 0;
  int64_t applied = 0;
  double lossSum = 0;
  DataTrail data = {};
};

/// What is left of a call of `fit` that has not returned, beside its place in the epoch.
struct OpenFit {
  bool isValidationDue = false;  ///< For the last epoch that was finished.
  std::map<std::string, ListenerState> listeners = {};
  int64_t judgedData = DataTrail::kUnknown;  ///< The digest of the first batch that they judge by.
};

/// The steps since the last update, whose gradients have only been accumulated.
struct PendingSteps {
  int64_t steps = 0;
  double weight = 0;  ///< What they count for in the mean.
  int64_t rank = 0;   ///< Whose sums these are.
  /// Of each variable's gradients, or of a running statistic's next values, times their weights.
  /// They mean nothing while `weight` is 0.
  std::map<ValueId, NDArray> sums = {};
};

/// A variable's place in the config's groups; none if it is in none.
using GroupNumber = std::optional<size_t>;

/// The numbers of an updater.
std::vector<Setting> settingsOf(Updater& updater);
/// The numbers of a config: its updater's, its own, and then its groups'.
std::vector<Setting> settingsOf(TrainingConfig& config);
/// Throws ValueError unless the setting lies in its range at that time.
void requireInRange(const Setting& setting, int64_t iteration, int64_t epoch);

/// All that a trainer must remember to go on, and that a file stores of it. It holds no handle,
/// because its graph owns it.
struct TrainerState {
  /// The slot that holds the number of steps that a variable has missed while frozen.
  static constexpr std::string_view kMissedSteps = "missedSteps";

  std::string name;
  TrainingConfig config;  ///< Its lists of names are empty; they are the four below.
  ValueIds losses;
  ValueIds variables;
  ValueIds noDecay;
  std::map<ValueId, size_t> groups;
  double rateFactor = 1;
  int64_t steps = 0;
  int64_t skipped = 0;  ///< They count only for the random numbers, so that no draw is repeated.
  int64_t epochs = 0;
  EpochPosition position;
  OpenFit openFit;
  PendingSteps pending;
  std::map<std::pair<ValueId, std::string>, NDArray> slots;

  GroupNumber groupOf(ValueId variable) const;
  const Updater& updaterOf(GroupNumber group) const;
  const WeightDecay& weightDecayOf(GroupNumber group) const;
  double rateOf(GroupNumber group, int64_t iteration) const;

  /// Throws if `given` is not valid for `graph`. A variable's slots are kept if its kind of updater
  /// is.
  void configure(const Graph& graph, TrainingConfig given);

  void fields(FieldVisitor& v);
  TrainingState store(bool withUpdaterState) const;
  static TrainerState restore(Graph& graph, const TrainingState& stored, bool withUpdaterState);
};

}  // namespace tapeless
