#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

#include "tapeless/training/listeners/listener.h"

namespace [[gnu::visibility("default")]] tapeless {

/// A number that is 0 turns its part off.
struct CheckpointOptions {
  int64_t everyEpochs = 1;
  int64_t everySteps = 0;
  double everySeconds = 0;
  int64_t keepLast = 3;  ///< Older checkpoints in the folder are removed.
};

/// Saves the graph as "checkpoint-000001.tlg" and so on, counting on from those in the folder. A
/// graph that is loaded from one goes on, in `fit`, with the very next batch and with its
/// listeners' state. The best weights of an `EarlyStoppingListener` also go to "best.tlg".
class CheckpointListener : public Listener {
 public:
  explicit CheckpointListener(std::filesystem::path folder, const CheckpointOptions& options = {});

  /// The newest checkpoint in `folder`; none if there is none, or no such folder.
  static std::optional<std::filesystem::path> lastCheckpoint(const std::filesystem::path& folder);

  bool writesOutput() const override { return true; }
  /// Makes the folder if it is missing. Throws FileError if it cannot be written to.
  void fitStart(const FitProgress& progress) override;
  void iterationDone(const FitProgress& progress, const StepResult& step) override;
  Response epochEnd(const FitProgress& progress) override;
  void resumePoint(const FitProgress& progress) override;
  void fitEnd(const FitProgress& progress) override { saveBest(progress.trainer); }
  void fitFailed(const FitProgress& progress) override { resumePoint(progress); }

 private:
  void saveBest(const Trainer& trainer);

  std::filesystem::path folder_;
  CheckpointOptions options_;
  double lastSave_ = 0;  ///< In seconds.
  bool isDue_ = false;
  std::optional<int64_t> savedBestEpoch_;
};

}  // namespace tapeless
