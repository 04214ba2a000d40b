#include "tests/ops/harness/entry.h"

namespace tapeless::testing {
namespace {

LossReduce reduction(const Given& c) {
  using enum LossReduce;
  return c.choice<LossReduce>("reduce",
                              {{"none", NONE}, {"sum", SUM}, {"byWeight", MEAN_BY_WEIGHT}});
}

// clang-format off
const Family kLosses("losses", {
    ENTRY("loss.absoluteDifference", sd.loss().absoluteDifference(x, y, reduction(c))),
    ENTRY("loss.absoluteDifference/weighted", sd.loss().absoluteDifference(x, y, z, reduction(c))),
    ENTRY("loss.meanSquaredError", sd.loss().meanSquaredError(x, y, reduction(c))),
    ENTRY("loss.meanSquaredError/weighted", sd.loss().meanSquaredError(x, y, z, reduction(c))),
    ENTRY("loss.hingeLoss", sd.loss().hingeLoss(x, y, reduction(c))),
    ENTRY("loss.hingeLoss/weighted", sd.loss().hingeLoss(x, y, z, reduction(c))),
    ENTRY("loss.meanPairwiseSquaredError", sd.loss().meanPairwiseSquaredError(x, y, reduction(c))),
    ENTRY("loss.meanPairwiseSquaredError/weighted", sd.loss().meanPairwiseSquaredError(x, y, z, reduction(c))),
    ENTRY("loss.huberLoss", sd.loss().huberLoss(x, y, reduction(c), c.real("delta"))),
    ENTRY("loss.huberLoss/weighted", sd.loss().huberLoss(x, y, z, reduction(c), c.real("delta"))),
    ENTRY("loss.huberLoss/mean", sd.loss().huberLoss(x, y, c.real("delta"))),
    ENTRY("loss.huberLoss/weightedMean", sd.loss().huberLoss(x, y, z, c.real("delta"))),
    ENTRY("loss.logLoss", sd.loss().logLoss(x, y, reduction(c), c.real("epsilon"))),
    ENTRY("loss.logLoss/weighted", sd.loss().logLoss(x, y, z, reduction(c), c.real("epsilon"))),
    ENTRY("loss.logLoss/mean", sd.loss().logLoss(x, y, c.real("epsilon"))),
    ENTRY("loss.logLoss/weightedMean", sd.loss().logLoss(x, y, z, c.real("epsilon"))),
    ENTRY("loss.logPoisson", sd.loss().logPoisson(x, y, reduction(c), c.flag("full"))),
    ENTRY("loss.logPoisson/weighted", sd.loss().logPoisson(x, y, z, reduction(c), c.flag("full"))),
    ENTRY("loss.logPoisson/mean", sd.loss().logPoisson(x, y, c.flag("full"))),
    ENTRY("loss.logPoisson/weightedMean", sd.loss().logPoisson(x, y, z, c.flag("full"))),
    ENTRY("loss.sigmoidCrossEntropy", sd.loss().sigmoidCrossEntropy(x, y, reduction(c), c.real("smoothing"))),
    ENTRY("loss.sigmoidCrossEntropy/weighted", sd.loss().sigmoidCrossEntropy(x, y, z, reduction(c), c.real("smoothing"))),
    ENTRY("loss.sigmoidCrossEntropy/mean", sd.loss().sigmoidCrossEntropy(x, y, c.real("smoothing"))),
    ENTRY("loss.sigmoidCrossEntropy/weightedMean", sd.loss().sigmoidCrossEntropy(x, y, z, c.real("smoothing"))),
    ENTRY("loss.softmaxCrossEntropy", sd.loss().softmaxCrossEntropy(x, y, reduction(c), c.real("smoothing"))),
    ENTRY("loss.softmaxCrossEntropy/weighted", sd.loss().softmaxCrossEntropy(x, y, z, reduction(c), c.real("smoothing"))),
    ENTRY("loss.softmaxCrossEntropy/mean", sd.loss().softmaxCrossEntropy(x, y, c.real("smoothing"))),
    ENTRY("loss.softmaxCrossEntropy/weightedMean", sd.loss().softmaxCrossEntropy(x, y, z, c.real("smoothing"))),
    ENTRY("loss.cosineDistance", sd.loss().cosineDistance(x, y, reduction(c), c.integer("axis"))),
    ENTRY("loss.cosineDistance/weighted", sd.loss().cosineDistance(x, y, z, reduction(c), c.integer("axis"))),
    ENTRY("loss.cosineDistance/mean", sd.loss().cosineDistance(x, y, c.integer("axis"))),
    ENTRY("loss.cosineDistance/weightedMean", sd.loss().cosineDistance(x, y, z, c.integer("axis"))),
    ENTRY("loss.sparseSoftmaxCrossEntropy", sd.loss().sparseSoftmaxCrossEntropy(x, y)),
    ENTRY("loss.sparseSoftmaxCrossEntropy/ignored", sd.loss().sparseSoftmaxCrossEntropy(x, y, IgnoredLabel(c.integer("ignored")), reduction(c))),
    ENTRY("loss.ctcLoss", sd.loss().ctcLoss(x, y, z, c.input(3))),
    ENTRY("loss.l2Loss", sd.loss().l2Loss(x)),
});
// clang-format on

}  // namespace
}  // namespace tapeless::testing
