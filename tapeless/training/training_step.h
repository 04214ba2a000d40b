#pragma once

#include <vector>

#include "tapeless/ops/query.h"
#include "tapeless/training/optimizers/update_context.h"
#include "tapeless/training/trainer_state.h"

namespace tapeless {

/// One program for a whole step: forward, backward and the updater. Variables and updater state
/// change last, and only if the loss and every gradient are finite.
struct TrainingStep {
  /// The program's first outputs. What is fetched follows.
  enum Output : uint8_t { kLoss, kIsFinite, kFirstFetched };

  /// A DOUBLE scalar input that is computed for each step.
  struct Coefficient {
    size_t input;
    int64_t missedSteps;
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
};

/// The forward and backward part of a data-parallel step, on one rank's examples. Its first outputs
/// are to be summed over the ranks, and each is multiplied by the number of those examples. What is
/// fetched follows.
struct ShardStep {
  /// The gradients follow, and then the next running statistics.
  enum Sum : uint8_t { kCount, kLoss, kFirstGradient };

  static constexpr size_t kCountInput = 0;  ///< A DOUBLE scalar.

  Query query;
  std::vector<TensorType> sums;
  ValueIds trained;
  ValueIds statistics;
  ValueIds gated;  ///< As in `TrainingStep`.
};

ShardStep buildShardStep(const Graph& graph, const TrainerState& trainer, const ValueIds& losses,
                         const ValueIds& fetched);
/// The rest of that step. Its first inputs are the sums.
TrainingStep buildUpdateStep(const Graph& graph, const TrainerState& trainer,
                             const ShardStep& shard);

TrainingStep buildTrainingStep(const Graph& graph, const TrainerState& trainer,
                               const ValueIds& losses, const ValueIds& fetched);

}  // namespace tapeless
