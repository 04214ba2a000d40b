// Reductions of two inputs, which are broadcast together first.

#include "ops/statistics/squares.h"

namespace tapeless {
namespace {

using V = const SDVariable&;

SDVariable wideDifference(V x, V y) {
  requireSameType(require(x, kFloating), y);
  return widened(x) - widened(y);
}

SDVariable keptCosine(V x, V y, const Axes& axes) {
  const SDBase sd = x.sd();
  const SDVariable shape = sd.shape(require(x, kFloating) + y);
  const SDVariable a = Squarable(broadcastTo(x, shape), axes).values;
  const SDVariable b = Squarable(broadcastTo(y, shape), axes).values;
  const SDVariable aa = sd.squaredNorm(a, true, axes);
  const SDVariable bb = sd.squaredNorm(b, true, axes);
  const SDVariable ab = sd.dot(a, b, true, axes);
  const SDVariable cosine = quotientOrZero(ab, sqrt(aa) * sqrt(bb));
  // The roots' rounding is taken out of the value alone: a clipped cosine would have no curvature.
  const SDVariable mended =
      sd.clipByValue(sd.where(quotientOrZero(ab, aa), cosine, sd.eq(aa, bb)), -1, 1);
  return cosine + sd.stopGradient(mended - cosine);
}

}  // namespace

SDVariable SDBaseMath::dotImpl(V x, V y, const Axes& axes) const { return dot(x, y, false, axes); }

SDVariable SDMath::euclideanDistanceImpl(V x, V y, const Axes& axes) const {
  return euclideanDistance(x, y, false, axes);
}

SDVariable SDMath::manhattanDistanceImpl(V x, V y, const Axes& axes) const {
  return manhattanDistance(x, y, false, axes);
}

SDVariable SDMath::cosineSimilarityImpl(V x, V y, const Axes& axes) const {
  return cosineSimilarity(x, y, false, axes);
}

SDVariable SDMath::cosineDistanceImpl(V x, V y, const Axes& axes) const {
  return cosineDistance(x, y, false, axes);
}

SDVariable SDMath::jaccardDistanceImpl(V x, V y, const Axes& axes) const {
  return jaccardDistance(x, y, false, axes);
}

SDVariable SDMath::hammingDistanceImpl(V x, V y, const Axes& axes) const {
  return hammingDistance(x, y, false, axes);
}

SDVariable SDBaseMath::dotImpl(V x, V y, Flag keepDims, const Axes& axes) const {
  requireSameType(x, y);
  require(x, kNumeric);
  return castLike(sum(widened(x) * widened(y), keepDims, axes), x);
}

SDVariable SDMath::euclideanDistanceImpl(V x, V y, Flag keepDims, const Axes& axes) const {
  return castLike(x.sd().norm2(wideDifference(x, y), keepDims, axes), x);
}

SDVariable SDMath::manhattanDistanceImpl(V x, V y, Flag keepDims, const Axes& axes) const {
  return castLike(x.sd().norm1(wideDifference(x, y), keepDims, axes), x);
}

SDVariable SDMath::cosineSimilarityImpl(V x, V y, Flag keepDims, const Axes& axes) const {
  return finishReduction(keptCosine(x, y, axes), x, {axes.values, keepDims});
}

SDVariable SDMath::cosineDistanceImpl(V x, V y, Flag keepDims, const Axes& axes) const {
  return finishReduction(1 - keptCosine(x, y, axes), x, {axes.values, keepDims});
}

SDVariable SDMath::jaccardDistanceImpl(V x, V y, Flag keepDims, const Axes& axes) const {
  const SDBase sd = x.sd();
  const SDVariable joint = sd.sum(inDouble(max(require(x, kFloating), y)), keepDims, axes);
  // max - min is abs(x - y), so nothing need cancel.
  const SDVariable apart = sd.norm1(inDouble(x) - inDouble(y), keepDims, axes);
  return castLike(quotientOrZero(apart, joint), x);
}

SDVariable SDMath::hammingDistanceImpl(V x, V y, Flag keepDims, const Axes& axes) const {
  const SDVariable count = countNonZero(x.sd().neq(require(x, kNumericOrBool), y), keepDims, axes);
  return isFloating(x.dataType()) ? castLike(count, x) : count;
}

}  // namespace tapeless
