// log, and the functions that are made from it. Each is within 4 ULP over its whole range.

#include <cmath>
#include <numbers>

#include "kernels/routines/exponential-inl.h"

#if defined(TAPELESS_KERNELS_ROUTINES_LOGARITHM_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPELESS_KERNELS_ROUTINES_LOGARITHM_INL_H
#undef TAPELESS_KERNELS_ROUTINES_LOGARITHM_INL_H
#else
#define TAPELESS_KERNELS_ROUTINES_LOGARITHM_INL_H
#endif

HWY_BEFORE_NAMESPACE();
namespace tapeless::kernels::HWY_NAMESPACE {

/// A positive normal number as 2^exponent (1 + fraction), with 1 + fraction in [sqrt 1/2, sqrt 2).
/// Then log(1 + fraction) = 2 atanh(s), where s = fraction / (2 + fraction) is small.
template <class V>
struct Decomposed {
  HWY_INLINE explicit Decomposed(V x) {
    const Bits<V> low = bitsOf(splat<V>(std::numbers::sqrt2_v<Lane<V>> / 2));
    const Bits<V> power = hn::ShiftRight<kFractionBits<V>>(hn::Sub(bitsOf(x), low));
    exponentField = hn::ShiftLeft<kFractionBits<V>>(power);
    fraction = hn::Sub(fromBits<V>(hn::Sub(bitsOf(x), exponentField)), splat<V>(1));
    if constexpr (HWY_TARGET == HWY_AVX2 && sizeof(Lane<V>) == 8) {  // Which cannot convert these.
      const V rounder = splat<V>(kRounder<V>);
      exponent = hn::Sub(fromBits<V>(hn::Add(power, bitsOf(rounder))), rounder);
    } else {
      exponent = hn::ConvertTo(kTag<V>, power);
    }
  }

  V exponent;
  V fraction;
  Bits<V> exponentField;  ///< Taken from the bits of a number, it divides that by 2^exponent.
};

template <class V>
HWY_INLINE V logOfParts(V exponent, V fraction) {
  const V s = hn::Div(fraction, hn::Add(fraction, splat<V>(2)));
  const V z = hn::Mul(s, s);
  const V series = hn::MulAdd(z, polynomial(z, Fitted<V>::kAtanh), splat<V>(Fitted<V>::kThird[0]));
  // 2s = fraction - s fraction, which keeps the rounding of s out of the leading term.
  const V rest = hn::NegMulAdd(hn::Add(z, z), series, fraction);
  return hn::MulAdd(exponent, splat<V>(Fitted<V>::kLn2[0]), hn::NegMulAdd(s, rest, fraction));
}

/// log(x) for a positive normal x.
template <class V>
HWY_INLINE V logOfNormal(V x) {
  const Decomposed<V> parts(x);
  return logOfParts(parts.exponent, parts.fraction);
}

/// log(x) / 2 for a positive normal x, with about ten bits more than the type has.
template <class V>
HWY_INLINE TwoPart<V> preciseHalfLog(V x) {
  const Decomposed<V> parts(x);
  const V f = parts.fraction;
  const V inverse = hn::Div(splat<V>(1), hn::Add(f, splat<V>(2)));
  const V s = hn::Mul(f, inverse);
  const V sLow = hn::Mul(hn::NegMulAdd(s, f, hn::NegMulAdd(s, splat<V>(2), f)), inverse);
  const auto [z, zLow] = exactProduct(s, s);
  const auto [cube, cubeLow] = exactProduct(z, s);

  // atanh(s): s + s^3 / 3 in `head`, then all that this leaves out.
  const V third = splat<V>(Fitted<V>::kThird[0]);
  const V head = hn::MulAdd(cube, third, s);
  V low = hn::Add(hn::MulAdd(cube, third, hn::Sub(s, head)), hn::MulAdd(sLow, z, sLow));
  low = hn::MulAdd(hn::MulAdd(zLow, s, cubeLow), third, low);
  const V series = hn::MulAdd(z, polynomial(z, Fitted<V>::kAtanh), splat<V>(Fitted<V>::kThird[1]));
  low = hn::MulAdd(cube, series, low);

  const V halfLn2 = splat<V>(Fitted<V>::kLn2[0] / 2);
  const V high = hn::MulAdd(parts.exponent, halfLn2, head);
  low = hn::Add(low, hn::Add(hn::MulSub(parts.exponent, halfLn2, high), head));
  return {high, hn::MulAdd(parts.exponent, splat<V>(Fitted<V>::kLn2[1] / 2), low)};
}

/// Whether x is anything but a positive normal number up to `limit`.
template <class V>
HWY_INLINE MaskOf<V> isIrregular(V x, Lane<V> limit) {
  const hn::RebindToUnsigned<hn::DFromV<V>> tag;
  const auto lowest = hn::BitCast(tag, splat<V>(Limits<V>::min()));
  const auto range = hn::Sub(hn::BitCast(tag, splat<V>(limit)), lowest);
  return hn::RebindMask(kTag<V>, hn::Gt(hn::Sub(hn::BitCast(tag, x), lowest), range));
}

/// Puts log(x) into the `irregular` lanes of `results`. Zeros and negative numbers can be most of
/// the data when a later step masks them, so they are not left to the C library.
template <class V>
HWY_INLINE V withIrregularLogs(V results, MaskOf<V> irregular, V x) {
  if (HWY_LIKELY(hn::AllFalse(kTag<V>, irregular))) return results;
  const V zero = splat<V>(0);
  const V special = hn::IfThenElse(hn::Eq(x, zero), splat<V>(-Limits<V>::infinity()),
                                   splat<V>(Limits<V>::quiet_NaN()));
  return exceptWhere(hn::And(irregular, hn::Gt(x, zero)),
                     hn::IfThenElse(irregular, special, results), x, x,
                     [](Lane<V> lane, Lane<V>) { return std::log(lane); });
}

template <class V>
HWY_INLINE V log(V x) {
  const V y = logOfNormal(x);
  return withIrregularLogs(y, isIrregular(x, Limits<V>::max()), x);
}

/// For x above -1 and up to a quarter of the largest number. Loses the sign of a zero.
template <class V>
HWY_INLINE V log1pBounded(V x) {
  const V one = splat<V>(1);
  const V sum = hn::Add(one, x);
  const V lost = hn::Sub(x, hn::Sub(sum, one));
  const Decomposed<V> parts(sum);
  const V scale = fromBits<V>(hn::Sub(bitsOf(one), parts.exponentField));
  return logOfParts(parts.exponent, hn::MulAdd(lost, scale, parts.fraction));
}

template <class V>
HWY_INLINE V log1p(V x) {
  const V sum = hn::Add(splat<V>(1), x);
  const V y = hn::CopySign(log1pBounded(x), x);
  return withIrregularLogs(y, isIrregular(sum, Limits<V>::max() / 4), sum);
}

template <class V>
HWY_INLINE V softplus(V x) {
  // log(1 + e), for an e so small that the exponent of 1 + e is 0 or 1.
  const V e = expOfMinusAbs(x);
  const MaskOf<V> halved = hn::Gt(e, splat<V>(std::numbers::sqrt2_v<Lane<V>> - 1));
  const V fraction = hn::IfThenElse(halved, hn::MulSub(e, splat<V>(0.5), splat<V>(0.5)), e);
  const V y = logOfParts(hn::IfThenElseZero(halved, splat<V>(1)), fraction);
  return hn::Add(greaterOrSecond(splat<V>(0), x), y);
}

/// Up to this, a square is far from overflowing.
template <class V>
HWY_INLINE V squareLimit() {
  return splat<V>(0x1p60F, 0x1p500);
}

template <class V>
HWY_INLINE V asinh(V x) {
  const V one = splat<V>(1);
  const V a = hn::Abs(x);
  const V ratio = hn::Div(a, hn::Add(one, hn::Sqrt(hn::MulAdd(a, a, one))));
  const V y = timesSignOf(log1pBounded(hn::MulAdd(a, ratio, a)), x);
  return exceptBeyond<[](Lane<V> lane) { return std::asinh(lane); }>(squareLimit<V>(), y, x);
}

template <class V>
HWY_INLINE V acosh(V x) {
  const V t = hn::Sub(x, splat<V>(1));
  const V y = log1pBounded(hn::Add(t, hn::Sqrt(hn::MulAdd(t, t, hn::Add(t, t)))));
  const V inDomain = hn::IfNegativeThenElse(t, splat<V>(Limits<V>::quiet_NaN()), y);
  return exceptBeyond<[](Lane<V> lane) { return std::acosh(lane); }>(squareLimit<V>(), inDomain, x);
}

template <class V>
HWY_INLINE V atanh(V x) {
  const V a = hn::Abs(x);
  const V y = log1p(hn::Div(hn::Add(a, a), hn::Sub(splat<V>(1), a)));
  return timesSignOf(hn::Mul(splat<V>(0.5), y), x);
}

/// Exact where the result is a number that the type can hold, such as 10^2.
template <class V>
HWY_INLINE V pow(V x, V y) {
  const V zero = splat<V>(0);
  const V a = hn::Abs(x);
  const TwoPart<V> halfLog = preciseHalfLog(a);
  const V twice = hn::Add(y, y);
  TwoPart<V> exponent = exactProduct(twice, halfLog.high);
  exponent.low = hn::MulAdd(twice, halfLog.low, exponent.low);
  const V rough = hn::Add(exponent.high, exponent.low);
  const PowerOfTwo<V> power(rough);
  V result = power.times(expReduced(power.reduce(exponent)));

  const MaskOf<V> vanishes = hn::And(hn::Eq(a, zero), hn::Gt(y, zero));
  result = hn::IfThenElse(hn::Gt(rough, expOverflow<V>()), splat<V>(Limits<V>::infinity()), result);
  result = hn::IfThenZeroElse(hn::Or(vanishes, hn::Lt(rough, expUnderflow<V>())), result);

  // Only a whole power of a negative number is real, and an odd one keeps the sign.
  const V rounded = hn::Add(y, splat<V>(kRounder<V>));
  const MaskOf<V> whole = hn::Eq(hn::Sub(rounded, splat<V>(kRounder<V>)), y);
  const V odd = fromBits<V>(hn::ShiftLeft<8 * sizeof(Lane<V>) - 1>(bitsOf(rounded)));
  const V fractional = hn::IfThenElse(hn::Lt(x, zero), splat<V>(Limits<V>::quiet_NaN()), result);
  result = hn::IfThenElse(whole, hn::Xor(result, hn::And(odd, x)), fractional);

  const MaskOf<V> rare = hn::Or(hn::AndNot(vanishes, isIrregular(a, Limits<V>::max())),
                                hn::Not(hn::Lt(hn::Abs(y), splat<V>(kRounder<V> / 4))));
  return exceptWhere(rare, result, x, y, [](Lane<V> b, Lane<V> e) { return std::pow(b, e); });
}

}  // namespace tapeless::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
