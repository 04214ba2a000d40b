#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>

#include "tapeless/training/listeners/listener.h"

namespace [[gnu::visibility("default")]] tapeless {

class EventFile;

struct TensorBoardOptions {
  int64_t everySteps = 10;
  Names variables = {};  ///< The mean of each is written too.
};

/// Writes the loss, the learning rate and the validation's metrics for `tensorboard --logdir`.
/// Give each run a folder of its own; a resumed run goes on in the same one.
class TensorBoardListener : public Listener {
 public:
  explicit TensorBoardListener(std::filesystem::path folder, TensorBoardOptions options = {});

  Names requiredVariables() const override { return options_.variables; }
  bool writesOutput() const override { return true; }
  void fitStart(const FitProgress& progress) override;
  void iterationDone(const FitProgress& progress, const StepResult& step) override;
  Response epochEnd(const FitProgress& progress) override;
  Response validationDone(const FitProgress& progress, const Metrics& metrics) override;
  void fitFailed(const FitProgress& progress) override;

 private:
  std::filesystem::path folder_;
  TensorBoardOptions options_;
  std::shared_ptr<EventFile> file_;
  double lastFlush_ = 0;  ///< In seconds.
};

}  // namespace tapeless
