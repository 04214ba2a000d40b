#pragma once

#include <string_view>

#include "tapeless/core/stop_token.h"

namespace [[gnu::visibility("default")]] tapeless {

struct Call;

/// Is told how long each step of a run took.
class StepTimer {
 public:
  virtual ~StepTimer() = default;

  /// Runs `work` as one step, which may time steps of its own. `call` may be null.
  template <class Work>
  void time(std::string_view ops, const Call* call, const Work& work) {
    const double before = accounted_;
    const double start = steadySeconds();
    work();
    const double end = steadySeconds();
    stepDone(ops, call, start, end, end - start - (accounted_ - before));
    accounted_ = before + (steadySeconds() - start);
  }

 private:
  /// The times are those of `steadySeconds`. `own` leaves out the steps inside this one.
  virtual void stepDone(std::string_view ops, const Call* call, double start, double end,
                        double own) = 0;

  double accounted_ = 0;  ///< The seconds of all finished steps, and of reporting them.
};

/// Runs `work`, as a step for `timer` if there is one.
template <class Work>
void timed(StepTimer* timer, std::string_view ops, const Call* call, const Work& work) {
  if (timer == nullptr) {
    work();
  } else {
    timer->time(ops, call, work);
  }
}

}  // namespace tapeless
