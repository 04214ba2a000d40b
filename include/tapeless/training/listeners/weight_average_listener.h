#pragma once

#include "tapeless/serialization/arrays/array_files.h"
#include "tapeless/training/listeners/listener.h"

namespace [[gnu::visibility("default")]] tapeless {

/// Keeps a moving average of the weights: after each update it becomes decay * average +
/// (1 - decay) * weight, and after the first it is the weight. Checkpoints hold it. A later `fit`
/// with the same listener goes on from it.
class WeightAverageListener : public Listener {
 public:
  /// It follows the variables that the trainer's config lists, or else all.
  explicit WeightAverageListener(double decay = 0.999);

  /// A copy, for `SameDiff::setWeights`. Those of the half types are FLOAT.
  NamedArrays averages() const;

  void fitStart(const FitProgress& progress) override;
  void iterationDone(const FitProgress& progress, const StepResult& step) override;

 private:
  std::map<std::string, NDArray>& stateIn(const Trainer& trainer) const;

  double decay_;
  ValueIds followed_;
  NamedArrays averages_;  ///< They share their elements with the trainer's state.
};

}  // namespace tapeless
