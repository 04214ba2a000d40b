// The circular functions and their inverses. Each is within 4 ULP over its whole range.

#include <cmath>
#include <numbers>

#include "kernels/routines/math_tools-inl.h"

#if defined(TAPELESS_KERNELS_ROUTINES_TRIGONOMETRY_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPELESS_KERNELS_ROUTINES_TRIGONOMETRY_INL_H
#undef TAPELESS_KERNELS_ROUTINES_TRIGONOMETRY_INL_H
#else
#define TAPELESS_KERNELS_ROUTINES_TRIGONOMETRY_INL_H
#endif

HWY_BEFORE_NAMESPACE();
namespace tapeless::kernels::HWY_NAMESPACE {

/// An angle as a number of quarter turns and a rest of at most pi / 4.
template <class V>
struct ReducedAngle {
  /// Larger angles need more digits of pi, and are left to the C library.
  static HWY_INLINE V limit() { return splat<V>(0x1p17F, 0x1p30); }

  /// Reduces |x| + extraTurns pi / 2.
  HWY_INLINE ReducedAngle(V x, int extraTurns) {
    const V rounder = splat<V>(kRounder<V> + static_cast<Lane<V>>(extraTurns));
    V rest = hn::Abs(x);
    const V rounded = hn::MulAdd(rest, splat<V>(2 * std::numbers::inv_pi_v<Lane<V>>), rounder);
    const V count = hn::Sub(rounded, rounder);
    HWY_UNROLL(3)
    for (const Lane<V> part : Fitted<V>::kHalfPi) rest = hn::NegMulAdd(count, splat<V>(part), rest);
    const V square = hn::Mul(rest, rest);
    turns = bitsOf(rounded);
    sinOfRest = oddPolynomial(rest, square, Fitted<V>::kSin);
    cosOfRest = hn::MulAdd(square, polynomial(square, Fitted<V>::kCos), splat<V>(1));
  }

  /// A number whose sign bit is that bit of `turns`.
  template <int kBit>
  HWY_INLINE V turnBit() const {
    return fromBits<V>(hn::ShiftLeft<8 * sizeof(Lane<V>) - 1 - kBit>(turns));
  }

  HWY_INLINE V sin() const {
    return timesSignOf(hn::IfNegativeThenElse(turnBit<0>(), cosOfRest, sinOfRest), turnBit<1>());
  }

  HWY_INLINE V tan() const {
    const V odd = turnBit<0>();
    return hn::Div(hn::IfNegativeThenElse(odd, hn::Neg(cosOfRest), sinOfRest),
                   hn::IfNegativeThenElse(odd, sinOfRest, cosOfRest));
  }

  Bits<V> turns;  ///< Only the low bits count.
  V sinOfRest;
  V cosOfRest;
};

template <class V>
HWY_INLINE V sin(V x) {
  const V y = timesSignOf(ReducedAngle<V>(x, 0).sin(), x);
  return exceptBeyond<[](Lane<V> lane) { return std::sin(lane); }>(ReducedAngle<V>::limit(), y, x);
}

template <class V>
HWY_INLINE V cos(V x) {
  const V y = ReducedAngle<V>(x, 1).sin();
  return exceptBeyond<[](Lane<V> lane) { return std::cos(lane); }>(ReducedAngle<V>::limit(), y, x);
}

template <class V>
HWY_INLINE V tan(V x) {
  const V y = timesSignOf(ReducedAngle<V>(x, 0).tan(), x);
  return exceptBeyond<[](Lane<V> lane) { return std::tan(lane); }>(ReducedAngle<V>::limit(), y, x);
}

template <class V>
HWY_INLINE V quarterTurnMinus(V angle) {
  return hn::Sub(splat<V>(Fitted<V>::kHalfPi[0]), angle);
}

/// pi - angle where the sign bit of `x` is set, else `angle`.
template <class V>
HWY_INLINE V mirrorIfNegative(V x, V angle) {
  return hn::IfNegativeThenElse(x, hn::Sub(splat<V>(std::numbers::pi_v<Lane<V>>), angle), angle);
}

/// asin |x| where `small`, which stands for |x| <= 1/2, and acos |x| elsewhere. That is twice the
/// arc sine of sqrt((1 - |x|) / 2), so one polynomial serves both.
template <class V>
HWY_INLINE V asinOrAcos(V x, MaskOf<V> small) {
  const V half = splat<V>(0.5);
  const V a = hn::Abs(x);
  const V square = hn::IfThenElse(small, hn::Mul(a, a), hn::NegMulAdd(half, a, half));
  const V root = hn::Sqrt(square);
  return oddPolynomial(hn::IfThenElse(small, a, hn::Add(root, root)), square, Fitted<V>::kAsin);
}

template <class V>
HWY_INLINE V asin(V x) {
  const MaskOf<V> small = hn::Le(hn::Abs(x), splat<V>(0.5));
  const V angle = asinOrAcos(x, small);
  return timesSignOf(hn::IfThenElse(small, angle, quarterTurnMinus(angle)), x);
}

template <class V>
HWY_INLINE V acos(V x) {
  const MaskOf<V> small = hn::Le(hn::Abs(x), splat<V>(0.5));
  const V angle = asinOrAcos(x, small);
  return hn::IfThenElse(small, quarterTurnMinus(timesSignOf(angle, x)), mirrorIfNegative(x, angle));
}

/// The angle of a point with no negative coordinate, unless both are 0 or both are infinite.
template <class V>
HWY_INLINE V firstQuadrantAngle(V y, V x) {
  const MaskOf<V> steep = hn::Gt(y, x);
  const V slope = hn::Div(hn::IfThenElse(steep, x, y), hn::IfThenElse(steep, y, x));
  const V angle = oddPolynomial(slope, hn::Mul(slope, slope), Fitted<V>::kAtan);
  return hn::IfThenElse(steep, quarterTurnMinus(angle), angle);
}

template <class V>
HWY_INLINE V atan(V x) {
  return timesSignOf(firstQuadrantAngle(hn::Abs(x), splat<V>(1)), x);
}

template <class V>
HWY_INLINE V atan2(V y, V x) {
  const V up = hn::Abs(y);
  const V across = hn::Abs(x);
  const V diagonal =
      hn::IfThenZeroElse(hn::Eq(up, splat<V>(0)), splat<V>(Fitted<V>::kHalfPi[0] / 2));
  const V angle = hn::IfThenElse(hn::Eq(up, across), diagonal, firstQuadrantAngle(up, across));
  return timesSignOf(mirrorIfNegative(x, angle), y);
}

}  // namespace tapeless::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
