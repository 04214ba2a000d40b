// What vector routines share beyond Highway: partial vectors, and our rules for NaN.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "kernels/targets-inl.h"

#if defined(TAPELESS_KERNELS_ROUTINES_VECTORS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPELESS_KERNELS_ROUTINES_VECTORS_INL_H
#undef TAPELESS_KERNELS_ROUTINES_VECTORS_INL_H
#else
#define TAPELESS_KERNELS_ROUTINES_VECTORS_INL_H
#endif

// Only AVX-512 moves part of a vector in one instruction. Elsewhere it takes a ladder of branches,
// which is too long to repeat in every routine.
#undef TAPELESS_PARTIAL_ACCESS
#if HWY_TARGET == HWY_AVX3
#define TAPELESS_PARTIAL_ACCESS HWY_INLINE
#else
#define TAPELESS_PARTIAL_ACCESS static HWY_NOINLINE
#endif

HWY_BEFORE_NAMESPACE();
namespace tapeless::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// The widest vector of `T`.
template <class T>
using Vector = hn::Vec<hn::ScalableTag<T>>;
/// The vector of `T` that has as many lanes as `V`.
template <class T, class V>
using VectorLike = hn::Vec<hn::Rebind<T, hn::DFromV<V>>>;
template <class V>
using Lane = hn::TFromV<V>;
template <class V>
using MaskOf = hn::Mask<hn::DFromV<V>>;
template <class V>
inline constexpr hn::DFromV<V> kTag;
template <class V>
inline constexpr int64_t kLanes = HWY_MAX_LANES_D(hn::DFromV<V>);
/// For vectors.
inline constexpr int kRegisters = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 32 : 16;

template <class V>
HWY_INLINE V splat(Lane<V> value) {
  return hn::Set(kTag<V>, value);
}

/// The first `count` lanes come from memory, and the others from `padding`.
template <class V>
TAPELESS_PARTIAL_ACCESS V loadPartial(const Lane<V>* from, int64_t count, V padding) {
  return hn::LoadNOr(padding, kTag<V>, from, static_cast<size_t>(count));
}

template <class V>
TAPELESS_PARTIAL_ACCESS void storePartial(V values, Lane<V>* to, int64_t count) {
  hn::StoreN(values, kTag<V>, to, static_cast<size_t>(count));
#if HWY_TARGET == HWY_AVX2
  // GCC leaves this out of a function that takes a vector, and of one that ends by calling it. The
  // next SSE instruction would then stall for hundreds of cycles.
  _mm256_zeroupper();
#endif
}

/// a > b ? a : b, so a NaN passes only from `b`. On x86 that is exactly what Max does.
template <class V>
HWY_INLINE V greaterOrSecond(V a, V b) {
  return HWY_ARCH_X86 ? hn::Max(a, b) : hn::IfThenElse(hn::Gt(a, b), a, b);
}

template <class V>
HWY_INLINE V lessOrSecond(V a, V b) {
  return HWY_ARCH_X86 ? hn::Min(a, b) : hn::IfThenElse(hn::Lt(a, b), a, b);
}

template <class V>
HWY_INLINE V maximum(V a, V b) {
  return hn::IfThenElse(hn::Eq(a, a), greaterOrSecond(a, b), a);
}

template <class V>
HWY_INLINE V minimum(V a, V b) {
  return hn::IfThenElse(hn::Eq(a, a), lessOrSecond(a, b), a);
}

/// a * b, but 0 if either is 0.
template <class V>
HWY_INLINE V mulOrZero(V a, V b) {
  const V zero = splat<V>(0);
#if HWY_TARGET == HWY_AVX3
  // Twice as fast as combining two masks. The table says: +0 where `b` is 0, else no change.
  const auto table = splat<VectorLike<hwy::MakeSigned<Lane<V>>, V>>(0x800).raw;
  if constexpr (std::same_as<Lane<V>, float>) {
    const auto live = _mm512_cmp_ps_mask(a.raw, zero.raw, _CMP_NEQ_UQ);
    return V{_mm512_fixupimm_ps(_mm512_maskz_mul_ps(live, a.raw, b.raw), b.raw, table, 0)};
  } else {
    const auto live = _mm512_cmp_pd_mask(a.raw, zero.raw, _CMP_NEQ_UQ);
    return V{_mm512_fixupimm_pd(_mm512_maskz_mul_pd(live, a.raw, b.raw), b.raw, table, 0)};
  }
#else
  return hn::IfThenZeroElse(hn::Or(hn::Eq(a, zero), hn::Eq(b, zero)), hn::Mul(a, b));
#endif
}

template <class V>
HWY_INLINE V stepAbove(V a, V b) {
  return hn::IfThenElseZero(hn::Gt(a, b), splat<V>(1));
}

template <class V>
HWY_INLINE V flushDenormal(V x) {
  return hn::IfThenZeroElse(hn::Lt(hn::Abs(x), splat<V>(std::numeric_limits<Lane<V>>::min())), x);
}

/// The upper half of each word is the nearest BFLOAT16.
template <class V, class Words = VectorLike<uint32_t, V>>
HWY_INLINE Words roundedToBFloat16(V x) {
  const Words bits = hn::BitCast(kTag<Words>, x);
  const Words odd = hn::And(hn::ShiftRight<16>(bits), splat<Words>(1));
  const Words rounded = hn::Add(hn::Add(bits, splat<Words>(0x7FFF)), odd);
  // Rounding could carry out of a NaN, and cutting it short could leave an infinity.
  const Words quiet = hn::Or(bits, splat<Words>(0x00400000));
  return hn::IfThenElse(hn::RebindMask(kTag<Words>, hn::IsNaN(x)), quiet, rounded);
}

}  // namespace tapeless::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
