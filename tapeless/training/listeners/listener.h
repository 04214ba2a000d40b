#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "tapeless/training/evaluation/evaluation.h"
#include "tapeless/training/trainer.h"

namespace tapeless {

/// Where a call of `fit` stands.
struct FitProgress {
  const Trainer& trainer;
  int64_t epoch = 0;     ///< From 0, over the trainer's whole life.
  int64_t endEpoch = 0;  ///< The first that this call will not run.
  int64_t batch = 0;     ///< The batches of this epoch that are done.
  std::optional<int64_t> batchCount;
  double meanLoss = 0;     ///< Over the applied steps of this epoch; NaN if there are none.
  bool validates = false;  ///< Whether the call has validation data.
};

/// Watches `fit`. The calls come in the order below. After a `Stop`, the rest of that epoch's
/// calls are still made.
class Listener {
 public:
  enum class Response : uint8_t { Continue, Stop };

  virtual ~Listener() = default;

  /// What `iterationDone` should find in `StepResult::values`. It is asked once for each `fit`.
  virtual Names requiredVariables() const { return {}; }

  /// If so, and training is distributed, it is called on rank 0 alone.
  virtual bool writesOutput() const { return false; }

  virtual void fitStart(const FitProgress& /*progress*/) {}
  /// Also for the rest of an epoch that is resumed.
  virtual void epochStart(const FitProgress& /*progress*/) {}
  virtual void iterationStart(const FitProgress& /*progress*/, const Feeds& /*batch*/) {}
  virtual void iterationDone(const FitProgress& /*progress*/, const StepResult& /*step*/) {}
  virtual Response epochEnd(const FitProgress& /*progress*/) { return Response::Continue; }
  /// `metrics` has "loss", and those of the evaluations.
  virtual Response validationDone(const FitProgress& /*progress*/, const Metrics& /*metrics*/) {
    return Response::Continue;
  }
  virtual void fitEnd(const FitProgress& /*progress*/) {}
  /// In place of `fitEnd` if an exception ends the call. What this throws is dropped.
  virtual void fitFailed(const FitProgress& /*progress*/) {}
};

using Listeners = std::vector<std::shared_ptr<Listener>>;

/// Throws ValueError if one is null.
void requireListeners(const Listeners& listeners);

}  // namespace tapeless
