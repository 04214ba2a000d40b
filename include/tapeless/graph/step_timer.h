#pragma once

#include <string_view>

namespace [[gnu::visibility("default")]] tapeless {

struct Call;

/// Is told how long each step of a run took.
class StepTimer {
 public:
  virtual ~StepTimer() = default;

  /// The times are those of `steadySeconds`. `call` may be null.
  virtual void stepDone(std::string_view ops, const Call* call, double start, double end) = 0;
};

}  // namespace tapeless
