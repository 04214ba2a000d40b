#include "tapeless/training/listeners/profiling_listener.h"

#include <utility>

#include "tapeless/serialization/atomic_file.h"

namespace tapeless {

ProfilingListener::ProfilingListener(std::filesystem::path trace, const ProfilingOptions& options)
    : trace_(std::move(trace)), options_(options) {
  if (options.warmUp < 0 || options.steps < 1) {
    throw ValueError("ProfilingListener: it cannot profile ", options.steps, " steps after ",
                     options.warmUp);
  }
}

void ProfilingListener::fitStart(const FitProgress& /*progress*/) {
  if (!trace_.empty()) requireWritable(trace_);
  *profile_ = Profile();
  started_ = 0;
  isFinished_ = false;
}

void ProfilingListener::iterationStart(const FitProgress& progress, const Feeds& /*batch*/) {
  if (started_++ == options_.warmUp) progress.trainer.setProfile(profile_);
}

void ProfilingListener::iterationDone(const FitProgress& progress, const StepResult& /*step*/) {
  if (started_ - options_.warmUp == options_.steps) finish(progress.trainer);
}

void ProfilingListener::finish(const Trainer& trainer) {
  if (std::exchange(isFinished_, true)) return;
  trainer.setProfile(nullptr);
  if (!trace_.empty()) profile_->writeChromeTrace(trace_);
}

}  // namespace tapeless
