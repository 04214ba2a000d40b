#pragma once

#include <optional>

#include "tapeless/core/stop_token.h"
#include "tapeless/ops/feeds.h"
#include "tapeless/ops/mode.h"

namespace [[gnu::visibility("default")]] tapeless {

class Profile;

struct RunOptions {
  /// By default inference for outputs, and training for gradients.
  std::optional<Mode> mode = {};
  std::optional<StopToken> stop = {};
  Profile* profile = nullptr;  ///< The times of the run's kernels are added to it.
};

struct GradientsAndOutputs {
  Values gradients;
  Values outputs;
};

}  // namespace tapeless
