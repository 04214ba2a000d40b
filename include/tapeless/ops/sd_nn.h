#pragma once

#include <optional>
#include <span>

#include "tapeless/ops/builder.h"
#include "tapeless/ops/padding.h"
#include "tapeless/ops/sizes.h"

namespace [[gnu::visibility("default")]] tapeless {

/// The share that `dropout` zeroes. A bare number is refused: some read it as the share kept.
struct DropRate {
  explicit DropRate(double share) : value(share) {}
  double value;
};

struct RotaryOptions {
  /// Pair i of n turns by position * base^(-i / n).
  double base = 10000;
  /// Pairs neighbours, as GPT-J does. By default feature i goes with i + n, as in Llama.
  bool interleaved = false;
  /// Turns only so many of the first features; 0 for all.
  int64_t features = 0;
};

struct AttentionOptions {
  /// BOOL, and broadcasts to [..., queries, keys]. True keeps.
  SDVariable mask = {};
  /// Hides later keys. The last query is aligned with the last key.
  bool causal = false;
  /// Multiplies the scores. By default 1 / sqrt(features).
  std::optional<double> scale = {};
  /// Is added to the scaled scores, to which it broadcasts. It has the dtype of the queries, and
  /// gets a gradient. -inf hides a key, as the mask does.
  SDVariable bias = {};

  Vars variables() const;
};

/// The builders of `sd.nn()`: activations and layers, for floating data. NaN passes through them.
class SDNN : public Builders {
 public:
  using Builders::Builders;

  // Activations

  /// max(x, cutoff), with gradient 0 at the cutoff.
  TAPELESS_BUILDER(relu, (const SDVariable& x, Num cutoff = 0), (x, cutoff))
  /// `relu`, but at most 6, with gradient 0 at both ends.
  TAPELESS_BUILDER(relu6, (const SDVariable& x), (x))
  /// x where it is above 0, and else alpha * x.
  TAPELESS_BUILDER(leakyRelu, (const SDVariable& x, double alpha), (x, alpha))
  /// `leakyRelu` with an alpha for each element of an example: `alpha` has the shape of `x` without
  /// axis 0. It may lack the `sharedAxes` of `x`, or have size 1 there: for NCHW, {2, 3} takes [C].
  TAPELESS_BUILDER(prelu,
                   (const SDVariable& x, const SDVariable& alpha, const Axes& sharedAxes = {}),
                   (x, alpha, sharedAxes))
  /// relu(x) and relu(-x), joined along the last axis.
  TAPELESS_BUILDER(cReLU, (const SDVariable& x), (x))
  /// x where it is above 0, and else exp(x) - 1.
  TAPELESS_BUILDER(elu, (const SDVariable& x), (x))
  /// 1.0507 times: x where it is above 0, and else 1.6733 * (exp(x) - 1).
  TAPELESS_BUILDER(selu, (const SDVariable& x), (x))
  /// 1 / (1 + exp(-x)).
  TAPELESS_BUILDER(sigmoid, (const SDVariable& x), (x))
  /// The logarithm of `sigmoid`, accurate in both tails.
  TAPELESS_BUILDER(logSigmoid, (const SDVariable& x), (x))
  /// 0.2 * x + 0.5, clipped to [0, 1].
  TAPELESS_BUILDER(hardSigmoid, (const SDVariable& x), (x))
  /// The hyperbolic tangent.
  TAPELESS_BUILDER(tanh, (const SDVariable& x), (x))
  /// x, clipped to [-1, 1].
  TAPELESS_BUILDER(hardTanh, (const SDVariable& x), (x))
  /// log(1 + exp(x)), accurate in both tails.
  TAPELESS_BUILDER(softplus, (const SDVariable& x), (x))
  /// x / (1 + abs(x)).
  TAPELESS_BUILDER(softsign, (const SDVariable& x), (x))
  /// x * sigmoid(x).
  TAPELESS_BUILDER(swish, (const SDVariable& x), (x))
  /// x times the normal distribution function of x: the exact form.
  TAPELESS_BUILDER(gelu, (const SDVariable& x), (x))
  /// The usual approximation of `gelu`: x / 2 * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))).
  TAPELESS_BUILDER(tanhGelu, (const SDVariable& x), (x))
  /// exp(x) over its sum along `axis`, without overflow.
  TAPELESS_BUILDER(softmax, (const SDVariable& x, int64_t axis = -1), (x, axis))
  /// The logarithm of `softmax`, accurate where that is tiny.
  TAPELESS_BUILDER(logSoftmax, (const SDVariable& x, int64_t axis = -1), (x, axis))

  // Layers

  /// x w + b, for x [..., in], w [in, out] and b [out].
  TAPELESS_BUILDER(linear, (const SDVariable& x, const SDVariable& w, const SDVariable& b),
                   (x, w, b))
  /// `relu` of `linear`.
  TAPELESS_BUILDER(reluLayer, (const SDVariable& x, const SDVariable& w, const SDVariable& b),
                   (x, w, b))
  /// Adds the vector `bias` along axis 1 if `nchw`, and else along the last.
  TAPELESS_BUILDER(biasAdd, (const SDVariable& x, const SDVariable& bias, Flag nchw),
                   (x, bias, nchw))
  /// In training, zeroes each element with the probability `DropRate{p}`, and divides the others by
  /// 1 - p. In inference it is x.
  TAPELESS_BUILDER(dropout, (const SDVariable& x, DropRate rate), (x, rate))

  // Padding and selecting, also of integers

  /// Lengthens each axis by {before, after}, as in `{{0, 0}, {1, 2}}`, or by the rows of an integer
  /// variable [rank, 2]. `PadMode` is `CONSTANT`, the default, or a mirror image: `SYMMETRIC`
  /// repeats the edge and `REFLECT` does not. Neither goes further than one image.
  TAPELESS_BUILDER(pad,
                   (const SDVariable& x, const PadAmounts& padding, PadMode mode, Num constant = 0),
                   (x, padding, mode, constant))
  TAPELESS_BUILDER(pad, (const SDVariable& x, const PadAmounts& padding, Num constant = 0),
                   (x, padding, constant))
  /// The `k` largest along the last axis, and their INT64 positions. They are in descending order,
  /// whatever `sorted` says. NaN is the largest of all, and the first of two equals comes first.
  TAPELESS_LIST_BUILDER(topK, (const SDVariable& x, const SDInteger& k, Flag sorted = true),
                        (x, k, sorted))

  // Normalisation

  /// (x - mean) / sqrt(variance + epsilon) * gain + bias, with the mean and the biased variance
  /// taken over `axes`. The gain and the bias have the shape of those axes.
  TAPELESS_BUILDER(layerNorm,
                   (const SDVariable& x, const SDVariable& gain, const SDVariable& bias,
                    const Axes& axes = -1, double epsilon = 1e-5),
                   (x, gain, bias, axes, epsilon))
  TAPELESS_BUILDER(layerNorm,
                   (const SDVariable& x, const SDVariable& gain, const Axes& axes = -1,
                    double epsilon = 1e-5),
                   (x, gain, axes, epsilon))
  /// x / sqrt(mean(x * x) + epsilon) * gain, with the mean taken over `axes`.
  TAPELESS_BUILDER(rmsNorm,
                   (const SDVariable& x, const SDVariable& gain, const Axes& axes = -1,
                    double epsilon = 1e-5),
                   (x, gain, axes, epsilon))
  /// `layerNorm` of each of `groups` runs of the channels on `axis`, together with all other axes
  /// but the first. The gain and the bias have a number for each channel.
  TAPELESS_BUILDER(groupNorm,
                   (const SDVariable& x, const SDVariable& gain, const SDVariable& bias,
                    int64_t groups, int64_t axis = 1, double epsilon = 1e-5),
                   (x, gain, bias, groups, axis, epsilon))
  /// (x - mean) / sqrt(variance + epsilon) * gamma + beta, with the statistics as given. All four
  /// have the shape of the channel `axes`.
  TAPELESS_BUILDER(batchNorm,
                   (const SDVariable& x, const SDVariable& mean, const SDVariable& variance,
                    const SDVariable& gamma, const SDVariable& beta, double epsilon,
                    const Axes& axes),
                   (x, mean, variance, gamma, beta, epsilon, axes))
  /// Batch normalisation with running statistics of its own: two new variables, named after the
  /// result as in "bn/running_mean" and "bn/running_variance". While gamma or beta is being trained
  /// it normalises by the batch's mean and biased variance, and each step sets a statistic to
  /// decay * itself + (1 - decay) * the batch's, with the unbiased variance. Otherwise it uses the
  /// running statistics, and leaves them alone. If it is built with a gamma and beta that depend on
  /// no variable, it trains until its statistics are made constants. Those of half data are FLOAT.
  /// It cannot be used inside a loop or `recompute`.
  TAPELESS_BUILDER(batchNormLayer,
                   (const SDVariable& x, const SDVariable& gamma, const SDVariable& beta,
                    const Axes& axes, double decay = 0.9, double epsilon = 1e-5),
                   (x, gamma, beta, axes, decay, epsilon))

  // Attention

  /// softmax(scale q k' + bias) v, for q [..., queries, features], k [..., keys, features] and
  /// v [..., keys, values], whose leading axes broadcast. A query that sees no key gives zeros.
  /// What the mask or `causal` hides has no effect on results or gradients, even if it is NaN.
  /// Its memory, and that of its gradient, is linear in the lengths, unless the bias gets a
  /// gradient.
  TAPELESS_BUILDER(dotProductAttention,
                   (const SDVariable& q, const SDVariable& k, const SDVariable& v,
                    const AttentionOptions& options = {}),
                   (q, k, v, options))
  /// The same for q [batch, heads, queries, features], and k and v that have fewer heads: each of
  /// theirs serves a run of the queries' heads, and is not copied for it.
  TAPELESS_BUILDER(groupedQueryAttention,
                   (const SDVariable& q, const SDVariable& k, const SDVariable& v,
                    const AttentionOptions& options = {}),
                   (q, k, v, options))
  /// Turns pairs of the features of x [..., time, features] by angles that grow with the integer
  /// `positions`, which broadcast to [..., time].
  TAPELESS_BUILDER(rotaryEmbedding,
                   (const SDVariable& x, const SDVariable& positions,
                    const RotaryOptions& options = {}),
                   (x, positions, options))
  /// Attention in `heads` heads, for q, k and v [batch, time, features], their projections
  /// [features, heads * size], and wo [heads * size, out]. A mask or a bias of rank 4
  /// broadcasts to [batch, heads, queries, keys]; one of lower rank to [batch, queries, keys], for
  /// every head.
  TAPELESS_BUILDER(multiHeadDotProductAttention,
                   (const SDVariable& q, const SDVariable& k, const SDVariable& v,
                    const SDVariable& wq, const SDVariable& wk, const SDVariable& wv,
                    const SDVariable& wo, int64_t heads, const AttentionOptions& options = {}),
                   (q, k, v, wq, wk, wv, wo, heads, options))
};

}  // namespace tapeless
