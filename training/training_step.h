#pragma once

#include <vector>

#include "ops/queries/query.h"
#include "tapeless/training/optimizers/update_context.h"
#include "training/trainer_state.h"
#include "training/update_bounds.h"

namespace tapeless {

/// How a step makes sure that it leaves weights and state finite.
enum class Care : uint8_t {
  /// It updates in place, in one pass, if the gradients are small enough for its `UpdateBounds`.
  /// It must run only while those hold.
  Quick,
  /// It computes the updates in DOUBLE, and checks each element before it stores any.
  Exact,
};

/// One program for a whole step: forward, backward and the updater. Variables and updater state
/// change last, and only if the loss, every gradient and all that is stored are finite.
struct TrainingStep {
  /// The program's first outputs. What is fetched follows. The verdict is NaN if the loss or a
  /// gradient is not finite. Otherwise, if an exact step was not applied, it is the position in
  /// `stored`, from 1, of what would not have been.
  enum Output : uint8_t { kLoss, kIsApplied, kVerdict, kFirstFetched };

  /// A DOUBLE scalar input that is computed for each step.
  struct Coefficient {
    size_t input;
    int64_t missedSteps;
    GroupNumber group;
    Formula formula;
  };

  struct Slot {
    size_t input;
    std::pair<ValueId, std::string> key;
    TensorType type;
  };

  Query query;
  ValueIds trained;
  ValueIds gated;  ///< In the program: the loss, and then the gradients.
  std::vector<Coefficient> coefficients;
  std::vector<Slot> slots;
  std::vector<std::pair<size_t, ValueId>> masters;  ///< Inputs that take a variable's master copy.
  UpdateBounds bounds;                              ///< Of a quick step.
  /// What is checked: variables, each with the name of its state or with none for itself.
  std::vector<std::pair<ValueId, std::string>> stored;
};

/// The forward and backward part of a step on one *shard*: the examples of one rank, in one of the
/// steps that are accumulated. Its first outputs are to be summed over the shards, and each is
/// multiplied by the shard's weight. What is fetched follows.
struct ShardStep {
  /// The loss is not accumulated, so it has a weight of its own. The gradients follow, and then the
  /// next running statistics.
  enum Sum : uint8_t { kWeight, kLossWeight, kLoss, kFirstGradient };

  static constexpr size_t kWeightInput = 0;  ///< A DOUBLE scalar.

  Query query;
  std::vector<TensorType> sums;
  ValueIds trained;
  ValueIds statistics;
  ValueIds gated;  ///< As in `TrainingStep`.
};

/// What a step computes beside its update, and from what.
struct StepRequest {
  ValueIds losses;
  ValueIds fetched = {};
  ValueIds fed = {};  ///< See `unusualFeeds`.
};

ShardStep buildShardStep(const Graph& graph, const TrainerState& trainer,
                         const StepRequest& request);

/// The rest of that step. Its first inputs are the sums.
TrainingStep buildUpdateStep(const Graph& graph, const TrainerState& trainer,
                             const ShardStep& shard, Care care);

TrainingStep buildTrainingStep(const Graph& graph, const TrainerState& trainer,
                               const StepRequest& request, Care care = Care::Quick);

}  // namespace tapeless
