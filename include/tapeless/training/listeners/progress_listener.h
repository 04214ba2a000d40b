#pragma once

#include <iosfwd>

#include "tapeless/training/listeners/listener.h"

namespace [[gnu::visibility("default")]] tapeless {

/// Reports each epoch's loss and speed: on a terminal with a bar that is redrawn as the epoch goes,
/// and anywhere else in plain lines.
class ProgressListener : public Listener {
 public:
  /// Writes to standard error.
  ProgressListener();
  ProgressListener(std::ostream& out, bool isTerminal) : out_(out), isTerminal_(isTerminal) {}

  bool writesOutput() const override { return true; }
  void epochStart(const FitProgress& progress) override;
  void iterationDone(const FitProgress& progress, const StepResult& step) override;
  Response epochEnd(const FitProgress& progress) override;
  Response validationDone(const FitProgress& progress, const Metrics& metrics) override;
  void fitFailed(const FitProgress& progress) override;

 private:
  void report(const FitProgress& progress, bool isDone);

  std::ostream& out_;
  bool isTerminal_;
  bool isMidLine_ = false;
  int64_t firstBatch_ = 0;  ///< Above 0 in an epoch that was resumed.
  double epochStart_ = 0;   ///< In seconds.
  double lastReport_ = 0;
};

}  // namespace tapeless
