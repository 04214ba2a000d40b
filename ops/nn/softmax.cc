// What is built on the sum of exponentials. Any finite shift of the input gives the same values,
// so it is shifted by its peak, through which no gradient need flow.

#include "core/rounding.h"
#include "ops/building/toolkit.h"
#include "tapeless/ops/sd_loss.h"
#include "tapeless/ops/sd_nn.h"

namespace tapeless {
namespace {

using V = const SDVariable&;

SDVariable peakOf(V x, const Axes& axes) { return x.sd().stopGradient(x.sd().max(x, true, axes)); }

/// For slices whose peak is 0. It gives 0 for one that is all -inf. The peak's own 1 is kept out of
/// the sum, where it would round the small terms away.
SDVariable logOfSummedExp(V x, const Axes& axes) {
  const SDBase sd = x.sd();
  const SDVariable terms = exp(x);
  const SDVariable rounded = sd.stopGradient(stepAbove(terms, numberLike(x, 0.5)));
  const SDVariable furtherOnes = sd.scalarMax(sd.sum(rounded, true, axes) - 1, 0);
  return log1p(sd.sum(terms - rounded, true, axes) + furtherOnes);
}

}  // namespace

SDVariable SDMath::logSumExpImpl(V x, const Axes& axes) const { return logSumExp(x, false, axes); }

SDVariable SDMath::logSumExpImpl(V x, Flag keepDims, const Axes& axes) const {
  const SDVariable wide = widened(require(x, kFloating));
  const SDVariable peak = peakOf(wide, axes);
  const double largest = largestFinite(wide.dataType());
  const SDVariable shift = clipByValue(peak, -largest, largest);
  const SDVariable kept = logOfSummedExp(wide - shift, axes) + peak;
  return x.sd().castTo(ReduceOver{axes.values, keepDims}.fromKept(kept), x.dataType());
}

SDVariable SDNN::softmaxImpl(V x, int64_t axis) const {
  const SDVariable wide = widened(require(x, kFloating));
  const SDVariable weights = exp(wide - peakOf(wide, axis));
  return x.sd().castTo(weights / x.sd().sum(weights, true, axis), x.dataType());
}

SDVariable SDNN::logSoftmaxImpl(V x, int64_t axis) const {
  const SDVariable wide = widened(require(x, kFloating));
  const SDVariable shifted = wide - peakOf(wide, axis);
  return x.sd().castTo(shifted - logOfSummedExp(shifted, axis), x.dataType());
}

SDVariable SDLoss::sparseSoftmaxCrossEntropyImpl(V logits, V labels) const {
  const SDVariable wide = widened(require(logits, kFloating));
  const SDVariable classes =
      insertAxes(requireShapeOf(require(labels, kIntegers), logits, 1), {-1});
  const SDVariable labelled = wide.math().takeAlongAxis(wide, classes, -1);
  const SDVariable peak = peakOf(wide, -1);
  const SDVariable loss = (peak - labelled) + logOfSummedExp(wide - peak, -1);
  return loss.sd().castTo(dropAxes(loss, {-1}), logits.dataType());
}

}  // namespace tapeless
