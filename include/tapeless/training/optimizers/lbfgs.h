#pragma once

#include <cstdint>
#include <functional>
#include <vector>

namespace [[gnu::visibility("default")]] tapeless {

/// Limited-memory BFGS with a strong Wolfe line search, for smooth losses on fixed data.
struct Lbfgs {
  int64_t history = 20;  ///< The steps that the estimate of curvature is made from.
  int64_t maxIterations = 500;
  /// It has converged once no element of the gradient is larger.
  double tolerance = 1e-7;
};

struct MinimizeResult {
  enum class Reason : uint8_t {
    Converged,
    MaxIterations,
    NoProgress,  ///< No step lowers the loss: it is at the limit of its precision, or not smooth.
  };

  double loss = 0;
  Reason reason = Reason::Converged;
  int64_t iterations = 0;
  int64_t evaluations = 0;
};

/// Gives the loss at `x`, and writes its gradient.
using Objective =
    std::function<double(const std::vector<double>& x, std::vector<double>& gradient)>;

/// Moves `x` downhill. A point where the objective is not finite counts as too far; if `x` itself
/// is one, it throws NonFiniteError. If the objective throws, `x` is the last point reached.
MinimizeResult minimizeWithLbfgs(const Objective& objective, std::vector<double>& x,
                                 const Lbfgs& options);

}  // namespace tapeless
