#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tapeless/training/listeners/listener.h"

namespace tapeless {

struct EarlyStoppingOptions {
  /// One of the validation's. Without validation data, "loss" is the epoch's training loss.
  std::string metric = "loss";
  /// By default, a loss or an error should fall and any other metric rise.
  std::optional<bool> higherIsBetter = {};
  int64_t patience = 3;  ///< It stops after so many results in a row that are no better.
  double minDelta = 0;   ///< By more than this.
  /// When `fit` returns, the variables are those of the best epoch. Updater state is not.
  bool restoreBest = true;
};

/// Stops `fit` once a metric no longer improves. It starts afresh with each call of `fit`, and
/// so after resuming from a checkpoint too.
class EarlyStoppingListener : public Listener {
 public:
  explicit EarlyStoppingListener(EarlyStoppingOptions options = {});

  /// From 0. None before the first result that is not NaN.
  std::optional<int64_t> bestEpoch() const { return bestEpoch_; }
  double bestValue() const { return bestValue_; }

  void fitStart(const FitProgress& progress) override;
  Response epochEnd(const FitProgress& progress) override;
  Response validationDone(const FitProgress& progress, const Metrics& metrics) override;
  void fitEnd(const FitProgress& progress) override;

 private:
  Response judge(const FitProgress& progress, double value);

  EarlyStoppingOptions options_;
  std::optional<int64_t> bestEpoch_;
  double bestValue_ = 0;
  int64_t misses_ = 0;
  std::vector<std::pair<ValueId, NDArray>> bestWeights_;
};

}  // namespace tapeless
