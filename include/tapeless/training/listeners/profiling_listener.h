#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>

#include "tapeless/training/listeners/listener.h"
#include "tapeless/training/profile.h"

namespace [[gnu::visibility("default")]] tapeless {

struct ProfilingOptions {
  int64_t warmUp = 2;  ///< The steps at the start of `fit` that are left out.
  int64_t steps = 20;
};

/// Profiles some steps of each `fit`.
class ProfilingListener : public Listener {
 public:
  /// Writes a Chrome trace to `trace` as soon as they are done, unless that is empty.
  explicit ProfilingListener(std::filesystem::path trace = {},
                             const ProfilingOptions& options = {});
  /// There is no moving, so that one which was moved from still has a profile.
  ProfilingListener(const ProfilingListener&) = default;
  ProfilingListener& operator=(const ProfilingListener&) = default;
  ~ProfilingListener() override = default;

  const Profile& profile() const { return *profile_; }

  bool writesOutput() const override { return true; }
  void fitStart(const FitProgress& progress) override;
  void iterationStart(const FitProgress& progress, const Feeds& batch) override;
  void iterationDone(const FitProgress& progress, const StepResult& step) override;
  void fitEnd(const FitProgress& progress) override { finish(progress.trainer); }
  void fitFailed(const FitProgress& progress) override { finish(progress.trainer); }

 private:
  void finish(const Trainer& trainer);

  std::filesystem::path trace_;
  ProfilingOptions options_;
  std::shared_ptr<Profile> profile_ = std::make_shared<Profile>();
  int64_t started_ = 0;
  bool isFinished_ = true;
};

}  // namespace tapeless
