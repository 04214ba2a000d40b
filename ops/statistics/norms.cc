// Norms, the other reductions of abs(x), and clipping by a norm.

#include "ops/reduction/variable_axes.h"
#include "ops/shape/checks.h"
#include "ops/statistics/squares.h"

namespace tapeless {
namespace {

using V = const SDVariable&;

constexpr std::string_view kBadClip = "the largest norm allowed cannot be negative or NaN";

SDVariable limitOf(V x, Num clip) {
  if (clip >= 0) return x.sd().constant(clip.as<double>());
  throw ValueError(kBadClip, ", but it is ", clip);
}

/// `x`, with each slice whose norm is above `limit` scaled to that. Those two are DOUBLE.
template <class NormOf>
SDVariable scaledDownTo(V limit, V x, const NormOf& normOf) {
  const SDBase sd = x.sd();
  SDVariable shrink = sd.constant(1.0);
  SDVariable data = x;
  if (x.dataType() == DataType::DOUBLE) {  // Then the norm itself can overflow.
    shrink = sd.where(sd.constant(0x1p-64), shrink, sd.normmax(x) > 1e290);
    data *= shrink;
  }
  const SDVariable norm = normOf(data);
  // limit / norm could underflow.
  return sd.where(castLike(inDouble(data) / norm * limit, x), x, norm > limit * shrink);
}

}  // namespace

SDVariable SDBaseMath::norm1Impl(V x, const Axes& axes) const { return norm1(x, false, axes); }
SDVariable SDBaseMath::norm2Impl(V x, const Axes& axes) const { return norm2(x, false, axes); }
SDVariable SDBaseMath::normmaxImpl(V x, const Axes& axes) const { return normmax(x, false, axes); }
SDVariable SDBaseMath::squaredNormImpl(V x, const Axes& axes) const {
  return squaredNorm(x, false, axes);
}
SDVariable SDMath::asumImpl(V x, const Axes& axes) const { return asum(x, false, axes); }
SDVariable SDMath::amaxImpl(V x, const Axes& axes) const { return amax(x, false, axes); }
SDVariable SDMath::aminImpl(V x, const Axes& axes) const { return amin(x, false, axes); }
SDVariable SDMath::ameanImpl(V x, const Axes& axes) const { return amean(x, false, axes); }
SDVariable SDMath::iamaxImpl(V x, const Axes& axes) const { return iamax(x, false, axes); }
SDVariable SDMath::iaminImpl(V x, const Axes& axes) const { return iamin(x, false, axes); }

SDVariable SDBaseMath::norm1Impl(V x, Flag keepDims, const Axes& axes) const {
  return sum(abs(require(x, kNumeric)), keepDims, axes);
}

SDVariable SDBaseMath::norm2Impl(V x, Flag keepDims, const Axes& axes) const {
  return finishReduction(keptNorm(x, axes), x, {axes.values, keepDims});
}

SDVariable SDBaseMath::normmaxImpl(V x, Flag keepDims, const Axes& axes) const {
  return castLike(scalarMax(max(magnitude(x), keepDims, axes), 0), x);
}

SDVariable SDBaseMath::squaredNormImpl(V x, Flag keepDims, const Axes& axes) const {
  return dot(x, x, keepDims, axes);
}

SDVariable SDMath::asumImpl(V x, Flag keepDims, const Axes& axes) const {
  return x.sd().norm1(x, keepDims, axes);
}

SDVariable SDMath::amaxImpl(V x, Flag keepDims, const Axes& axes) const {
  return x.sd().normmax(x, keepDims, axes);
}

SDVariable SDMath::aminImpl(V x, Flag keepDims, const Axes& axes) const {
  const SDBase sd = x.sd();
  SDVariable least = castLike(sd.min(magnitude(x), keepDims, axes), x);
  if (!isSignedInteger(x.dataType())) return least;
  // Of no elements it is the limit of the signed type, not that of the unsigned magnitudes.
  return sd.where(least, sd.min(x, keepDims, axes), sizeOver(x, axes.values) > 0);
}

SDVariable SDMath::ameanImpl(V x, Flag keepDims, const Axes& axes) const {
  return x.sd().mean(abs(require(x, kFloating)), keepDims, axes);
}

SDVariable SDMath::iamaxImpl(V x, Flag keepDims, const Axes& axes) const {
  return x.sd().argmax(magnitude(x), keepDims, axes);
}

SDVariable SDMath::iaminImpl(V x, Flag keepDims, const Axes& axes) const {
  return x.sd().argmin(magnitude(x), keepDims, axes);
}

SDVariable SDBaseMath::clipByNormImpl(V x, Num clip) const { return x.math().clipByNorm(x, clip); }

SDVariable SDBaseMath::clipByNormImpl(V x, V clip, V axes) const {
  requireSameType(require(x, kFloating), clip);
  if (uniformValue(clip).value_or(0) < 0) throw ValueError(kBadClip, ", but ", clip, " is");
  const SDVariable scalar = requireScalar(clip);
  const SDVariable margin = castTo(scalar >= 0, DataType::INT64) - 1;
  const SDVariable zero = requireNonNegative(margin, margin, ValueError(kBadClip));
  const SDVariable limit = inDouble(scalar) + castTo(zero, DataType::DOUBLE);
  return scaledDownTo(limit, x, [&](V data) {
    return reduceOverVariable(data, axes, true, [](V rows) { return keptNorm(rows, 1); });
  });
}

SDVariable SDMath::clipByNormImpl(V x, Num clip, const Axes& axes) const {
  return scaledDownTo(limitOf(x, clip), x, [&](V data) { return keptNorm(data, axes); });
}

SDVariable SDMath::clipByAvgNormImpl(V x, Num clip, const Axes& axes) const {
  return scaledDownTo(limitOf(x, clip), x, [&](V data) {
    const SDVariable norm = keptNorm(data, axes);
    return norm / castLike(sizeOver(x, axes.values), norm);
  });
}

}  // namespace tapeless
