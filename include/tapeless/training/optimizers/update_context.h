#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "tapeless/ops/sd_variable.h"
#include "tapeless/training/optimizers/schedules.h"

namespace [[gnu::visibility("default")]] tapeless {

/// When a step is taken.
struct StepTime {
  int64_t iteration;
  int64_t epoch;
  double step;  ///< Of one variable, from 1. It stands still while that is frozen.
  double rate;  ///< The learning rate, which can be changed between any two steps.

  double operator()(const Schedule& schedule) const { return schedule.valueAt(iteration, epoch); }
};

using Formula = std::function<double(const StepTime& at)>;

/// What an updater builds one variable's step from, with ordinary ops.
class UpdateContext {
 public:
  virtual ~UpdateContext() = default;

  /// What the updater remembers of this variable under `name`: zeros at first.
  virtual SDVariable state(std::string_view name) = 0;
  /// Gives that state's next value, and returns it. Denormals become 0, as they would be slow.
  virtual SDVariable setState(std::string_view name, const SDVariable& value) = 0;
  /// A scalar that `formula` gives on each step. Those of one name are one, and the fields of
  /// `TrainingConfig` have taken theirs.
  virtual SDVariable coefficient(std::string_view name, Formula formula) = 0;
  /// The same, but a constant if `source`, which is all that it depends on, is fixed.
  virtual SDVariable derived(std::string_view name, const Schedule& source, Formula formula) = 0;

  /// factor * x * x, for a scalar `factor`. It overflows only if the result does.
  virtual SDVariable scaledSquare(const SDVariable& factor, const SDVariable& x) = 0;

  /// The learning rate. An updater takes it from here or from `StepTime`, never from its own field.
  SDVariable rate() {
    return coefficient("learningRate", [](const StepTime& at) { return at.rate; });
  }
  /// The value of `schedule` on each step.
  SDVariable number(std::string_view name, const Schedule& schedule) {
    return derived(name, schedule, [schedule](const StepTime& at) { return at(schedule); });
  }
};

}  // namespace tapeless
