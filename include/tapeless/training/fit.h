#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tapeless/core/stop_token.h"
#include "tapeless/training/evaluation/evaluate.h"
#include "tapeless/training/listeners/listener.h"

namespace [[gnu::visibility("default")]] tapeless {

struct FitOptions {
  /// The loss on this is found after each epoch, in inference mode.
  DataSetIterator* validation = nullptr;
  /// Each is reset and filled by each validation.
  EvaluationTargets evaluations = {};
  int64_t validationFrequency = 1;  ///< Validates only after every so many epochs.
  Listeners listeners = {};
  bool showProgress = true;  ///< On standard error, unless there is a `ProgressListener` already.
  std::optional<StopToken> stop = {};
};

/// What one call of `fit` saw. Skipped steps are left out.
struct History {
  struct Validation {
    int64_t epoch;  ///< That it followed, from 0.
    Metrics metrics;
  };

  std::vector<double> stepLosses;
  std::vector<double> epochLosses;  ///< The mean over each epoch's steps.
  std::vector<Validation> validations;
  bool stoppedEarly = false;  ///< Whether a listener asked for that.

  /// One metric of each validation. Throws ValueError if they have none of that name.
  std::vector<double> validation(const std::string& metric = "loss") const;
};

/// Finishes `epochs` more passes over `data`. If the trainer stands within an epoch, as after a
/// checkpoint or an exception, the first is the rest of that one. If `data` does not start with the
/// batches that are done, that epoch starts again.
History fit(const Trainer& trainer, DataSetIterator& data, int64_t epochs,
            const FitOptions& options = {});

}  // namespace tapeless
