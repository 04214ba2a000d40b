#pragma once

#include <cstdint>

#include "tapeless/ops/builder.h"
#include "tapeless/ops/optional_variable.h"

namespace [[gnu::visibility("default")]] tapeless {

/// What becomes of the weighted losses. A mean whose divisor is 0 is 0.
enum class LossReduce : uint8_t {
  MEAN_BY_NONZERO_WEIGHT_COUNT,  ///< The default. Without weights it is the plain mean.
  MEAN_BY_WEIGHT,                ///< Their sum, over that of the broadcast weights.
  SUM,
  NONE,
};

/// The label of the examples that do not count, such as padding.
struct IgnoredLabel {
  explicit IgnoredLabel(int64_t label) : value(label) {}
  int64_t value;
};

/// The builders of `sd.loss()`, for floating data. None marks its result as a loss of the graph.
/// Labels and predictions have one shape, and never broadcast. Weights broadcast to the unreduced
/// losses and multiply them; a weight of 0 hides even a NaN. `LossReduce` is `NONE`, `SUM`,
/// `MEAN_BY_WEIGHT` or, by default, `MEAN_BY_NONZERO_WEIGHT_COUNT`.
class SDLoss : public Builders {
 public:
  using Builders::Builders;

  // One loss for each element

  /// abs(prediction - label).
  TAPELESS_BUILDER(absoluteDifference,
                   (const SDVariable& labels, const SDVariable& predictions,
                    const OptionalVariable& weights, LossReduce reduce = {}),
                   (labels, predictions, weights, reduce))
  TAPELESS_BUILDER(absoluteDifference,
                   (const SDVariable& labels, const SDVariable& predictions,
                    LossReduce reduce = {}),
                   (labels, predictions, reduce))
  /// The square of prediction - label.
  TAPELESS_BUILDER(meanSquaredError,
                   (const SDVariable& labels, const SDVariable& predictions,
                    const OptionalVariable& weights, LossReduce reduce = {}),
                   (labels, predictions, weights, reduce))
  TAPELESS_BUILDER(meanSquaredError,
                   (const SDVariable& labels, const SDVariable& predictions,
                    LossReduce reduce = {}),
                   (labels, predictions, reduce))
  /// With d = abs(prediction - label): d * d / 2 up to `delta`, and delta * (d - delta / 2) beyond.
  TAPELESS_BUILDER(huberLoss,
                   (const SDVariable& labels, const SDVariable& predictions,
                    const OptionalVariable& weights, LossReduce reduce, double delta),
                   (labels, predictions, weights, reduce, delta))
  TAPELESS_BUILDER(huberLoss,
                   (const SDVariable& labels, const SDVariable& predictions,
                    const OptionalVariable& weights, double delta),
                   (labels, predictions, weights, delta))
  TAPELESS_BUILDER(huberLoss,
                   (const SDVariable& labels, const SDVariable& predictions, LossReduce reduce,
                    double delta),
                   (labels, predictions, reduce, delta))
  TAPELESS_BUILDER(huberLoss,
                   (const SDVariable& labels, const SDVariable& predictions, double delta),
                   (labels, predictions, delta))
  /// max(0, 1 - (2 * label - 1) * prediction), for labels 0 and 1.
  TAPELESS_BUILDER(hingeLoss,
                   (const SDVariable& labels, const SDVariable& predictions,
                    const OptionalVariable& weights, LossReduce reduce = {}),
                   (labels, predictions, weights, reduce))
  TAPELESS_BUILDER(hingeLoss,
                   (const SDVariable& labels, const SDVariable& predictions,
                    LossReduce reduce = {}),
                   (labels, predictions, reduce))
  /// -label * log(p + epsilon) - (1 - label) * log(1 - p + epsilon), for probabilities p.
  TAPELESS_BUILDER(logLoss,
                   (const SDVariable& labels, const SDVariable& predictions,
                    const OptionalVariable& weights, LossReduce reduce, double epsilon = 0),
                   (labels, predictions, weights, reduce, epsilon))
  TAPELESS_BUILDER(logLoss,
                   (const SDVariable& labels, const SDVariable& predictions,
                    const OptionalVariable& weights, double epsilon = 0),
                   (labels, predictions, weights, epsilon))
  TAPELESS_BUILDER(logLoss,
                   (const SDVariable& labels, const SDVariable& predictions, LossReduce reduce,
                    double epsilon = 0),
                   (labels, predictions, reduce, epsilon))
  TAPELESS_BUILDER(logLoss,
                   (const SDVariable& labels, const SDVariable& predictions, double epsilon = 0),
                   (labels, predictions, epsilon))
  /// exp(p) - label * p, for the logarithms p of predicted counts. `full` adds Stirling's
  /// approximation of log(label!) where the label is above 1.
  TAPELESS_BUILDER(logPoisson,
                   (const SDVariable& labels, const SDVariable& logPredictions,
                    const OptionalVariable& weights, LossReduce reduce, Flag full = false),
                   (labels, logPredictions, weights, reduce, full))
  TAPELESS_BUILDER(logPoisson,
                   (const SDVariable& labels, const SDVariable& logPredictions,
                    const OptionalVariable& weights, Flag full = false),
                   (labels, logPredictions, weights, full))
  TAPELESS_BUILDER(logPoisson,
                   (const SDVariable& labels, const SDVariable& logPredictions, LossReduce reduce,
                    Flag full = false),
                   (labels, logPredictions, reduce, full))
  TAPELESS_BUILDER(logPoisson,
                   (const SDVariable& labels, const SDVariable& logPredictions, Flag full = false),
                   (labels, logPredictions, full))
  /// `logLoss` of sigmoid(logits), accurate for any logit. A `labelSmoothing` of s turns each
  /// label into (1 - s) * label + s / 2.
  TAPELESS_BUILDER(sigmoidCrossEntropy,
                   (const SDVariable& labels, const SDVariable& logits,
                    const OptionalVariable& weights, LossReduce reduce, double labelSmoothing = 0),
                   (labels, logits, weights, reduce, labelSmoothing))
  TAPELESS_BUILDER(sigmoidCrossEntropy,
                   (const SDVariable& labels, const SDVariable& logits,
                    const OptionalVariable& weights, double labelSmoothing = 0),
                   (labels, logits, weights, labelSmoothing))
  TAPELESS_BUILDER(sigmoidCrossEntropy,
                   (const SDVariable& labels, const SDVariable& logits, LossReduce reduce,
                    double labelSmoothing = 0),
                   (labels, logits, reduce, labelSmoothing))
  TAPELESS_BUILDER(sigmoidCrossEntropy,
                   (const SDVariable& labels, const SDVariable& logits, double labelSmoothing = 0),
                   (labels, logits, labelSmoothing))

  // One loss for each example

  /// -sum(labels * logSoftmax(logits)) along the last axis. A `labelSmoothing` of s turns each
  /// label into (1 - s) * label + s / classes.
  TAPELESS_BUILDER(softmaxCrossEntropy,
                   (const SDVariable& labels, const SDVariable& logits,
                    const OptionalVariable& weights, LossReduce reduce, double labelSmoothing = 0),
                   (labels, logits, weights, reduce, labelSmoothing))
  TAPELESS_BUILDER(softmaxCrossEntropy,
                   (const SDVariable& labels, const SDVariable& logits,
                    const OptionalVariable& weights, double labelSmoothing = 0),
                   (labels, logits, weights, labelSmoothing))
  TAPELESS_BUILDER(softmaxCrossEntropy,
                   (const SDVariable& labels, const SDVariable& logits, LossReduce reduce,
                    double labelSmoothing = 0),
                   (labels, logits, reduce, labelSmoothing))
  TAPELESS_BUILDER(softmaxCrossEntropy,
                   (const SDVariable& labels, const SDVariable& logits, double labelSmoothing = 0),
                   (labels, logits, labelSmoothing))
  /// 1 - sum(labels * predictions) along `axis`, for vectors that have unit length already.
  TAPELESS_BUILDER(cosineDistance,
                   (const SDVariable& labels, const SDVariable& predictions,
                    const OptionalVariable& weights, LossReduce reduce, int64_t axis),
                   (labels, predictions, weights, reduce, axis))
  TAPELESS_BUILDER(cosineDistance,
                   (const SDVariable& labels, const SDVariable& predictions,
                    const OptionalVariable& weights, int64_t axis),
                   (labels, predictions, weights, axis))
  TAPELESS_BUILDER(cosineDistance,
                   (const SDVariable& labels, const SDVariable& predictions, LossReduce reduce,
                    int64_t axis),
                   (labels, predictions, reduce, axis))
  TAPELESS_BUILDER(cosineDistance,
                   (const SDVariable& labels, const SDVariable& predictions, int64_t axis),
                   (labels, predictions, axis))
  /// For each position of axis 0, the mean over all pairs of its elements of the square of: their
  /// difference in the predictions minus that in the labels. It is 0 where there is no pair.
  TAPELESS_BUILDER(meanPairwiseSquaredError,
                   (const SDVariable& labels, const SDVariable& predictions,
                    const OptionalVariable& weights, LossReduce reduce = {}),
                   (labels, predictions, weights, reduce))
  TAPELESS_BUILDER(meanPairwiseSquaredError,
                   (const SDVariable& labels, const SDVariable& predictions,
                    LossReduce reduce = {}),
                   (labels, predictions, reduce))

  // Unweighted

  /// The cross-entropy of each example, for `logits` [..., classes] and integer `labels` [...].
  /// A label outside [0, classes) throws IndexError.
  TAPELESS_BUILDER(sparseSoftmaxCrossEntropy, (const SDVariable& logits, const SDVariable& labels),
                   (logits, labels))
  /// The same, but an example with the `ignored` label has a loss and a gradient of 0, whatever its
  /// logits are. A mean is over the other examples.
  TAPELESS_BUILDER(sparseSoftmaxCrossEntropy,
                   (const SDVariable& logits, const SDVariable& labels, IgnoredLabel ignored,
                    LossReduce reduce = LossReduce::NONE),
                   (logits, labels, ignored, reduce))
  /// The connectionist temporal classification loss of each example, for integer `labels`
  /// [batch, longest], `logits` [batch, time, classes] and their lengths [batch]. Class 0 is the
  /// blank, and no label. What lies past a length is ignored. Labels that do not fit into their
  /// time give infinity, with gradient 0.
  TAPELESS_BUILDER(ctcLoss,
                   (const SDVariable& labels, const SDVariable& logits,
                    const SDVariable& labelLengths, const SDVariable& logitLengths),
                   (labels, logits, labelLengths, logitLengths))
  /// Reads labels off such `logits`: takes the likeliest class of each step, joins repeats and
  /// drops the blanks. Gives the INT64 labels [batch, time], padded with 0, and their lengths
  /// [batch].
  TAPELESS_LIST_BUILDER(ctcGreedyDecode, (const SDVariable& logits, const SDVariable& logitLengths),
                        (logits, logitLengths))
  /// sum(x * x) / 2.
  TAPELESS_BUILDER(l2Loss, (const SDVariable& x), (x))
};

}  // namespace tapeless
