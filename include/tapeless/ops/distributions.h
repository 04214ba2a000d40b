#pragma once

#include <concepts>
#include <initializer_list>
#include <utility>
#include <vector>

#include "tapeless/ops/sizes.h"

/// Probability distributions. Each is a small value that holds its parameters, and builds nothing
/// until it is asked.
namespace [[gnu::visibility("default")]] tapeless {
namespace dist {

/// A floating variable, or a number, which takes the dtype of the variables beside it.
struct Parameter {
  Parameter(SDVariable given) : variable(std::move(given)) {}
  template <std::convertible_to<Num> T>
  Parameter(T given) : number(Num(given).as<double>()), isNumber(true) {}

  SDVariable variable;
  double number = 0;
  bool isNumber = false;
};

/// The formulas of one kind of distribution.
struct Family;

/// What all distributions can do. Their parameters broadcast to a *batch* of distributions.
/// `logProb` and `entropy` are NaN where a parameter is outside its range, and `sample` throws
/// ValueError. The last two need at least one parameter that is a variable.
class Distribution {
 public:
  /// The logarithm of the density or the probability at `x`, which broadcasts with the batch. It is
  /// -inf outside the support. Counts and classes may be given in any integer dtype.
  SDVariable logProb(const SDVariable& x, SourceLine line = TAPELESS_HERE) const;
  /// Draws `shape` times from each distribution of the batch, whose axes come after `shape`. Draws
  /// of a continuous distribution can be differentiated by its parameters.
  SDVariable sample(const Sizes& shape = {}, SourceLine line = TAPELESS_HERE) const;
  /// In nats, for each distribution of the batch.
  SDVariable entropy(SourceLine line = TAPELESS_HERE) const;

 protected:
  Distribution(const Family& family, std::initializer_list<Parameter> parameters);

 private:
  const Family* family_;
  std::vector<Parameter> parameters_;
};

struct Normal : Distribution {
  Normal(const Parameter& mean, const Parameter& stddev);
};

/// Over vectors [..., d], with `covariance` [..., d, d]. One that is not positive definite throws
/// ValueError.
struct MultivariateNormal : Distribution {
  MultivariateNormal(const SDVariable& mean, const SDVariable& covariance);
  /// With the covariance L L', for the lower triangle L of `factor`.
  static MultivariateNormal fromCholesky(const SDVariable& mean, const SDVariable& factor);

 private:
  MultivariateNormal(const Family& family, const SDVariable& mean, const SDVariable& matrix);
};

struct StudentT : Distribution {
  explicit StudentT(const Parameter& degreesOfFreedom, const Parameter& location = 0,
                    const Parameter& scale = 1);
};

/// Its mean is shape / rate.
struct Gamma : Distribution {
  Gamma(const Parameter& shape, const Parameter& rate);
};

/// Its mean is a / (a + b).
struct Beta : Distribution {
  Beta(const Parameter& a, const Parameter& b);
};

/// Over vectors [..., k] of shares, whose sum may miss 1 by 1e-4 or by their dtype's rounding.
struct Dirichlet : Distribution {
  explicit Dirichlet(const SDVariable& concentrations);
};

/// Its draws have the dtype of `rate`.
struct Poisson : Distribution {
  explicit Poisson(const Parameter& rate);
};

/// Over 0 and 1, which may be given as BOOL. Its draws have the dtype of its parameter.
struct Bernoulli : Distribution {
  explicit Bernoulli(const Parameter& probability);
  /// With the probability sigmoid(logit), which stays accurate near 0 and 1.
  static Bernoulli fromLogits(const Parameter& logit);

 private:
  Bernoulli(const Family& family, const Parameter& parameter);
};

/// Over the INT64 classes 0 to k - 1, in proportion to `probabilities` [..., k].
struct Categorical : Distribution {
  explicit Categorical(const SDVariable& probabilities);
  /// With the probabilities softmax(logits).
  static Categorical fromLogits(const SDVariable& logits);

 private:
  Categorical(const Family& family, const SDVariable& parameter);
};

}  // namespace dist
}  // namespace tapeless
