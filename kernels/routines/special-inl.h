// The gamma functions, erfinv and hypot. Their builders state how accurate they are.

#include <cmath>

#include "kernels/routines/logarithm-inl.h"
#include "kernels/routines/special_functions.h"

#if defined(TAPELESS_KERNELS_ROUTINES_SPECIAL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPELESS_KERNELS_ROUTINES_SPECIAL_INL_H
#undef TAPELESS_KERNELS_ROUTINES_SPECIAL_INL_H
#else
#define TAPELESS_KERNELS_ROUTINES_SPECIAL_INL_H
#endif

HWY_BEFORE_NAMESPACE();
namespace tapeless::kernels::HWY_NAMESPACE {

/// From here on the gamma functions take their asymptotic forms. Below, recurrences lead down to a
/// polynomial.
inline constexpr int kStirlingStart = 8;

/// `results`, with kFunction(x) where x is not a positive normal number.
template <double (*kFunction)(double), class V>
HWY_INLINE V exceptIrregular(V results, V x) {
  return exceptWhere(isIrregular(x, Limits<V>::max()), results, x, x,
                     [](Lane<V> lane, Lane<V>) { return static_cast<Lane<V>>(kFunction(lane)); });
}

template <class V>
HWY_INLINE V lgamma(V x) {
  const V one = splat<V>(1);
  const V whole = hn::Round(x);
  const V t = hn::Sub(x, whole);
  // gamma(x) is gamma(2 + t) times this product or, below 1.5, over it.
  const MaskOf<V> divides = hn::Le(whole, one);
  V product =
      hn::IfThenElse(divides, hn::IfThenElse(hn::Lt(whole, one), hn::MulAdd(x, x, x), x), one);
  HWY_UNROLL(8)
  for (int k = 1; k <= kStirlingStart - 2; ++k) {
    const MaskOf<V> counts = hn::Ge(whole, splat<V>(k + 2));
    product = hn::Mul(product, hn::IfThenElse(counts, hn::Sub(x, splat<V>(k)), one));
  }
  const MaskOf<V> isLarge = hn::Ge(x, splat<V>(kStirlingStart));
  const V logarithm = logOfNormal(hn::IfThenElse(isLarge, x, product));
  const V small = hn::MulAdd(t, polynomial(t, Fitted<V>::kLgamma),
                             hn::IfThenElse(divides, hn::Sub(splat<V>(0), logarithm), logarithm));

  constexpr auto kOffset = static_cast<Lane<V>>(0.41893853320467274178);  // log(2 pi) / 2 - 1 / 2
  const V w = hn::Div(one, x);
  const V rest = hn::MulAdd(w, polynomial(hn::Mul(w, w), Fitted<V>::kStirling), splat<V>(kOffset));
  const V large = hn::MulAdd(hn::Sub(x, splat<V>(0.5)), hn::Sub(logarithm, one), rest);
  return exceptIrregular<special::lgamma>(hn::IfThenElse(isLarge, large, small), x);
}

template <class V>
HWY_INLINE V digamma(V x) {
  const V one = splat<V>(1);
  const V whole = hn::Floor(x);
  const V z = hn::Add(hn::Sub(x, whole), one);
  // digamma(x) - digamma(z), or for a large x its reciprocal, as one fraction.
  const MaskOf<V> isBelowOne = hn::Lt(x, one);
  V numerator = hn::IfThenElseZero(isBelowOne, splat<V>(-1));
  V denominator = hn::IfThenElse(isBelowOne, x, one);
  HWY_UNROLL(8)
  for (int k = 1; k <= kStirlingStart - 2; ++k) {
    const MaskOf<V> counts = hn::Ge(x, splat<V>(k + 1));
    const V factor = hn::IfThenElse(counts, hn::Sub(x, splat<V>(k)), one);
    numerator = hn::MulAdd(numerator, factor, hn::IfThenElseZero(counts, denominator));
    denominator = hn::Mul(denominator, factor);
  }
  const MaskOf<V> isLarge = hn::Ge(x, splat<V>(kStirlingStart));
  const V w =
      hn::Div(hn::IfThenElse(isLarge, one, numerator), hn::IfThenElse(isLarge, x, denominator));

  const V fromRoot = hn::Sub(hn::Sub(z, splat<V>(Fitted<V>::kDigammaRoot[0])),
                             splat<V>(Fitted<V>::kDigammaRoot[1]));
  const V small =
      hn::MulAdd(fromRoot, polynomial(hn::Sub(z, splat<V>(1.5)), Fitted<V>::kDigamma), w);
  const V rest = hn::MulAdd(w, polynomial(hn::Mul(w, w), Fitted<V>::kDigammaTail), splat<V>(0.5));
  const V large = hn::NegMulAdd(w, rest, logOfNormal(x));
  return exceptIrregular<special::digamma>(hn::IfThenElse(isLarge, large, small), x);
}

/// order! times the sum of (x + k)^-(order + 1): its first terms, and Euler and Maclaurin's formula
/// for the rest.
template <class V>
HWY_INLINE V polygamma(V order, V x) {
  constexpr int kHighestOrder = 4;
  constexpr int kTerms = sizeof(Lane<V>) == sizeof(float) ? 4 : 10;
  constexpr int kCorrections = sizeof(Lane<V>) == sizeof(float) ? 4 : 8;
  const V one = splat<V>(1);
  const auto is = [&](int n) HWY_ATTR { return hn::Eq(order, splat<V>(n)); };
  const MaskOf<V> isOdd = hn::Or(is(1), is(3));
  const MaskOf<V> isHigh = hn::Or(is(3), is(4));
  const auto toOrder = [&](V y) HWY_ATTR {
    const V square = hn::Mul(y, y);
    return hn::Mul(hn::IfThenElse(isOdd, y, square), hn::IfThenElse(isHigh, square, one));
  };

  const V start = hn::Add(x, splat<V>(kTerms));
  const V w = hn::Div(one, start);
  V series = splat<V>(0);
  HWY_UNROLL(8)
  for (int k = kCorrections - 1; k >= 0; --k) {
    const V rising =
        hn::Mul(hn::Add(order, splat<V>(2 * k + 2)), hn::Add(order, splat<V>(2 * k + 3)));
    series = hn::MulAdd(series, hn::Mul(rising, hn::Mul(w, w)),
                        splat<V>(static_cast<Lane<V>>(special::kEulerMaclaurin[k])));
  }
  const V beyond = hn::MulAdd(hn::Mul(series, hn::Add(order, one)), w, splat<V>(0.5));
  V sum = hn::Div(hn::MulAdd(beyond, w, hn::Div(one, order)), toOrder(start));
  HWY_UNROLL(10)
  for (int k = kTerms - 1; k >= 0; --k) {
    const V base = hn::Add(x, splat<V>(k));
    sum = hn::Add(sum, hn::Div(one, hn::Mul(toOrder(base), base)));
  }
  const V factor = hn::IfThenElse(isHigh, hn::IfThenElse(isOdd, splat<V>(6), splat<V>(-24)),
                                  hn::IfThenElse(isOdd, one, splat<V>(-2)));

  const V reach = splat<V>(0x1p24F, 0x1p200);
  const MaskOf<V> isUsual = hn::And(hn::Or(isOdd, hn::Or(is(2), is(kHighestOrder))),
                                    hn::And(hn::Lt(x, reach), hn::Gt(hn::Mul(x, reach), one)));
  return exceptWhere(hn::Not(isUsual), hn::Mul(factor, sum), order, x, [](Lane<V> n, Lane<V> lane) {
    return static_cast<Lane<V>>(special::polygamma(n, lane));
  });
}

/// The polynomial serves up to 0.9966, and so for all but one of 300 uniform numbers.
template <class V>
HWY_INLINE V erfinv(V x) {
  const V rest = hn::NegMulAdd(x, x, splat<V>(1));
  const V w = hn::Sub(splat<V>(-2.5), logOfNormal(rest));
  const V y = hn::Mul(x, polynomial(w, Fitted<V>::kErfinv));
  // The padding of a last vector is 1, so the ends must be quick too.
  const MaskOf<V> isEnd = hn::Eq(rest, splat<V>(0));
  return exceptWhere(
      hn::AndNot(isEnd, hn::Not(hn::Gt(rest, splat<V>(0.00674F, 0.00674)))),
      hn::IfThenElse(isEnd, hn::Mul(x, splat<V>(Limits<V>::infinity())), y), x, x,
      [](Lane<V> lane, Lane<V>) { return static_cast<Lane<V>>(special::erfinv(lane)); });
}

template <class V>
HWY_INLINE V hypot(V x, V y) {
  const V squares = hn::MulAdd(x, x, hn::Mul(y, y));
  const MaskOf<V> isOrigin = hn::And(hn::Eq(x, splat<V>(0)), hn::Eq(y, splat<V>(0)));
  return exceptWhere(hn::AndNot(isOrigin, isIrregular(squares, Limits<V>::max())),
                     hn::Sqrt(squares), x, y,
                     [](Lane<V> a, Lane<V> b) { return std::hypot(a, b); });
}

}  // namespace tapeless::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
