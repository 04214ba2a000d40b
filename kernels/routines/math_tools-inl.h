// The tools that the vector maths is made with. All of it counts on MulAdd rounding only once.

#include <cstddef>
#include <cstdint>
#include <limits>

#include "kernels/routines/coefficients.h"
#include "kernels/routines/vectors-inl.h"

#if defined(TAPELESS_KERNELS_ROUTINES_MATH_TOOLS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPELESS_KERNELS_ROUTINES_MATH_TOOLS_INL_H
#undef TAPELESS_KERNELS_ROUTINES_MATH_TOOLS_INL_H
#else
#define TAPELESS_KERNELS_ROUTINES_MATH_TOOLS_INL_H
#endif

HWY_BEFORE_NAMESPACE();
namespace tapeless::kernels::HWY_NAMESPACE {

template <class V>
using Limits = std::numeric_limits<Lane<V>>;
template <class V>
using Fitted = Coefficients<Lane<V>>;
template <class V>
using Bits = VectorLike<hwy::MakeSigned<Lane<V>>, V>;

template <class V>
inline constexpr int kFractionBits = Limits<V>::digits - 1;

/// A number whose last place is worth 1. Adding it rounds to an integer, which is then found in
/// the low bits of the sum.
template <class V>
inline constexpr auto kRounder = static_cast<Lane<V>>(int64_t{3} << (kFractionBits<V> - 1));

/// A constant that depends on the precision.
template <class V>
HWY_INLINE V splat(float forFloat, double forDouble) {
  return splat<V>(static_cast<Lane<V>>(sizeof(Lane<V>) == sizeof(float) ? forFloat : forDouble));
}

template <class V>
HWY_INLINE Bits<V> bitsOf(V x) {
  return hn::BitCast(kTag<Bits<V>>, x);
}

template <class V>
HWY_INLINE V fromBits(Bits<V> bits) {
  return hn::BitCast(kTag<V>, bits);
}

/// `y`, negated where the sign bit of `x` is set.
template <class V>
HWY_INLINE V timesSignOf(V y, V x) {
  return hn::Xor(y, hn::And(x, hn::SignBit(kTag<V>)));
}

/// c[0] + c[1] x + c[2] x^2 + ...
template <class V, size_t kTerms>
HWY_INLINE V polynomial(V x, const Lane<V> (&c)[kTerms]) {
  // For one more product, taking terms in pairs halves a long chain of dependent operations.
  constexpr size_t kGroup = kTerms > 4 ? 2 : 1;
  const V power = kGroup == 2 ? hn::Mul(x, x) : x;
  V sum = splat<V>(c[kTerms - 1]);
  if constexpr (kGroup == 2 && kTerms % 2 == 0) sum = hn::MulAdd(sum, x, splat<V>(c[kTerms - 2]));
  HWY_UNROLL(16)
  for (size_t group = (kTerms - 1) / kGroup; group > 0; --group) {
    const Lane<V>* first = c + kGroup * (group - 1);
    V terms = splat<V>(first[0]);
    if constexpr (kGroup == 2) terms = hn::MulAdd(splat<V>(first[1]), x, terms);
    sum = hn::MulAdd(sum, power, terms);
  }
  return sum;
}

/// x + x^3 P(x^2), given x and its square.
template <class V, size_t kTerms>
HWY_INLINE V oddPolynomial(V x, V square, const Lane<V> (&c)[kTerms]) {
  return hn::MulAdd(hn::Mul(x, square), polynomial(square, c), x);
}

/// A number held more precisely than its type allows, as the sum of two.
template <class V>
struct TwoPart {
  V high, low;
};

template <class V>
HWY_INLINE TwoPart<V> exactProduct(V a, V b) {
  const V product = hn::Mul(a, b);
  return {product, hn::MulSub(a, b, product)};
}

template <class V>
using ScalarFunction = Lane<V> (*)(Lane<V>, Lane<V>);

template <class V>
[[gnu::cold]] static HWY_NOINLINE V redoLanes(V results, V chosen, V a, V b,
                                              ScalarFunction<V> function) {
  Lane<V> lanes[4][kLanes<V>];
  hn::StoreU(results, kTag<V>, lanes[0]);
  hn::StoreU(chosen, kTag<V>, lanes[1]);
  hn::StoreU(a, kTag<V>, lanes[2]);
  hn::StoreU(b, kTag<V>, lanes[3]);
  for (int64_t i = 0; i < kLanes<V>; ++i) {
    if (lanes[1][i] != 0) lanes[0][i] = function(lanes[2][i], lanes[3][i]);
  }
  return hn::LoadU(kTag<V>, lanes[0]);
}

/// `results`, with function(a, b) in the `rare` lanes. The others are left alone, so that no
/// element depends on its neighbours.
template <class V>
HWY_INLINE V exceptWhere(MaskOf<V> rare, V results, V a, V b, ScalarFunction<V> function) {
  if (HWY_LIKELY(hn::AllFalse(kTag<V>, rare))) return results;
  return redoLanes(results, hn::IfThenElseZero(rare, splat<V>(1)), a, b, function);
}

/// `results`, with kFunction(x) where the magnitude of x is above `limit`.
template <auto kFunction, class V>
HWY_INLINE V exceptBeyond(V limit, V results, V x) {
  return exceptWhere(hn::Gt(hn::Abs(x), limit), results, x, x,
                     [](Lane<V> lane, Lane<V>) { return kFunction(lane); });
}

}  // namespace tapeless::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
