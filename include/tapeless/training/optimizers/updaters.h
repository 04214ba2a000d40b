#pragma once

#include <cstdint>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "tapeless/training/optimizers/schedules.h"

/// The rules that turn a gradient g into the step that is subtracted from a variable. Each number
/// may be a `Schedule`. State starts at 0, and the formulas are PyTorch's wherever it has one.
namespace [[gnu::visibility("default")]] tapeless {

class SDVariable;
class UpdateContext;

/// One number of a training config, for checking and storing.
struct Setting {
  enum class Range : uint8_t { NotNegative, Positive, BelowOne };

  std::string_view name;
  Schedule* value;
  Range range = Range::NotNegative;
};

/// rate * g. With momentum, rate * v, where v = momentum * v + g.
struct Sgd {
  static constexpr std::string_view kName = "sgd";
  explicit Sgd(Schedule rate = 1e-3, Schedule decay = 0)
      : learningRate(std::move(rate)), momentum(std::move(decay)) {}

  Schedule learningRate;
  Schedule momentum;

  std::vector<Setting> settings();
  SDVariable step(const SDVariable& gradient, UpdateContext& c) const;
};

/// rate * (g + momentum * v), where v = momentum * v + g.
struct Nesterovs {
  static constexpr std::string_view kName = "nesterovs";
  explicit Nesterovs(Schedule rate = 0.1, Schedule decay = 0.9)
      : learningRate(std::move(rate)), momentum(std::move(decay)) {}

  Schedule learningRate;
  Schedule momentum;

  std::vector<Setting> settings();
  SDVariable step(const SDVariable& gradient, UpdateContext& c) const;
};

/// rate * g / (sqrt(s) + epsilon), where s is the sum of all g * g so far.
struct AdaGrad {
  static constexpr std::string_view kName = "adagrad";
  explicit AdaGrad(Schedule rate = 0.1, Schedule eps = 1e-6)
      : learningRate(std::move(rate)), epsilon(std::move(eps)) {}

  Schedule learningRate;
  Schedule epsilon;

  std::vector<Setting> settings();
  SDVariable step(const SDVariable& gradient, UpdateContext& c) const;
};

/// rate * g / (sqrt(s) + epsilon), where s is a moving average of g * g.
struct RmsProp {
  static constexpr std::string_view kName = "rmsprop";
  explicit RmsProp(Schedule rate = 0.1, Schedule decay = 0.95, Schedule eps = 1e-8)
      : learningRate(std::move(rate)), rmsDecay(std::move(decay)), epsilon(std::move(eps)) {}

  Schedule learningRate;
  Schedule rmsDecay;
  Schedule epsilon;

  std::vector<Setting> settings();
  SDVariable step(const SDVariable& gradient, UpdateContext& c) const;
};

/// rate * d, where d = g * sqrt(u + epsilon) / sqrt(s + epsilon), and u and s are moving averages
/// of d * d and g * g.
struct AdaDelta {
  static constexpr std::string_view kName = "adadelta";
  explicit AdaDelta(Schedule decay = 0.95, Schedule eps = 1e-6, Schedule rate = 1)
      : rho(std::move(decay)), epsilon(std::move(eps)), learningRate(std::move(rate)) {}

  Schedule rho;
  Schedule epsilon;
  Schedule learningRate;

  std::vector<Setting> settings();
  SDVariable step(const SDVariable& gradient, UpdateContext& c) const;
};

/// The gradient as it is, which is `Sgd(1)`. To freeze a variable, see `TrainingConfig::variables`.
struct NoOp {
  static constexpr std::string_view kName = "noop";

  static std::vector<Setting> settings() { return {}; }
  static SDVariable step(const SDVariable& gradient, UpdateContext& c);
};

/// What Adam and its relatives share: m is a moving average of g by `beta1`, and v one of g * g by
/// `beta2`. Both are corrected for starting at 0.
struct MomentUpdater {
  explicit MomentUpdater(Schedule rate = 1e-3, Schedule meanDecay = 0.9,
                         Schedule squareDecay = 0.999, Schedule eps = 1e-8)
      : learningRate(std::move(rate)),
        beta1(std::move(meanDecay)),
        beta2(std::move(squareDecay)),
        epsilon(std::move(eps)) {}

  Schedule learningRate;
  Schedule beta1;
  Schedule beta2;
  Schedule epsilon;

  std::vector<Setting> settings();
};

/// rate * m / (sqrt(v) + epsilon). With `TrainingConfig::weightDecay` it is AdamW.
struct Adam : MomentUpdater {
  static constexpr std::string_view kName = "adam";
  using MomentUpdater::MomentUpdater;
  SDVariable step(const SDVariable& gradient, UpdateContext& c) const;
};

/// Adam for embedding tables, as PyTorch's `SparseAdam`: a row that a step does not read keeps its
/// values and its moments, and is not regularised. So the step costs only the rows that it reads.
/// Those are the rows that `gather` picks. If the variable is read in any other way, in a loop or a
/// branch, or by several ranks, they are the rows whose gradient is not all 0.
struct LazyAdam : MomentUpdater {
  static constexpr std::string_view kName = "lazyadam";
  using MomentUpdater::MomentUpdater;
  SDVariable step(const SDVariable& gradient, UpdateContext& c) const;
};

/// rate * m / u, where u = max(beta2 * u, |g| + epsilon).
struct AdaMax : MomentUpdater {
  static constexpr std::string_view kName = "adamax";
  using MomentUpdater::MomentUpdater;
  SDVariable step(const SDVariable& gradient, UpdateContext& c) const;
};

/// Adam with Nesterov momentum, which is beta1 * (1 - 0.96^(t / 250) / 2) at step t.
struct Nadam : MomentUpdater {
  static constexpr std::string_view kName = "nadam";
  using MomentUpdater::MomentUpdater;
  SDVariable step(const SDVariable& gradient, UpdateContext& c) const;
};

/// Adam with the largest v so far.
struct AMSGrad : MomentUpdater {
  static constexpr std::string_view kName = "amsgrad";
  using MomentUpdater::MomentUpdater;
  SDVariable step(const SDVariable& gradient, UpdateContext& c) const;
};

/// Adam with v following (g - m)^2, and growing by epsilon at each step.
struct AdaBelief : MomentUpdater {
  static constexpr std::string_view kName = "adabelief";
  explicit AdaBelief(Schedule rate = 1e-3, Schedule meanDecay = 0.9, Schedule squareDecay = 0.999,
                     Schedule eps = 1e-14)
      : MomentUpdater(std::move(rate), std::move(meanDecay), std::move(squareDecay),
                      std::move(eps)) {}
  SDVariable step(const SDVariable& gradient, UpdateContext& c) const;
};

/// docs/training.md says how to add one.
using Updater = std::variant<Sgd, Nesterovs, AdaGrad, RmsProp, AdaDelta, NoOp, Adam, AdaMax, Nadam,
                             AMSGrad, AdaBelief, LazyAdam>;

std::string_view nameOf(const Updater& updater);
/// The updater of that name, with its defaults. Throws ValueError if there is none.
Updater updaterNamed(std::string_view name);

}  // namespace tapeless
