// A real line of 2m samples is read as m complex numbers. The spectra of its even and odd samples
// are then the two symmetric parts of their transform.

#include <utility>

#include "kernels/fourier/fourier_plan.h"

#define HWY_TARGET_INCLUDE "kernels/fourier/lane_transform.cc"
#include "kernels/fourier/butterflies-inl.h"
#include "kernels/fourier/lines-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapeless::kernels::HWY_NAMESPACE {
namespace {

/// The weight of the first and last bins, and half that of the others.
template <class T>
std::pair<T, T> binWeights(const FourierProblem& problem) {
  const T share = 1 / static_cast<T>(problem.length);
  return problem.isScaled ? std::pair(share, share) : std::pair(T{1}, T{0.5});
}

/// Turns the transform of the pairs of samples into the bins of the real line.
template <class T>
HWY_NOINLINE void unpackBins(const FourierPlan<T>& plan, T* slots) {
  using V = Vector<T>;
  const int64_t m = plan.problem.complexLength();
  const auto [ofEnds, ofHalves] = binWeights<T>(plan.problem);
  const int32_t* places = plan.places.data();
  const std::complex<T>* turns = plan.halfTurns.data();
  const Slot<T> first = Slot<T>::at(slots) * ofEnds;
  Slot<T>{hn::Add(first.re, first.im), splat<V>(0)}.store(slots);
  Slot<T>{hn::Sub(first.re, first.im), splat<V>(0)}.store(slots + m * Slot<T>::kSize);
  for (int64_t k = 1; 2 * k <= m; ++k) {
    T* low = slots + places[k] * kLanes<V>;
    T* high = slots + places[m - k] * kLanes<V>;
    const Slot<T> a = Slot<T>::at(low) * ofHalves;
    const Slot<T> b = Slot<T>::at(high).conjugate() * ofHalves;
    const Slot<T> odd = (a - b) * turns[k];
    (a + b).minusTurned(odd).store(low);
    (a + b).plusTurned(odd).conjugate().store(high);
  }
}

/// The transpose of that, on bins in order. It swaps the parts, which makes the transform that
/// follows an inverse one.
template <class T>
HWY_NOINLINE void packBins(const FourierPlan<T>& plan, T* slots) {
  const int64_t m = plan.problem.complexLength();
  const auto [ofEnds, ofHalves] = binWeights<T>(plan.problem);
  const std::complex<T>* turns = plan.halfTurns.data();
  const auto first = (Slot<T>::at(slots) * ofEnds).re;
  const auto last = (Slot<T>::at(slots + m * Slot<T>::kSize) * ofEnds).re;
  Slot<T>{hn::Sub(first, last), hn::Add(first, last)}.store(slots);
  for (int64_t k = 1; 2 * k <= m; ++k) {
    T* low = slots + k * Slot<T>::kSize;
    T* high = slots + (m - k) * Slot<T>::kSize;
    const Slot<T> a = Slot<T>::at(low) * ofHalves;
    const Slot<T> b = Slot<T>::at(high).conjugate() * ofHalves;
    const Slot<T> odd = (a - b) * std::conj(turns[k]);
    (a + b).plusTurned(odd).swapped().store(low);
    (a + b).minusTurned(odd).conjugate().swapped().store(high);
  }
}

template <class T, class Lines>
void transformLines(const FourierPlan<T>& plan, const KernelArgs& args, const Lines& lines,
                    T* slots) {
  constexpr int64_t kVector = kLanes<Vector<T>>;
  const FourierProblem& problem = plan.problem;
  if (problem.kind == FourierKind::FromReal) {
    lines.read(args.in<T>(0), problem.length, slots, kVector);
  } else {
    lines.read(args.in<T>(0), problem.bins(), slots, 2 * kVector);
    lines.read(args.in<T>(1), problem.bins(), slots + kVector, 2 * kVector);
  }
  if (problem.kind == FourierKind::ToReal) packBins(plan, slots);
  applyPasses(plan, 0, slots, slots + problem.complexLength() * Slot<T>::kSize);
  if (problem.kind == FourierKind::FromReal) unpackBins(plan, slots);

  const T factor = problem.isReal() ? 1 : binWeights<T>(problem).first;
  lines.write(slots, plan.places, factor, args.out<T>(0));
  if (problem.kind == FourierKind::ToReal) return;
  lines.write(slots + kVector, plan.places, factor, args.out<T>(1));
}

template <class T>
void transformGroup(const FourierPlan<T>& plan, const KernelArgs& args, int64_t group, T* slots) {
  if (plan.problem.inner == 1) {
    transformLines(plan, args, Rows<T>(plan.problem, group), slots);
  } else {
    transformLines(plan, args, Columns<T>(plan.problem, group), slots);
  }
}

LaneTransform<float> floatTransform() { return {kLanes<Vector<float>>, transformGroup<float>}; }
LaneTransform<double> doubleTransform() { return {kLanes<Vector<double>>, transformGroup<double>}; }

}  // namespace
}  // namespace tapeless::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapeless::kernels {

HWY_EXPORT(floatTransform);
HWY_EXPORT(doubleTransform);

template <>
LaneTransform<float> LaneTransform<float>::find() {
  return HWY_DYNAMIC_DISPATCH(floatTransform)();
}

template <>
LaneTransform<double> LaneTransform<double>::find() {
  return HWY_DYNAMIC_DISPATCH(doubleTransform)();
}

}  // namespace tapeless::kernels
#endif
