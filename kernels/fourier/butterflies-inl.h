// The passes of a complex transform, on one line in each lane.

#include <complex>
#include <utility>

#include "kernels/fourier/fourier_plan.h"
#include "kernels/routines/vectors-inl.h"

#if defined(TAPELESS_KERNELS_FOURIER_BUTTERFLIES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPELESS_KERNELS_FOURIER_BUTTERFLIES_INL_H
#undef TAPELESS_KERNELS_FOURIER_BUTTERFLIES_INL_H
#else
#define TAPELESS_KERNELS_FOURIER_BUTTERFLIES_INL_H
#endif

HWY_BEFORE_NAMESPACE();
namespace tapeless::kernels::HWY_NAMESPACE {

/// A complex number in each lane.
template <class T>
struct Slot {
  using V = Vector<T>;
  static constexpr int64_t kSize = 2 * kLanes<V>;

  static HWY_INLINE Slot at(const T* place) {
    return {hn::Load(kTag<V>, place), hn::Load(kTag<V>, place + kLanes<V>)};
  }
  HWY_INLINE void store(T* place) const {
    hn::Store(re, kTag<V>, place);
    hn::Store(im, kTag<V>, place + kLanes<V>);
  }

  HWY_INLINE Slot operator+(Slot z) const { return {hn::Add(re, z.re), hn::Add(im, z.im)}; }
  HWY_INLINE Slot operator-(Slot z) const { return {hn::Sub(re, z.re), hn::Sub(im, z.im)}; }
  /// This plus i z, and minus it.
  HWY_INLINE Slot plusTurned(Slot z) const { return {hn::Sub(re, z.im), hn::Add(im, z.re)}; }
  HWY_INLINE Slot minusTurned(Slot z) const { return {hn::Add(re, z.im), hn::Sub(im, z.re)}; }
  HWY_INLINE Slot conjugate() const { return {re, hn::Neg(im)}; }
  HWY_INLINE Slot swapped() const { return {im, re}; }

  HWY_INLINE Slot operator*(T factor) const {
    return {hn::Mul(re, splat<V>(factor)), hn::Mul(im, splat<V>(factor))};
  }
  HWY_INLINE Slot operator*(const std::complex<T>& factor) const {
    const V c = splat<V>(factor.real());
    const V s = splat<V>(factor.imag());
    return {hn::NegMulAdd(im, s, hn::Mul(re, c)), hn::MulAdd(re, s, hn::Mul(im, c))};
  }
  HWY_INLINE Slot plusProduct(Slot z, T factor) const {
    return {hn::MulAdd(z.re, splat<V>(factor), re), hn::MulAdd(z.im, splat<V>(factor), im)};
  }

  V re, im;
};

/// Transforms kRadix slots that lie `stride` apart, and calls `write(bin, slot)` for each result.
template <int kRadix, class T, class Write>
HWY_INLINE void butterfly(const T* first, int64_t stride, const std::complex<T>* roots,
                          const Write& write) {
  const auto in = [&](int i) HWY_ATTR { return Slot<T>::at(first + i * stride); };
  const Slot<T> head = in(0);
  if constexpr (kRadix == 2) {
    const Slot<T> other = in(1);
    write(0, head + other);
    write(1, head - other);
  } else if constexpr (kRadix == 4) {
    const Slot<T> evenSum = head + in(2);
    const Slot<T> evenDifference = head - in(2);
    const Slot<T> oddSum = in(1) + in(3);
    const Slot<T> oddDifference = in(1) - in(3);
    write(0, evenSum + oddSum);
    write(1, evenDifference.minusTurned(oddDifference));
    write(2, evenSum - oddSum);
    write(3, evenDifference.plusTurned(oddDifference));
  } else {
    // Inputs i and kRadix - i meet the same cosines and opposite sines.
    constexpr int kPairs = kRadix / 2;
    Slot<T> sums[kPairs];
    Slot<T> differences[kPairs];
    Slot<T> total = head;
    HWY_UNROLL(6)
    for (int i = 0; i < kPairs; ++i) {
      sums[i] = in(i + 1) + in(kRadix - 1 - i);
      differences[i] = in(i + 1) - in(kRadix - 1 - i);
      total = total + sums[i];
    }
    write(0, total);
    HWY_UNROLL(6)
    for (int bin = 1; bin <= kPairs; ++bin) {
      Slot<T> even = head.plusProduct(sums[0], roots[bin].real());
      Slot<T> odd = differences[0] * roots[bin].imag();
      HWY_UNROLL(6)
      for (int i = 1; i < kPairs; ++i) {
        even = even.plusProduct(sums[i], roots[bin * (i + 1) % kRadix].real());
        odd = odd.plusProduct(differences[i], roots[bin * (i + 1) % kRadix].imag());
      }
      write(bin, even.plusTurned(odd));
      write(kRadix - bin, even.minusTurned(odd));
    }
  }
}

template <int kRadix, class T>
static HWY_NOINLINE void applyPass(const typename FourierPlan<T>::Pass& pass, T* slots, T* end) {
  const int64_t stride = pass.span * Slot<T>::kSize;
  const std::complex<T>* roots = pass.roots.data();
  const std::complex<T>* allTwiddles = pass.twiddles.data();
  for (T* block = slots; block < end; block += kRadix * stride) {
    butterfly<kRadix>(block, stride, roots,
                      [&](int bin, Slot<T> z) HWY_ATTR { z.store(block + bin * stride); });
    const std::complex<T>* twiddles = allTwiddles;
    for (T* first = block + Slot<T>::kSize; first < block + stride; first += Slot<T>::kSize) {
      twiddles += kRadix - 1;
      butterfly<kRadix>(first, stride, roots, [&](int bin, Slot<T> z) HWY_ATTR {
        (bin == 0 ? z : z * twiddles[bin - 1]).store(first + bin * stride);
      });
    }
  }
}

template <class T, size_t... kIndex>
HWY_INLINE void applyAnyPass(const typename FourierPlan<T>::Pass& pass, T* slots, T* end,
                             std::index_sequence<kIndex...> /*radices*/) {
  ((pass.radix == kRadices[kIndex] ? applyPass<kRadices[kIndex]>(pass, slots, end) : void()), ...);
}

/// Applies the passes from `first` on to one block. Blocks too large for the first-level cache are
/// finished one at a time.
template <class T>
void applyPasses(const FourierPlan<T>& plan, size_t first, T* slots, T* end) {
  constexpr size_t kCacheBytes = size_t{16} << 10;
  for (size_t i = first; i < plan.passes.size(); ++i) {
    applyAnyPass(plan.passes[i], slots, end, std::make_index_sequence<kRadices.size()>());
    if ((end - slots) * sizeof(T) <= kCacheBytes) continue;
    const int64_t size = plan.passes[i].span * Slot<T>::kSize;
    for (T* block = slots; block < end; block += size) {
      applyPasses(plan, i + 1, block, block + size);
    }
    return;
  }
}

}  // namespace tapeless::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
