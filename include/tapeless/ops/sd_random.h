#pragma once

#include "tapeless/ops/builder.h"
#include "tapeless/ops/sizes.h"

namespace [[gnu::visibility("default")]] tapeless {

/// What narrows a draw from logits, in the order in which it applies.
struct SamplingOptions {
  double temperature = 1;  ///< Divides the logits. 0 takes the largest.
  int64_t topK = 0;        ///< Keeps so many of the likeliest classes; 0 keeps all.
  double topP = 1;  ///< Keeps the fewest of the likeliest whose probabilities add up to this.
};

/// The builders of `sd.random()`. Each draws anew on every run, and in every iteration of a loop,
/// and repeats under the same seed. Gradients flow only through `gamma` and `beta`. Every number is
/// finite: one that would round out of its distribution's range is the nearest inside it.
class SDRandom : public Builders {
 public:
  using Builders::Builders;

  // Continuous

  /// Uniform on [min, max), in a floating dtype that holds both. From a `min` of 0 it never gives
  /// 0 itself, so its logarithm is finite.
  TAPELESS_BUILDER(uniform, (double min, double max, DataType dtype, const Sizes& shape),
                   (min, max, dtype, shape))
  /// Normal, in a floating dtype.
  TAPELESS_BUILDER(normal, (double mean, double stddev, DataType dtype, const Sizes& shape),
                   (mean, stddev, dtype, shape))
  /// The exponential of a normal number with this mean and deviation. It is above 0.
  TAPELESS_BUILDER(logNormal, (double mean, double stddev, DataType dtype, const Sizes& shape),
                   (mean, stddev, dtype, shape))
  /// Normal, but drawn again until it lies within two deviations of the mean.
  TAPELESS_BUILDER(normalTruncated,
                   (double mean, double stddev, DataType dtype, const Sizes& shape),
                   (mean, stddev, dtype, shape))
  /// Exponential, with mean 1 / lambda. It is above 0.
  TAPELESS_BUILDER(exponential, (double lambda, DataType dtype, const Sizes& shape),
                   (lambda, dtype, shape))
  /// Gamma, with mean concentration / rate. It is above 0. Variables broadcast, and give one number
  /// for each element, which can be differentiated by them. One that is not above 0 throws
  /// ValueError, and NaN gives NaN.
  TAPELESS_BUILDER(gamma, (const SDVariable& concentration, const SDVariable& rate),
                   (concentration, rate))
  TAPELESS_BUILDER(gamma, (double concentration, double rate, DataType dtype, const Sizes& shape),
                   (concentration, rate, dtype, shape))
  /// Beta, with mean a / (a + b), between 0 and 1. The parameters are as for `gamma`.
  TAPELESS_BUILDER(beta, (const SDVariable& a, const SDVariable& b), (a, b))
  TAPELESS_BUILDER(beta, (double a, double b, DataType dtype, const Sizes& shape),
                   (a, b, dtype, shape))

  // Discrete

  /// 1 with probability `p`, else 0, in a boolean, integer or floating dtype.
  TAPELESS_BUILDER(bernoulli, (double p, DataType dtype, const Sizes& shape), (p, dtype, shape))
  /// The number of successes in `trials` trials of probability `p`, as integers or floats.
  TAPELESS_BUILDER(binomial, (int64_t trials, double p, DataType dtype, const Sizes& shape),
                   (trials, p, dtype, shape))
  /// Poisson counts with mean `rate`, as integers or floats. A floating variable gives one for each
  /// element, in its dtype. A rate outside [0, 2^53] throws ValueError.
  TAPELESS_BUILDER(poisson, (const SDVariable& rate), (rate))
  TAPELESS_BUILDER(poisson, (double rate, DataType dtype, const Sizes& shape), (rate, dtype, shape))
  /// For `logits` [..., classes], INT64 classes [...] with the probabilities softmax(logits).
  /// A logit of -inf is never drawn. A row whose largest is not finite throws ValueError.
  TAPELESS_BUILDER(categorical, (const SDVariable& logits), (logits))
  /// The same among the likeliest classes, as language models draw their next token.
  TAPELESS_BUILDER(categorical, (const SDVariable& logits, const SamplingOptions& options),
                   (logits, options))
};

}  // namespace tapeless
