#pragma once

#include <atomic>
#include <limits>
#include <memory>

namespace [[gnu::visibility("default")]] tapeless {

/// Stops runs from outside: they throw CancelledError at their next step or loop iteration, and
/// leave the graph usable. Copies share one state, and any thread or signal handler may `cancel`.
class StopToken {
 public:
  /// Stops only when cancelled.
  StopToken() = default;
  /// There is no moving, so that one which was moved from still works.
  StopToken(const StopToken&) = default;
  StopToken& operator=(const StopToken&) = default;
  ~StopToken() = default;

  /// Stops after a `std::chrono` duration at the latest. (That header is slow to include.)
  template <class Duration, class Period = typename Duration::period>
  static StopToken after(Duration timeout) {
    return afterSeconds(static_cast<double>(timeout.count()) * Period::num / Period::den);
  }
  /// Stops at a `std::chrono` time point at the latest.
  template <class TimePoint>
  static StopToken at(TimePoint deadline) {
    return after(deadline - TimePoint::clock::now());
  }

  void cancel() const { cancelled_->store(true); }
  /// Throws CancelledError if the run should stop.
  void check() const;

 private:
  static StopToken afterSeconds(double timeout);

  std::shared_ptr<std::atomic<bool>> cancelled_ = std::make_shared<std::atomic<bool>>(false);
  double deadline_ = std::numeric_limits<double>::infinity();
};

/// Seconds on a clock that never goes back.
double steadySeconds();

}  // namespace tapeless
