// After Nocedal and Wright, Numerical Optimization: the two-loop recursion, and the line search
// that first brackets a step and then narrows in on it.

#include "tapeless/training/optimizers/lbfgs.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <limits>
#include <numeric>
#include <optional>

#include "tapeless/core/errors.h"

namespace tapeless {
namespace {

using Vector = std::vector<double>;

double dot(const Vector& a, const Vector& b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
}

void addScaled(Vector& target, double scale, const Vector& source) {
  for (size_t i = 0; i < target.size(); ++i) target[i] += scale * source[i];
}

/// The 2-norm, whose squares neither overflow nor underflow.
double lengthOf(Vector v) {
  double peak = 0;
  for (const double element : v) peak = std::max(peak, std::abs(element));
  if (peak == 0) return 0;
  for (double& element : v) element /= peak;
  return peak * std::sqrt(dot(v, v));
}

void shortenToUnit(Vector& v) {
  const double length = std::max(lengthOf(v), 1.0);
  for (double& element : v) element /= length;
}

/// The objective at some distance along a direction.
struct Probe {
  double step = 0;
  double loss = 0;  ///< Infinite if it, or the gradient, is not finite.
  double slope = 0;
  Vector x;
  Vector gradient;
};

class Curvature {
 public:
  explicit Curvature(size_t capacity) : capacity_(capacity) {}

  bool empty() const { return pairs_.empty(); }
  void clear() { pairs_.clear(); }

  void add(const Probe& from, const Probe& to) {
    Pair pair{to.x, to.gradient};
    addScaled(pair.step, -1, from.x);
    addScaled(pair.change, -1, from.gradient);
    pair.product = dot(pair.step, pair.change);
    if (!(pair.product > 0)) return;  // The estimate must stay positive definite.
    pairs_.push_back(std::move(pair));
    if (pairs_.size() > capacity_) pairs_.pop_front();
  }

  Vector downhill(const Vector& gradient) const {
    Vector direction(gradient.size());
    addScaled(direction, -1, gradient);
    if (pairs_.empty()) return direction;
    Vector weights(pairs_.size());
    for (size_t i = pairs_.size(); i-- > 0;) {
      weights[i] = dot(pairs_[i].step, direction) / pairs_[i].product;
      addScaled(direction, -weights[i], pairs_[i].change);
    }
    const double change = lengthOf(pairs_.back().change);
    const double scale = pairs_.back().product / change / change;
    for (double& element : direction) element *= scale;
    for (size_t i = 0; i < pairs_.size(); ++i) {
      addScaled(direction, weights[i] - dot(pairs_[i].change, direction) / pairs_[i].product,
                pairs_[i].step);
    }
    return direction;
  }

 private:
  struct Pair {
    Vector step;
    Vector change;
    double product = 0;
  };

  size_t capacity_;
  std::deque<Pair> pairs_;
};

/// The minimum of the cubic through two probes, kept away from both; else the middle.
double stepBetween(const Probe& a, const Probe& b) {
  const double width = b.step - a.step;
  const double d1 = a.slope + b.slope - 3 * (b.loss - a.loss) / width;
  const double d2 = std::copysign(std::sqrt(d1 * d1 - a.slope * b.slope), width);
  const double share = 1 - (b.slope + d2 - d1) / (b.slope - a.slope + 2 * d2);
  return a.step + width * (std::isfinite(share) ? std::clamp(share, 0.1, 0.9) : 0.5);
}

/// A point that meets the strong Wolfe conditions, or failing that the lowest found that lowers
/// the loss enough.
std::optional<Probe> searchLine(const Probe& start, double step,
                                const std::function<Probe(double)>& probeAt) {
  constexpr double kDecrease = 1e-4;
  constexpr double kFlatness = 0.9;
  constexpr int kMostProbes = 60;
  Probe low = start;
  std::optional<Probe> high;
  for (int count = 0; count < kMostProbes && step != low.step; ++count) {
    Probe probe = probeAt(step);
    if (probe.loss > start.loss + kDecrease * step * start.slope || probe.loss >= low.loss) {
      high = std::move(probe);
    } else if (std::abs(probe.slope) <= -kFlatness * start.slope) {
      return probe;
    } else {
      if (probe.slope * (high ? high->step - low.step : 1) >= 0) high = low;
      low = std::move(probe);
    }
    step = high ? stepBetween(low, *high) : 4 * step;
  }
  return low.step == 0 ? std::nullopt : std::optional(std::move(low));
}

}  // namespace

MinimizeResult minimizeWithLbfgs(const Objective& objective, Vector& x, const Lbfgs& options) {
  if (options.history < 1 || options.maxIterations < 0 || !(options.tolerance >= 0)) {
    throw ValueError("Lbfgs needs a history of 1 or more, and limits that are not negative");
  }
  MinimizeResult result;
  const auto probeAt = [&](const Vector& origin, const Vector& direction, double step) {
    Probe probe{.step = step, .x = origin, .gradient = Vector(origin.size())};
    addScaled(probe.x, step, direction);
    ++result.evaluations;
    probe.loss = objective(probe.x, probe.gradient);
    probe.slope = dot(probe.gradient, direction);
    if (!std::isfinite(probe.loss + probe.slope)) {
      probe.loss = std::numeric_limits<double>::infinity();
    }
    return probe;
  };
  Probe current = probeAt(x, Vector(x.size()), 0);
  if (std::isinf(current.loss)) {
    throw NonFiniteError("the loss or its gradient is not finite at the start");
  }

  Curvature curvature(options.history);
  const auto isSmall = [&](double element) { return std::abs(element) <= options.tolerance; };
  while (!std::ranges::all_of(current.gradient, isSmall)) {
    if (result.iterations == options.maxIterations) {
      result.reason = MinimizeResult::Reason::MaxIterations;
      break;
    }
    Vector direction = curvature.downhill(current.gradient);
    if (curvature.empty()) shortenToUnit(direction);
    current.step = 0;
    current.slope = dot(current.gradient, direction);
    std::optional<Probe> next;
    if (current.slope < 0) {
      next =
          searchLine(current, 1, [&](double step) { return probeAt(current.x, direction, step); });
    }
    if (next) {
      curvature.add(current, *next);
      current = *std::move(next);
      x = current.x;
      ++result.iterations;
    } else if (curvature.empty()) {
      result.reason = MinimizeResult::Reason::NoProgress;
      break;
    } else {
      curvature.clear();
    }
  }
  result.loss = current.loss;
  return result;
}

}  // namespace tapeless
