#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tapeless/training/listeners/listener.h"

namespace [[gnu::visibility("default")]] tapeless {

struct EarlyStoppingOptions {
  /// One of the validation's. Without validation data, "loss" is that on the training data.
  std::string metric = "loss";
  /// By default, a loss or an error should fall and any other metric rise.
  std::optional<bool> higherIsBetter = {};
  int64_t patience = 3;  ///< It stops after so many results in a row that are no better.
  double minDelta = 0;   ///< By more than this.
  /// When `fit` returns, the variables are those of the best epoch. Updater state is not.
  bool restoreBest = true;
};

/// Stops `fit` once a metric no longer improves. A call of `fit` that resumes one which did not
/// return goes on with its best weights and its patience; any other starts afresh.
///
/// The mean loss of an epoch's steps belongs to no one set of weights. So to restore the best
/// without validation data, it judges the weights that end each epoch, in one more pass over the
/// data. An epoch of one batch needs none: its loss is that of the weights before its step.
class EarlyStoppingListener : public Listener {
 public:
  explicit EarlyStoppingListener(EarlyStoppingOptions options = {});

  /// From 0. None before the first result that is not NaN.
  std::optional<int64_t> bestEpoch() const { return bestEpoch_; }
  double bestValue() const { return bestValue_; }

  bool needsEndLoss() const override { return options_.restoreBest; }
  void fitStart(const FitProgress& progress) override;
  bool hasStopped(const FitProgress& /*progress*/) const override {
    return misses_ >= options_.patience;
  }
  void epochStart(const FitProgress& progress) override;
  Response epochEnd(const FitProgress& progress) override;
  Response validationDone(const FitProgress& progress, const Metrics& metrics) override;
  void fitEnd(const FitProgress& progress) override;

 private:
  bool shouldRise() const;
  std::string stateName() const;
  void recall(const Trainer& trainer);
  Response judge(const FitProgress& progress, double value, bool isOfStart);

  EarlyStoppingOptions options_;
  std::optional<int64_t> bestEpoch_;
  double bestValue_ = 0;
  int64_t misses_ = 0;
};

}  // namespace tapeless
