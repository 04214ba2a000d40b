// The overloads of the losses that leave out the weights or the reduction.

#include "tapeless/ops/sd_loss.h"

namespace tapeless {
namespace {

using V = const SDVariable&;
using W = const OptionalVariable&;

constexpr LossReduce kMean = LossReduce::MEAN_BY_NONZERO_WEIGHT_COUNT;

}  // namespace

SDVariable SDLoss::absoluteDifferenceImpl(V labels, V predictions, LossReduce reduce) const {
  return absoluteDifference(labels, predictions, nullptr, reduce);
}

SDVariable SDLoss::meanSquaredErrorImpl(V labels, V predictions, LossReduce reduce) const {
  return meanSquaredError(labels, predictions, nullptr, reduce);
}

SDVariable SDLoss::hingeLossImpl(V labels, V predictions, LossReduce reduce) const {
  return hingeLoss(labels, predictions, nullptr, reduce);
}

SDVariable SDLoss::meanPairwiseSquaredErrorImpl(V labels, V predictions, LossReduce reduce) const {
  return meanPairwiseSquaredError(labels, predictions, nullptr, reduce);
}

SDVariable SDLoss::huberLossImpl(V labels, V predictions, W weights, double delta) const {
  return huberLoss(labels, predictions, weights, kMean, delta);
}
SDVariable SDLoss::huberLossImpl(V labels, V predictions, LossReduce reduce, double delta) const {
  return huberLoss(labels, predictions, nullptr, reduce, delta);
}
SDVariable SDLoss::huberLossImpl(V labels, V predictions, double delta) const {
  return huberLoss(labels, predictions, nullptr, kMean, delta);
}

SDVariable SDLoss::logLossImpl(V labels, V predictions, W weights, double epsilon) const {
  return logLoss(labels, predictions, weights, kMean, epsilon);
}
SDVariable SDLoss::logLossImpl(V labels, V predictions, LossReduce reduce, double epsilon) const {
  return logLoss(labels, predictions, nullptr, reduce, epsilon);
}
SDVariable SDLoss::logLossImpl(V labels, V predictions, double epsilon) const {
  return logLoss(labels, predictions, nullptr, kMean, epsilon);
}

SDVariable SDLoss::logPoissonImpl(V labels, V logPredictions, W weights, Flag full) const {
  return logPoisson(labels, logPredictions, weights, kMean, full);
}
SDVariable SDLoss::logPoissonImpl(V labels, V logPredictions, LossReduce reduce, Flag full) const {
  return logPoisson(labels, logPredictions, nullptr, reduce, full);
}
SDVariable SDLoss::logPoissonImpl(V labels, V logPredictions, Flag full) const {
  return logPoisson(labels, logPredictions, nullptr, kMean, full);
}

SDVariable SDLoss::sigmoidCrossEntropyImpl(V labels, V logits, W weights,
                                           double labelSmoothing) const {
  return sigmoidCrossEntropy(labels, logits, weights, kMean, labelSmoothing);
}
SDVariable SDLoss::sigmoidCrossEntropyImpl(V labels, V logits, LossReduce reduce,
                                           double labelSmoothing) const {
  return sigmoidCrossEntropy(labels, logits, nullptr, reduce, labelSmoothing);
}
SDVariable SDLoss::sigmoidCrossEntropyImpl(V labels, V logits, double labelSmoothing) const {
  return sigmoidCrossEntropy(labels, logits, nullptr, kMean, labelSmoothing);
}

SDVariable SDLoss::softmaxCrossEntropyImpl(V labels, V logits, W weights,
                                           double labelSmoothing) const {
  return softmaxCrossEntropy(labels, logits, weights, kMean, labelSmoothing);
}
SDVariable SDLoss::softmaxCrossEntropyImpl(V labels, V logits, LossReduce reduce,
                                           double labelSmoothing) const {
  return softmaxCrossEntropy(labels, logits, nullptr, reduce, labelSmoothing);
}
SDVariable SDLoss::softmaxCrossEntropyImpl(V labels, V logits, double labelSmoothing) const {
  return softmaxCrossEntropy(labels, logits, nullptr, kMean, labelSmoothing);
}

SDVariable SDLoss::cosineDistanceImpl(V labels, V predictions, W weights, int64_t axis) const {
  return cosineDistance(labels, predictions, weights, kMean, axis);
}
SDVariable SDLoss::cosineDistanceImpl(V labels, V predictions, LossReduce reduce,
                                      int64_t axis) const {
  return cosineDistance(labels, predictions, nullptr, reduce, axis);
}
SDVariable SDLoss::cosineDistanceImpl(V labels, V predictions, int64_t axis) const {
  return cosineDistance(labels, predictions, nullptr, kMean, axis);
}

}  // namespace tapeless
