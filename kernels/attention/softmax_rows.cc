#include "kernels/attention/softmax_rows.h"

#include <algorithm>
#include <cmath>
#include <concepts>

#define HWY_TARGET_INCLUDE "kernels/attention/softmax_rows.cc"
#include "kernels/routines/exponential-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapeless::kernels::HWY_NAMESPACE {
namespace {

template <class T>
T adjustScores(T* row, int64_t seen, int64_t length, T scale, const T* addends) {
  using V = Vector<T>;
  const V hidden = splat<V>(-Limits<V>::infinity());
  const auto adjusted = [&](int64_t j) HWY_ATTR {
    const V scaled = hn::Mul(hn::LoadU(kTag<V>, row + j), splat<V>(scale));
    if (addends == nullptr) return scaled;
    const V addend = hn::LoadU(kTag<V>, addends + j);
    return hn::IfThenElse(hn::Eq(addend, hidden), hidden, hn::Add(scaled, addend));
  };
  V peaks = hidden;
  for (int64_t j = 0; j < length; j += kLanes<V>) {
    V scores = j < seen ? adjusted(j) : hidden;
    if (j < seen && seen < j + kLanes<V>) {
      scores = hn::IfThenElse(hn::FirstN(kTag<V>, static_cast<size_t>(seen - j)), scores, hidden);
    }
    peaks = greaterOrSecond(scores, peaks);
    hn::StoreU(scores, kTag<V>, row + j);
  }
  return hn::ReduceMax(kTag<V>, peaks);
}

template <class T>
double exponentiateScores(T* row, int64_t length, T peak) {
  double total = 0;
#if HWY_NATIVE_FMA
  using V = Vector<T>;
  constexpr int64_t kLongestSum = 256;  // Bounds the rounding error.
  for (int64_t j = 0; j < length;) {
    V sums = splat<V>(0);
    for (const int64_t end = std::min(length, j + kLongestSum); j < end; j += kLanes<V>) {
      const V weights = expBounded(hn::Sub(hn::LoadU(kTag<V>, row + j), splat<V>(peak)));
      sums = hn::Add(sums, weights);
      hn::StoreU(weights, kTag<V>, row + j);
    }
    total += hn::ReduceSum(kTag<V>, sums);
  }
#else
  for (int64_t j = 0; j < length; ++j) total += row[j] = std::exp(row[j] - peak);
#endif
  return total;
}

SoftmaxRows<float> floatSoftmax() { return {adjustScores<float>, exponentiateScores<float>}; }
SoftmaxRows<double> doubleSoftmax() { return {adjustScores<double>, exponentiateScores<double>}; }

}  // namespace
}  // namespace tapeless::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapeless::kernels {

HWY_EXPORT(floatSoftmax);
HWY_EXPORT(doubleSoftmax);

template <class T>
SoftmaxRows<T> SoftmaxRows<T>::find() {
  if constexpr (std::same_as<T, float>) {
    return HWY_DYNAMIC_DISPATCH(floatSoftmax)();
  } else {
    return HWY_DYNAMIC_DISPATCH(doubleSoftmax)();
  }
}

template struct SoftmaxRows<float>;
template struct SoftmaxRows<double>;

}  // namespace tapeless::kernels
#endif
