#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "tapeless/training/trainer.h"

namespace tapeless {

struct BestWeights {
  int64_t epoch;
  std::map<ValueId, NDArray> weights;
};

/// What an `EarlyStoppingListener` of the trainer's running `fit` would bring back.
std::optional<BestWeights> findBestWeights(const Trainer& trainer);

}  // namespace tapeless
