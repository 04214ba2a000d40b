#pragma once

#include <optional>
#include <string>

#include "tapeless/training/listeners/listener.h"

namespace [[gnu::visibility("default")]] tapeless {

struct PlateauOptions {
  /// One of the validation's. Without validation data, "loss" is the mean of an epoch's steps.
  std::string metric = "loss";
  /// By default, a loss or an error should fall and any other metric rise.
  std::optional<bool> higherIsBetter = {};
  int64_t patience = 3;  ///< It acts after so many results in a row that are no better.
  double minDelta = 0;   ///< By more than this.
  double factor = 0.1;   ///< What the rates are multiplied by.
  double minRate = 0;    ///< It takes `Trainer::learningRate` no lower than this.
};

/// Lowers the learning rates, those of groups too, whenever a metric has stopped improving. A call
/// of `fit` that resumes one which did not return goes on with its best result and its patience.
class PlateauListener : public Listener {
 public:
  explicit PlateauListener(PlateauOptions options = {});

  void fitStart(const FitProgress& progress) override;
  Response epochEnd(const FitProgress& progress) override;
  Response validationDone(const FitProgress& progress, const Metrics& metrics) override;

 private:
  bool shouldRise() const;
  std::map<std::string, NDArray>& stateIn(const Trainer& trainer) const;
  void judge(const Trainer& trainer, double value) const;

  PlateauOptions options_;
};

}  // namespace tapeless
