#include "ops/statistics/squares.h"

namespace tapeless {

SDVariable inDouble(const SDVariable& x) {
  return x.sd().castTo(require(x, kFloating), DataType::DOUBLE);
}

Squarable::Squarable(const SDVariable& x, const Axes& axes, double beside)
    : scale(x.sd().constant(1.0)), values(inDouble(x)) {
  if (x.dataType() != DataType::DOUBLE) return;
  const SDBase sd = x.sd();
  const SDVariable peak = sd.max(abs(x), true, axes);
  scale = sd.where(sd.constant(0x1p-600), scale, peak > 1e100);
  if (beside < 1e-100) scale = sd.where(sd.constant(0x1p600), scale, peak < 1e-100);
  values *= scale;
}

SDVariable flatRoot(const SDVariable& x) { return elementwise(Variant::FlatRoot, {x}); }

SDVariable quotientOrZero(const SDVariable& x, const SDVariable& divisor) {
  return keptWhere(x / divisor, x.sd().neq(divisor, 0));
}

SDVariable keptNorm(const SDVariable& x, const Axes& axes) {
  const Squarable safe(x, axes);
  return flatRoot(x.sd().squaredNorm(safe.values, true, axes)) / safe.scale;
}

SDVariable finishReduction(const SDVariable& kept, const SDVariable& x, const ReduceOver& over) {
  return castLike(over.fromKept(kept), x);
}

}  // namespace tapeless
