#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "tapeless/training/evaluation/evaluation.h"
#include "tapeless/training/trainer.h"

namespace [[gnu::visibility("default")]] tapeless {

/// Where a call of `fit` stands.
struct FitProgress {
  const Trainer& trainer;
  int64_t epoch = 0;     ///< From 0, over the trainer's whole life.
  int64_t endEpoch = 0;  ///< The first that this call will not run.
  int64_t batch = 0;     ///< The batches of this epoch that are done.
  std::optional<int64_t> batchCount;
  double meanLoss = 0;     ///< Over the applied steps of this epoch; NaN if there are none.
  bool validates = false;  ///< Whether the call has validation data.
  /// In `epochEnd`, if a listener `needsEndLoss` and the epoch had several batches: the loss on the
  /// training data of the weights as they are now, found as a validation's is.
  std::optional<double> endLoss = {};
};

/// Watches `fit`. The calls come in the order below. After a `Stop`, the rest of that epoch's
/// calls are still made. State that a resumed run needs belongs in `Trainer::listenerState`.
class Listener {
 public:
  enum class Response : uint8_t { Continue, Stop };

  virtual ~Listener() = default;

  /// What `iterationDone` should find in `StepResult::values`. It is asked once for each `fit`.
  virtual Names requiredVariables() const { return {}; }

  /// If so, and training is distributed, it is called on rank 0 alone.
  virtual bool writesOutput() const { return false; }

  /// Whether `FitProgress::endLoss` is worth a pass over the data, if there is no validation.
  virtual bool needsEndLoss() const { return false; }

  virtual void fitStart(const FitProgress& /*progress*/) {}
  /// Whether it had stopped the run that is being resumed, so that no epoch is to follow.
  virtual bool hasStopped(const FitProgress& /*progress*/) const { return false; }
  /// Also for the rest of an epoch that is resumed.
  virtual void epochStart(const FitProgress& /*progress*/) {}
  virtual void iterationStart(const FitProgress& /*progress*/, const Feeds& /*batch*/) {}
  virtual void iterationDone(const FitProgress& /*progress*/, const StepResult& /*step*/) {}
  virtual Response epochEnd(const FitProgress& /*progress*/) { return Response::Continue; }
  /// `metrics` has "loss", and those of the evaluations.
  virtual Response validationDone(const FitProgress& /*progress*/, const Metrics& /*metrics*/) {
    return Response::Continue;
  }
  /// Whenever all listeners have heard of a step, or of the end of an epoch and its validation. A
  /// graph that is saved now goes on just as this run does.
  virtual void resumePoint(const FitProgress& /*progress*/) {}
  virtual void fitEnd(const FitProgress& /*progress*/) {}
  /// In place of `fitEnd` if an exception ends the call. What this throws is dropped.
  virtual void fitFailed(const FitProgress& /*progress*/) {}
};

using Listeners = std::vector<std::shared_ptr<Listener>>;

/// Throws ValueError if one is null.
void requireListeners(const Listeners& listeners);

}  // namespace tapeless
