// Special functions.

#include <cmath>
#include <numbers>

#include "ops/building/toolkit.h"

namespace tapeless {
namespace {

using V = const SDVariable&;

/// The standard normal density at t over the probability beyond t, by Laplace's continued fraction.
SDVariable inverseMillsRatio(V t, int depth) {
  SDVariable fraction = t;
  for (int k = depth; k > 0; --k) fraction = t + k / fraction;
  return fraction;
}

}  // namespace

SDVariable SDMath::lgammaImpl(V x) const { return elementwise(Routine::Lgamma, {x}); }
SDVariable SDMath::digammaImpl(V x) const { return elementwise(Routine::Digamma, {x}); }
SDVariable SDMath::erfinvImpl(V x) const { return elementwise(Routine::Erfinv, {x}); }

SDVariable SDMath::polygammaImpl(int64_t n, V x) const {
  constexpr int64_t kHighestOrder = 1000;
  if (n < 0 || n > kHighestOrder) {
    throw ValueError("the order must be from 0 to ", kHighestOrder, ", not ", n);
  }
  if (n == 0) return digamma(x);
  const SDVariable wide = widened(require(x, kFloating));
  return castLike(elementwise(Routine::Polygamma, {numberLike(wide, n), wide}), x);
}

SDVariable SDMath::logNormalCdfImpl(V x) const {
  const SDBase sd = x.sd();
  const SDVariable wide = widened(require(x, kFloating));
  const bool isDouble = wide.dataType() == DataType::DOUBLE;
  const SDVariable isAbove = wide > 0;
  const SDVariable t = sd.where(wide, -wide, isAbove);  // Unlike abs, it is smooth on either side.
  const SDVariable tail = 0.5 * erfc(t * (std::numbers::sqrt2 / 2));
  // Well before the tail underflows, the continued fraction has converged.
  const SDVariable far = -0.5 * t * t - 0.5 * std::log(2 * std::numbers::pi) -
                         log(inverseMillsRatio(t, isDouble ? 14 : 8));
  const SDVariable below = sd.where(far, log(tail), t > (isDouble ? 10 : 5));
  return castLike(sd.where(log1p(-tail), below, isAbove), x);
}

SDVariable SDMath::logAddExpImpl(V x, V y) const {
  const SDBase sd = x.sd();
  requireSameType(require(x, kFloating), y);
  const SDVariable firstIsLarger = x > y;
  const SDVariable larger = widened(sd.where(x, y, firstIsLarger));
  const SDVariable smaller = widened(sd.where(y, x, firstIsLarger));
  const SDVariable gap = sd.where(0, smaller - larger, sd.eq(x, y) && isInfinite(x));
  return castLike(larger + elementwise(Routine::Softplus, {gap}), x);
}

}  // namespace tapeless
