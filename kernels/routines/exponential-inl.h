// exp, and the functions that are made from it. Each is within 4 ULP over its whole range.

#include <cmath>
#include <numbers>

#include "kernels/routines/math_tools-inl.h"

#if defined(TAPELESS_KERNELS_ROUTINES_EXPONENTIAL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPELESS_KERNELS_ROUTINES_EXPONENTIAL_INL_H
#undef TAPELESS_KERNELS_ROUTINES_EXPONENTIAL_INL_H
#else
#define TAPELESS_KERNELS_ROUTINES_EXPONENTIAL_INL_H
#endif

HWY_BEFORE_NAMESPACE();
namespace tapeless::kernels::HWY_NAMESPACE {

/// The power of two nearest to exp(x). Dividing it out leaves exp(r), with |r| <= ln(2) / 2.
template <class V>
class PowerOfTwo {
 public:
  HWY_INLINE explicit PowerOfTwo(V x)
      : biased_(hn::MulAdd(x, splat<V>(std::numbers::log2e_v<Lane<V>>), splat<V>(kBias))),
        exponent_(hn::Sub(biased_, splat<V>(kBias))) {}

  /// Takes the power's logarithm from `x`. The high part of the result is exact.
  HWY_INLINE TwoPart<V> reduce(TwoPart<V> x) const {
    return {minusPart(x.high, 0), minusPart(x.low, 1)};
  }
  HWY_INLINE V reduce(V x) const { return minusPart(minusPart(x, 0), 1); }

  /// The power itself, if it is a normal number.
  HWY_INLINE V value() const { return valueOf(biased_); }

  /// `y` times the power, which may lie a little outside the range of the type.
  HWY_INLINE V times(V y) const {
#if HWY_TARGET == HWY_AVX3
    if constexpr (sizeof(Lane<V>) == sizeof(float)) {
      return V{_mm512_scalef_ps(y.raw, exponent_.raw)};
    } else {
      return V{_mm512_scalef_pd(y.raw, exponent_.raw)};
    }
#else
    const V half = hn::MulAdd(exponent_, splat<V>(0.5), splat<V>(kBias));
    const V otherHalf = hn::Add(hn::Sub(biased_, half), splat<V>(kBias));
    return hn::Mul(hn::Mul(y, valueOf(half)), valueOf(otherHalf));
#endif
  }

 private:
  static constexpr Lane<V> kBias = kRounder<V> + (Limits<V>::max_exponent - 1);

  static HWY_INLINE V valueOf(V biased) {
    return fromBits<V>(hn::ShiftLeft<kFractionBits<V>>(bitsOf(biased)));
  }

  HWY_INLINE V minusPart(V x, int part) const {
    return hn::NegMulAdd(exponent_, splat<V>(Fitted<V>::kLn2[part]), x);
  }

  V biased_;  ///< Its low bits are the exponent field of the power.
  V exponent_;
};

/// Below this, exp rounds to 0.
template <class V>
HWY_INLINE V expUnderflow() {
  return splat<V>(-104, -746);
}

/// Above this, exp is infinite.
template <class V>
HWY_INLINE V expOverflow() {
  return splat<V>(89, 710);
}

/// Up to this, the power of two nearest to exp is finite.
template <class V>
HWY_INLINE V expSafeLimit() {
  return splat<V>(88, 709);
}

/// exp(r) - 1, for a reduced r.
template <class V>
HWY_INLINE V expm1Reduced(V r) {
  return hn::MulAdd(hn::Mul(r, r), polynomial(r, Fitted<V>::kExp), r);
}

/// exp(r), for a reduced r. Errors before the last rounding stay below half a unit, so a result
/// that the type can hold comes out exactly.
template <class V>
HWY_INLINE V expReduced(TwoPart<V> r) {
  const V sum = hn::Add(r.high, r.low);
  const V head = hn::Add(splat<V>(1), sum);
  const V lost = hn::Add(hn::Add(hn::Sub(splat<V>(1), head), r.high), r.low);
  return hn::Add(head, hn::MulAdd(hn::Mul(sum, sum), polynomial(sum, Fitted<V>::kExp), lost));
}

/// For x up to `expOverflow`.
template <class V>
HWY_INLINE V expBounded(V x) {
  const PowerOfTwo<V> power(x);
  const V y = power.times(hn::Add(expm1Reduced(power.reduce(x)), splat<V>(1)));
  return hn::IfThenElseZero(hn::Not(hn::Lt(x, expUnderflow<V>())), y);
}

/// For x from -80 to `expSafeLimit`. Loses the sign of a zero.
template <class V>
HWY_INLINE V expm1Bounded(V x) {
  const PowerOfTwo<V> power(x);
  const V scale = power.value();
  return hn::MulAdd(scale, expm1Reduced(power.reduce(x)), hn::Sub(scale, splat<V>(1)));
}

template <class V>
HWY_INLINE V exp(V x) {
  return expBounded(lessOrSecond(expOverflow<V>(), x));
}

template <class V>
HWY_INLINE V expm1(V x) {
  const V y = expm1Bounded(greaterOrSecond(splat<V>(-40), x));
  return exceptWhere(hn::Gt(x, expSafeLimit<V>()), hn::CopySign(y, x), x, x,
                     [](Lane<V> lane, Lane<V>) { return std::expm1(lane); });
}

template <class V>
HWY_INLINE V sinh(V x) {
  const V e = expm1Bounded(hn::Abs(x));
  const V y = hn::Mul(splat<V>(0.5), hn::Add(e, hn::Div(e, hn::Add(e, splat<V>(1)))));
  return exceptBeyond<[](Lane<V> lane) { return std::sinh(lane); }>(expSafeLimit<V>(),
                                                                    timesSignOf(y, x), x);
}

template <class V>
HWY_INLINE V cosh(V x) {
  const V e = expBounded(hn::Abs(x));
  const V y = hn::MulAdd(splat<V>(0.5), e, hn::Div(splat<V>(0.5), e));
  return exceptBeyond<[](Lane<V> lane) { return std::cosh(lane); }>(expSafeLimit<V>(), y, x);
}

template <class V>
HWY_INLINE V tanh(V x) {
  const V a = lessOrSecond(splat<V>(20), hn::Abs(x));
  const V e = expm1Bounded(hn::Add(a, a));
  return timesSignOf(hn::Div(e, hn::Add(e, splat<V>(2))), x);
}

template <class V>
HWY_INLINE V expOfMinusAbs(V x) {
  return expBounded(hn::Or(x, hn::SignBit(kTag<V>)));
}

template <class V>
HWY_INLINE V sigmoid(V x) {
  const V one = splat<V>(1);
  const V small = expOfMinusAbs(x);
  return hn::Div(hn::IfNegativeThenElse(x, small, one), hn::Add(one, small));
}

template <class V>
HWY_INLINE V swish(V x) {
  return hn::Mul(greaterOrSecond(splat<V>(Limits<V>::lowest()), x), sigmoid(x));
}

/// It cancels around its zero near -1.28, where only its absolute error is small.
template <class V>
HWY_INLINE V swishSlope(V x) {
  const V small = expOfMinusAbs(x);
  const V larger = hn::Div(splat<V>(1), hn::Add(splat<V>(1), small));
  const V smaller = hn::Mul(small, larger);
  return hn::Add(hn::IfNegativeThenElse(x, smaller, larger),
                 mulOrZero(x, hn::Mul(smaller, larger)));
}

template <class V>
HWY_INLINE V erf(V x) {
  const V minusA = greaterOrSecond(splat<V>(-4, -6), hn::Or(x, hn::SignBit(kTag<V>)));
  const V logErfc = hn::MulAdd(minusA, polynomial(hn::Neg(minusA), Fitted<V>::kErf), minusA);
  return hn::CopySign(expm1Bounded(logErfc), x);
}

/// erfc(x), and on the way exp(-x^2).
template <class V>
HWY_INLINE V erfcAndBell(V x, V& wholeBell) {
  const V limit = splat<V>(10.25, 27.5);  // From here on the result rounds to 0.
  const V a = lessOrSecond(limit, hn::Abs(x));
  const V t = hn::Div(a, hn::Add(a, splat<V>(3)));
  const V excess = hn::Mul(t, polynomial(hn::Sub(t, splat<V>(0.5)), Fitted<V>::kErfc));
  // exp would magnify the rounding of a^2 hundreds of times.
  const TwoPart<V> exponent = exactProduct(a, hn::Neg(a));
  const PowerOfTwo<V> power(exponent.high);
  const V bell = expReduced(power.reduce(exponent));
  const V divisor = hn::MulAdd(a, splat<V>(2), splat<V>(1));
  const V y = power.times(hn::Div(hn::MulAdd(bell, excess, bell), divisor));
  wholeBell = power.times(bell);
  return hn::IfNegativeThenElse(x, hn::Sub(splat<V>(2), y), y);
}

template <class V>
HWY_INLINE V erfc(V x) {
  V bell;
  return erfcAndBell(x, bell);
}

template <class V>
HWY_INLINE V minusOverSqrt2(V x) {
  return hn::Mul(x, splat<V>(-std::numbers::sqrt2_v<Lane<V>> / 2));
}

/// x times the normal distribution function. Far below 0 the rounding of x / sqrt(2) costs about
/// x^2 ULP.
template <class V>
HWY_INLINE V gelu(V x) {
  const V finiteBelow = greaterOrSecond(splat<V>(Limits<V>::lowest()), x);
  return hn::Mul(hn::Mul(finiteBelow, splat<V>(0.5)), erfc(minusOverSqrt2(x)));
}

template <class V>
HWY_INLINE V geluSlope(V x) {
  constexpr Lane<V> kPeak = std::numbers::inv_sqrtpi_v<Lane<V>> / std::numbers::sqrt2_v<Lane<V>>;
  V bell;
  const V twiceBelow = erfcAndBell(minusOverSqrt2(x), bell);
  return hn::MulAdd(twiceBelow, splat<V>(0.5), mulOrZero(hn::Mul(x, splat<V>(kPeak)), bell));
}

}  // namespace tapeless::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
