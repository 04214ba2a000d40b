// Variances and entropies.

#include <numbers>

#include "ops/shape/checks.h"
#include "ops/statistics/squares.h"

namespace tapeless {
namespace {

using V = const SDVariable&;

/// How each slice lies about its mean, in two passes. The first finds the mean. The second sums the
/// squares about it, and also measures its rounding error, so that equal values give exactly 0.
struct Deviations {
  Deviations(V x, const Axes& axes) : count(castLike(sizeOver(x, axes.values), x)) {
    const SDBase sd = x.sd();
    const SDVariable rough = x - sd.stopGradient(sd.mean(x, true, axes));
    const SDVariable total = sd.sum(rough, true, axes);
    const SDVariable error = total / count;
    values = rough - error;
    squares = sd.replaceWhere(sd.squaredNorm(rough, true, axes) - total * error, 0,
                              Conditions::lessThan(0));
  }

  SDVariable variance(bool biasCorrected) const {
    return squares / (count - (biasCorrected ? 1 : 0));
  }

  SDVariable count;
  SDVariable values;
  SDVariable squares;  ///< Their sum, with the axes kept. NaN for an empty slice.
};

SDVariable wideEntropy(V x, Flag keepDims, const Axes& axes) {
  const SDBase sd = x.sd();
  const SDVariable wide = widened(require(x, kFloating));
  return 0 - sd.dot(wide, log(sd.replaceWhere(wide, 1, Conditions::equals(0))), keepDims, axes);
}

}  // namespace

SDVariable SDMath::entropyImpl(V x, const Axes& axes) const { return entropy(x, false, axes); }
SDVariable SDMath::shannonEntropyImpl(V x, const Axes& axes) const {
  return shannonEntropy(x, false, axes);
}
SDVariable SDMath::logEntropyImpl(V x, const Axes& axes) const {
  return logEntropy(x, false, axes);
}

SDVariable SDBaseMath::varianceImpl(V x, Flag biasCorrected, const Axes& axes) const {
  return variance(x, biasCorrected, false, axes);
}

SDVariable SDBaseMath::standardDeviationImpl(V x, Flag biasCorrected, const Axes& axes) const {
  return standardDeviation(x, biasCorrected, false, axes);
}

SDVariable SDBaseMath::varianceImpl(V x, Flag biasCorrected, Flag keepDims,
                                    const Axes& axes) const {
  const Squarable safe(x, axes);
  const SDVariable scaled = Deviations(safe.values, axes).variance(biasCorrected);
  return finishReduction(scaled / safe.scale / safe.scale, x, {axes.values, keepDims});
}

SDVariable SDBaseMath::standardDeviationImpl(V x, Flag biasCorrected, Flag keepDims,
                                             const Axes& axes) const {
  const Squarable safe(x, axes);
  const Deviations deviations(safe.values, axes);
  const SDVariable variance = deviations.variance(biasCorrected);
  // One element never deviates, so there the 0 is no kink.
  const SDVariable root =
      x.sd().where(flatRoot(variance), stopGradient(variance), deviations.count > 1);
  return finishReduction(root / safe.scale, x, {axes.values, keepDims});
}

SDVariable SDMath::standardizeImpl(V x, const Axes& axes) const {
  const Deviations deviations(Squarable(x, axes).values, axes);
  const SDVariable root = sqrt(deviations.variance(false));
  return castLike(deviations.values * quotientOrZero(numberLike(root, 1), root), x);
}

Vars SDMath::momentsImpl(V x, const Axes& axes, Flag keepDims) const {
  return {x.sd().mean(x, keepDims, axes), x.sd().variance(x, false, keepDims, axes)};
}

Vars SDMath::normalizeMomentsImpl(V counts, V means, V variances, Num shift) const {
  requireSameType(require(means, kFloating), variances);
  const SDVariable n =
      counts.sd().castTo(requireScalar(require(counts, kNumeric)), DataType::DOUBLE);
  const SDVariable shiftedMean = inDouble(means) / n;
  return {castLike(shiftedMean + shift.as<double>(), means),
          castLike(inDouble(variances) / n - square(shiftedMean), means)};
}

SDVariable SDMath::entropyImpl(V x, Flag keepDims, const Axes& axes) const {
  return castLike(wideEntropy(x, keepDims, axes), x);
}

SDVariable SDMath::shannonEntropyImpl(V x, Flag keepDims, const Axes& axes) const {
  return castLike(wideEntropy(x, keepDims, axes) / std::numbers::ln2, x);
}

SDVariable SDMath::logEntropyImpl(V x, Flag keepDims, const Axes& axes) const {
  return castLike(log(wideEntropy(x, keepDims, axes)), x);
}

}  // namespace tapeless
