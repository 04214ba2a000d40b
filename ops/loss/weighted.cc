#include <cmath>
#include <numbers>

#include "ops/shape/size_lists.h"
#include "ops/statistics/squares.h"
#include "tapeless/ops/sd_loss.h"
#include "tapeless/ops/sd_nn.h"

namespace tapeless {
namespace {

using V = const SDVariable&;
using W = const OptionalVariable&;

/// `weights` is null or has the shape of `losses`, which they have multiplied.
SDVariable reducedLosses(V losses, V weights, LossReduce reduce) {
  if (reduce == LossReduce::NONE) return losses;
  const SDBase sd = losses.sd();
  if (reduce == LossReduce::SUM) return sd.sum(losses);
  const SDVariable total = sd.sum(inDouble(losses));
  if (weights.isNull()) return total / castLike(sd.scalarMax(sd.size(losses), 1), total);
  const SDVariable divisor =
      sd.sum(reduce == LossReduce::MEAN_BY_WEIGHT ? inDouble(weights)
                                                  : castLike(sd.neq(weights, 0), total));
  return sd.where(numberLike(total, 0), total / divisor, sd.eq(divisor, 0));
}

/// Checks and widens the inputs of `formula`, and weights and reduces the losses that it gives.
template <class Formula>
SDVariable weightedLoss(V labels, V predictions, W given, LossReduce reduce,
                        const Formula& formula) {
  requireSameType(require(predictions, kFloating), labels);
  SDVariable losses = formula(widened(requireShapeOf(labels, predictions)), widened(predictions));
  SDVariable weights = given.variable;
  if (!weights.isNull()) {
    requireSameType(predictions, weights);
    weights = broadcastLike(castLike(weights, losses), losses);
    losses = gated(readWhere(losses.sd().neq(weights, 0), losses), weights);
  }
  return castLike(reducedLosses(losses, weights, reduce), predictions);
}

/// `labels`, moved the share `smoothing` of the way to `even`.
SDVariable smoothed(V labels, V even, double smoothing) {
  if (!(smoothing >= 0 && smoothing <= 1)) {
    throw ValueError("the label smoothing must lie in [0, 1], not be ", smoothing);
  }
  return smoothing == 0 ? labels : labels * (1 - smoothing) + even * smoothing;
}

}  // namespace

SDVariable SDLoss::absoluteDifferenceImpl(V labels, V predictions, W weights,
                                          LossReduce reduce) const {
  return weightedLoss(labels, predictions, weights, reduce, [](V y, V p) { return abs(p - y); });
}

SDVariable SDLoss::meanSquaredErrorImpl(V labels, V predictions, W weights,
                                        LossReduce reduce) const {
  return weightedLoss(labels, predictions, weights, reduce,
                      [](V y, V p) { return square(inDouble(p - y)); });
}

SDVariable SDLoss::huberLossImpl(V labels, V predictions, W weights, LossReduce reduce,
                                 double delta) const {
  if (!(delta > 0)) throw ValueError("delta must be positive, not ", delta);
  return weightedLoss(labels, predictions, weights, reduce, [&](V y, V p) {
    const SDVariable error = p - y;
    const SDVariable size = abs(error);
    return y.sd().where(delta * (size - delta / 2), 0.5 * square(error), size > delta);
  });
}

SDVariable SDLoss::hingeLossImpl(V labels, V predictions, W weights, LossReduce reduce) const {
  return weightedLoss(labels, predictions, weights, reduce,
                      [](V y, V p) { return SDNN(y.graph()).relu(1 - (2 * y - 1) * p); });
}

SDVariable SDLoss::logLossImpl(V labels, V predictions, W weights, LossReduce reduce,
                               double epsilon) const {
  if (!(epsilon >= 0 && std::isfinite(epsilon))) throw ValueError("epsilon cannot be ", epsilon);
  return weightedLoss(labels, predictions, weights, reduce, [&](V y, V p) {
    // Near 1, subtracting p is exact and keeps a tiny epsilon. Near 0 it would round p away.
    const SDVariable ofRest = y.sd().where(log(1 - p + epsilon), log1p(epsilon - p), p > 0.5);
    return mulOrZero(y - 1, ofRest) - mulOrZero(y, log(p + epsilon));
  });
}

SDVariable SDLoss::logPoissonImpl(V labels, V logPredictions, W weights, LossReduce reduce,
                                  Flag full) const {
  return weightedLoss(labels, logPredictions, weights, reduce, [&](V y, V p) {
    SDVariable losses = exp(p) - gated(y, p);
    if (!full) return losses;
    const SDVariable stirling = y * log(y) - y + 0.5 * log(2 * std::numbers::pi * y);
    return losses + y.sd().where(stirling, numberLike(y, 0), y > 1);
  });
}

SDVariable SDLoss::sigmoidCrossEntropyImpl(V labels, V logits, W weights, LossReduce reduce,
                                           double labelSmoothing) const {
  return weightedLoss(labels, logits, weights, reduce, [&](V given, V x) {
    const SDNN nn(graph());
    const SDVariable y = smoothed(given, numberLike(x, 0.5), labelSmoothing);
    return gated(y, nn.softplus(-x)) + gated(1 - y, nn.softplus(x));
  });
}

SDVariable SDLoss::softmaxCrossEntropyImpl(V labels, V logits, W weights, LossReduce reduce,
                                           double labelSmoothing) const {
  return weightedLoss(labels, logits, weights, reduce, [&](V given, V x) {
    const SDBase sd = x.sd();
    const SDVariable y = smoothed(given, 1 / castLike(sd.sizeAt(x, -1), x), labelSmoothing);
    return 0 - sd.sum(gated(y, SDNN(graph()).logSoftmax(x)), -1);
  });
}

SDVariable SDLoss::sparseSoftmaxCrossEntropyImpl(V logits, V labels, IgnoredLabel ignored,
                                                 LossReduce reduce) const {
  const SDVariable wide = widened(require(logits, kFloating));
  const SDVariable classes = asIndices(requireShapeOf(require(labels, kIntegers), logits, 1));
  const SDVariable counts = classes.neq(ignored.value);
  const SDVariable losses =
      keptWhere(sparseSoftmaxCrossEntropy(wide, keptWhere(classes, counts)), counts);
  return castLike(reducedLosses(losses, castLike(counts, wide), reduce), logits);
}

SDVariable SDLoss::cosineDistanceImpl(V labels, V predictions, W weights, LossReduce reduce,
                                      int64_t axis) const {
  return weightedLoss(labels, predictions, weights, reduce,
                      [&](V y, V p) { return 1 - y.sd().dot(y, p, axis); });
}

SDVariable SDLoss::meanPairwiseSquaredErrorImpl(V labels, V predictions, W weights,
                                                LossReduce reduce) const {
  // The mean over all pairs is twice the unbiased variance of the errors.
  return weightedLoss(labels, predictions, weights, reduce, [](V y, V p) {
    const SDBase sd = y.sd();
    const SDVariable examples = sd.sizeAt(p, 0);
    const SDVariable count = sd.prod(sizesAfter(p, 1));
    const SDVariable errors = sd.reshape(p - y, {examples, count});
    return keptWhere(2 * sd.variance(errors, true, 1), count > 1);
  });
}

SDVariable SDLoss::l2LossImpl(V x) const {
  const SDVariable wide = widened(require(x, kFloating));
  return castLike(x.sd().dot(0.5 * wide, wide), x);
}

}  // namespace tapeless
