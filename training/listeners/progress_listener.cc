#include "tapeless/training/listeners/progress_listener.h"

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <string_view>
#include <utility>

#include <absl/strings/str_format.h>
#include <unistd.h>

#include "tapeless/core/stop_token.h"

namespace tapeless {
namespace {

bool standardErrorIsTerminal() {
  const char* kind = std::getenv("TERM");  // NOLINT(concurrency-mt-unsafe): it is only read.
  return ::isatty(STDERR_FILENO) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

std::string roughDuration(double seconds) {
  if (seconds < 100) return absl::StrFormat("%.0f s", seconds);
  if (seconds < 6000) return absl::StrFormat("%.0f min", seconds / 60);
  return absl::StrFormat("%.3g h", seconds / 3600);
}

}  // namespace

ProgressListener::ProgressListener() : ProgressListener(std::cerr, standardErrorIsTerminal()) {}

void ProgressListener::epochStart(const FitProgress& progress) {
  firstBatch_ = progress.batch;
  epochStart_ = lastReport_ = steadySeconds();
}

void ProgressListener::iterationDone(const FitProgress& progress, const StepResult& /*step*/) {
  if (steadySeconds() - lastReport_ >= (isTerminal_ ? 0.05 : 30)) report(progress, false);
}

Listener::Response ProgressListener::epochEnd(const FitProgress& progress) {
  report(progress, true);
  return Response::Continue;
}

Listener::Response ProgressListener::validationDone(const FitProgress& /*progress*/,
                                                    const Metrics& metrics) {
  std::string line = absl::StrFormat("  validation  loss %#.4g", metricNamed(metrics, "loss"));
  for (const auto& [name, value] : metrics) {
    if (name != "loss") absl::StrAppendFormat(&line, "  %s %#.4g", name, value);
  }
  out_ << line << '\n' << std::flush;
  return Response::Continue;
}

void ProgressListener::fitFailed(const FitProgress& /*progress*/) {
  if (std::exchange(isMidLine_, false)) out_ << '\n';
}

void ProgressListener::report(const FitProgress& progress, bool isDone) {
  lastReport_ = steadySeconds();
  const double seconds = lastReport_ - epochStart_;
  const double rate = static_cast<double>(progress.batch - firstBatch_) / seconds;
  const int64_t batches = std::max(progress.batchCount.value_or(0), progress.batch);
  const std::string last = std::to_string(progress.endEpoch);

  std::string line = absl::StrFormat("epoch %*d/%s", last.size(), progress.epoch + 1, last);
  if (isTerminal_ && progress.batchCount) {
    constexpr int64_t kWidth = 16;
    const auto filled = static_cast<int64_t>(kWidth * static_cast<double>(progress.batch) /
                                             static_cast<double>(batches));
    line += " [" + std::string(filled, '=') + std::string(kWidth - filled, ' ') + "]";
  } else if (!isDone) {
    absl::StrAppendFormat(&line, "  step %d", progress.batch);
  }
  absl::StrAppendFormat(&line, "  loss %#.4g  %.*f steps/s", progress.meanLoss, rate < 100 ? 2 : 0,
                        rate);
  if (isDone) {
    absl::StrAppendFormat(&line, "  %.2f s", seconds);
  } else if (progress.batchCount) {
    const auto epochs = static_cast<double>(progress.endEpoch - progress.epoch);
    const double left = epochs * static_cast<double>(batches) - static_cast<double>(progress.batch);
    line += "  " + roughDuration(left / rate) + " left";
  }
  isMidLine_ = isTerminal_ && !isDone;
  out_ << (isTerminal_ ? "\r" + line + "\x1b[K" : line) << (isMidLine_ ? "" : "\n") << std::flush;
}

}  // namespace tapeless
