#pragma once

#include <chrono>

namespace tapeless::kernels {

/// Finds out whether the workers speed up a run that is repeated. They do not where the cores lie
/// far apart and share much data, and a host may move them so at any time. So now and then a few
/// runs try the other way: with the workers, or with all tasks on the caller. The tasks are the
/// same either way, and so are the results.
class Teamwork {
 public:
  using Clock = std::chrono::steady_clock;

  /// Spans one run, on the thread that makes it.
  class Run {
   public:
    explicit Run(Teamwork& teamwork);
    ~Run();
    Run(const Run&) = delete;
    Run& operator=(const Run&) = delete;

   private:
    Teamwork& teamwork_;
    Clock::time_point start_;
    Clock::time_point outerDeadline_;
    int exceptions_;
  };

  /// Whether the run that is under way on this thread leaves the workers out for now.
  static bool isAloneOnThisThread();

  /// For how long the next run goes without workers. It calls them after all if it takes longer, so
  /// a wrong choice costs little however many cores there are.
  Clock::duration timeAlone() const;
  bool needsTime() const { return runsBeforeTrial_ <= kSamples; }
  /// `time` is read only if it was needed.
  void finishRun(Clock::duration time);

 private:
  static constexpr int kSamples = 4;
  static constexpr int kShortestPause = 32;
  static constexpr int kLongestPause = 512;

  bool isInTrial() const { return runsBeforeTrial_ <= 0; }
  void endTrial();

  bool isAlone_ = false;
  int pause_ = kShortestPause;
  int runsBeforeTrial_ = kShortestPause;  ///< It counts on below 0 through the trial.
  Clock::duration usual_{};               ///< The least of the samples before the trial.
  Clock::duration tried_{};               ///< The least within it.
};

}  // namespace tapeless::kernels
