#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace [[gnu::visibility("default")]] tapeless {

/// What a schedule counts, from 0: a trainer's applied steps, or the epochs that it has finished.
enum class ScheduleType : uint8_t { ITERATION, EPOCH };

/// A rate or coefficient that may change as training goes on. A plain number converts to one that
/// never does. The types below make the others, and throw ValueError for a bad argument.
class Schedule {
 public:
  Schedule(double value = 0) : numbers_{value} {}

  double valueAt(int64_t iteration, int64_t epoch) const {
    return isFixed() ? numbers_[0] : compute(iteration, epoch);
  }
  bool isFixed() const { return kind_ == Kind::Fixed && ramps_.empty() && !numbers_.empty(); }
  bool isZero() const { return isFixed() && numbers_[0] == 0; }

  /// Such as "cosine iteration 0.1 1000 0 ramp 50". Every number survives exactly.
  friend std::string toString(const Schedule& schedule);
  /// Undoes `toString`. Throws ValueError for any other text.
  static Schedule parse(std::string_view text);

 protected:
  enum class Kind : uint8_t {
    Fixed,
    Exponential,
    Inverse,
    Poly,
    Sigmoid,
    Step,
    Map,
    Cycle,
    Cosine
  };

  Schedule(Kind kind, ScheduleType type, std::vector<double> numbers);
  void addRamp(double iterations);

 private:
  void requireValid() const;
  double compute(int64_t iteration, int64_t epoch) const;
  double formulaAt(double i) const;

  Kind kind_ = Kind::Fixed;
  ScheduleType type_ = ScheduleType::ITERATION;
  std::vector<double> numbers_;  ///< The constructor's, in order.
  std::vector<double> ramps_;
};

struct FixedSchedule : Schedule {
  explicit FixedSchedule(double value) : Schedule(value) {}
};

/// value * gamma^i.
struct ExponentialSchedule : Schedule {
  ExponentialSchedule(ScheduleType type, double value, double gamma);
};

/// value / (1 + gamma * i)^power.
struct InverseSchedule : Schedule {
  InverseSchedule(ScheduleType type, double value, double gamma, double power);
};

/// value * (1 - i / length)^power, and 0 from `length` on.
struct PolySchedule : Schedule {
  PolySchedule(ScheduleType type, double value, double power, int64_t length);
};

/// value / (1 + exp(-gamma * (i - middle))). It falls if gamma is negative.
struct SigmoidSchedule : Schedule {
  SigmoidSchedule(ScheduleType type, double value, double gamma, int64_t middle);
};

/// value * decay^floor(i / step).
struct StepSchedule : Schedule {
  StepSchedule(ScheduleType type, double value, double decay, int64_t step);
};

/// The value of the last key that is at most i. The first key must be 0.
struct MapSchedule : Schedule {
  MapSchedule(ScheduleType type, const std::map<int64_t, double>& values);
};

/// A linear warm-up: `base` times (iteration + 1) / iterations, until that reaches 1.
struct RampSchedule : Schedule {
  RampSchedule(const Schedule& base, int64_t iterations);
};

/// One cycle, repeated: a straight rise from `low` to `high`, a fall that takes as long, and then
/// `annealing` steps of which each multiplies by `decay`.
struct CycleSchedule : Schedule {
  CycleSchedule(ScheduleType type, double low, double high, int64_t length, int64_t annealing,
                double decay);
  /// From a tenth of `high`, and annealing by 0.1 for a tenth of the cycle.
  CycleSchedule(ScheduleType type, double high, int64_t length);
};

/// Half a cosine wave from `value` to `last`, which it keeps from `length` on.
struct CosineSchedule : Schedule {
  CosineSchedule(ScheduleType type, double value, int64_t length, double last = 0);
};

}  // namespace tapeless
