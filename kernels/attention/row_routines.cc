#include "kernels/attention/row_routines.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <concepts>

#define HWY_TARGET_INCLUDE "kernels/attention/row_routines.cc"
#include "kernels/routines/exponential-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapeless::kernels::HWY_NAMESPACE {
namespace {

using attending::RowRoutines;
using attending::Rows;

/// So many numbers fill 16 bytes, within which lanes are cheap to exchange.
template <class T>
constexpr int kKeysAtOnce = 16 / sizeof(T);

template <class V>
HWY_INLINE V sumsOfPairs(V a, V b) {
  return hn::Add(hn::InterleaveLower(kTag<V>, a, b), hn::InterleaveUpper(kTag<V>, a, b));
}

template <class V>
HWY_INLINE auto sumOfBlocks(V x) {
  if constexpr (kLanes<V> == kKeysAtOnce<Lane<V>>) {
    return x;
  } else {
    const hn::Half<hn::DFromV<V>> half;
    return sumOfBlocks(hn::Add(hn::LowerHalf(half, x), hn::UpperHalf(half, x)));
  }
}

/// Lane i is the sum of the lanes of vector i.
template <class V, size_t kCount>
HWY_INLINE auto sumsOfLanes(const V (&x)[kCount]) {
  if constexpr (kCount == 2) {
    return sumOfBlocks(sumsOfPairs(x[0], x[1]));
  } else {
    const hn::Repartition<double, hn::DFromV<V>> pairs;
    const auto low = hn::BitCast(pairs, sumsOfPairs(x[0], x[1]));
    const auto high = hn::BitCast(pairs, sumsOfPairs(x[2], x[3]));
    return sumOfBlocks(hn::Add(hn::BitCast(kTag<V>, hn::InterleaveLower(pairs, low, high)),
                               hn::BitCast(kTag<V>, hn::InterleaveUpper(pairs, low, high))));
  }
}

/// Past the last key it repeats that one.
template <class T, int kRows>
void dotsOfRows(const Rows<T>& q, const Rows<T>& k, T* scores, int64_t pitch) {
  using V = Vector<T>;
  constexpr int kKeys = kKeysAtOnce<T>;
  const int64_t whole = q.width / kLanes<V> * kLanes<V>;
  for (int64_t first = 0; first < k.count; first += kKeys) {
    const T* keys[kKeys];
    V sums[kRows][kKeys];
    HWY_UNROLL(4)
    for (int j = 0; j < kKeys; ++j) keys[j] = k[std::min(first + j, k.count - 1)];
    HWY_UNROLL(12)
    for (int i = 0; i < kRows * kKeys; ++i) sums[i / kKeys][i % kKeys] = splat<V>(0);
    const auto addTerms = [&](int64_t at, const auto& load) HWY_ATTR
        __attribute__((always_inline)) {
          V queries[kRows];
          HWY_UNROLL(3)
          for (int r = 0; r < kRows; ++r) queries[r] = load(q[r] + at);
          HWY_UNROLL(4)
          for (int j = 0; j < kKeys; ++j) {
            const V key = load(keys[j] + at);
            HWY_UNROLL(3)
            for (int r = 0; r < kRows; ++r) sums[r][j] = hn::MulAdd(queries[r], key, sums[r][j]);
          }
        };
    if (whole < q.width) {
      addTerms(whole,
               [&](const T* x) HWY_ATTR { return loadPartial(x, q.width - whole, splat<V>(0)); });
    }
    for (int64_t at = 0; at < whole; at += kLanes<V>) {
      addTerms(at, [](const T* x) HWY_ATTR { return hn::LoadU(kTag<V>, x); });
    }
    HWY_UNROLL(3)
    for (int r = 0; r < kRows; ++r) {
      hn::StoreU(sumsOfLanes(sums[r]), hn::Full128<T>(), scores + r * pitch + first);
    }
  }
}

template <class T>
void scoreByDots(const Rows<T>& q, const Rows<T>& k, T* scores, int64_t pitch) {
  constexpr auto kByRows = std::array{dotsOfRows<T, 1>, dotsOfRows<T, 2>, dotsOfRows<T, 3>};
  constexpr int64_t kCachedKeys = 32;
  if (q.width == 0) {
    std::fill_n(scores, q.count * pitch, T{0});
    return;
  }
  for (int64_t key = 0; key < k.count; key += kCachedKeys) {
    const Rows<T> keys{k[key], std::min(kCachedKeys, k.count - key), k.width, k.stride};
    for (int64_t r = 0; r < q.count; r += std::ssize(kByRows)) {
      const Rows<T> rows{q[r], std::min(std::ssize(kByRows), q.count - r), q.width, q.stride};
      kByRows[rows.count - 1](rows, keys, scores + r * pitch + key, pitch);
    }
  }
}

template <class T>
T adjustScores(T* row, int64_t seen, int64_t pitch, T scale, const T* addends) {
  using V = Vector<T>;
  const V hidden = splat<V>(-Limits<V>::infinity());
  const auto adjusted = [&](int64_t j) HWY_ATTR {
    const V scaled = hn::Mul(hn::LoadU(kTag<V>, row + j), splat<V>(scale));
    if (addends == nullptr) return scaled;
    const V addend = hn::LoadU(kTag<V>, addends + j);
    return hn::IfThenElse(hn::Eq(addend, hidden), hidden, hn::Add(scaled, addend));
  };
  V peaks = hidden;
  for (int64_t j = 0; j < pitch; j += kLanes<V>) {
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
double exponentiateScores(T* row, int64_t pitch, T peak) {
  double total = 0;
#if HWY_NATIVE_FMA
  using V = Vector<T>;
  constexpr int64_t kLongestSum = 256;  // Bounds the rounding error.
  for (int64_t j = 0; j < pitch;) {
    V sums = splat<V>(0);
    for (const int64_t end = std::min(pitch, j + kLongestSum); j < end; j += kLanes<V>) {
      const V weights = expBounded(hn::Sub(hn::LoadU(kTag<V>, row + j), splat<V>(peak)));
      sums = hn::Add(sums, weights);
      hn::StoreU(weights, kTag<V>, row + j);
    }
    total += hn::ReduceSum(kTag<V>, sums);
  }
#else
  for (int64_t j = 0; j < pitch; ++j) total += row[j] = std::exp(row[j] - peak);
#endif
  return total;
}

template <class T>
bool areFinite(const T* run, int64_t count) {
  using V = Vector<T>;
  V residues = splat<V>(0);  // x - x is 0, without any bit set, unless x is not finite.
  int64_t i = 0;
  for (; i + kLanes<V> <= count; i += kLanes<V>) {
    const V x = hn::LoadU(kTag<V>, run + i);
    residues = hn::Or(residues, hn::Sub(x, x));
  }
  return hn::AllFalse(kTag<V>, hn::IsNaN(residues)) &&
         std::all_of(run + i, run + count, [](T x) { return std::isfinite(x); });
}

template <class T>
void scaleRun(T* run, int64_t count, T factor) {
  using V = Vector<T>;
  int64_t i = 0;
  for (; i + kLanes<V> <= count; i += kLanes<V>) {
    hn::StoreU(hn::Mul(hn::LoadU(kTag<V>, run + i), splat<V>(factor)), kTag<V>, run + i);
  }
  for (; i < count; ++i) run[i] *= factor;
}

template <class T>
constexpr RowRoutines<T> kRowRoutines = {scoreByDots<T>, adjustScores<T>, exponentiateScores<T>,
                                         areFinite<T>, scaleRun<T>};

RowRoutines<float> floatRowRoutines() { return kRowRoutines<float>; }
RowRoutines<double> doubleRowRoutines() { return kRowRoutines<double>; }

}  // namespace
}  // namespace tapeless::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapeless::kernels {

HWY_EXPORT(floatRowRoutines);
HWY_EXPORT(doubleRowRoutines);

template <class T>
attending::RowRoutines<T> attending::RowRoutines<T>::find() {
  if constexpr (std::same_as<T, float>) {
    return HWY_DYNAMIC_DISPATCH(floatRowRoutines)();
  } else {
    return HWY_DYNAMIC_DISPATCH(doubleRowRoutines)();
  }
}

template struct attending::RowRoutines<float>;
template struct attending::RowRoutines<double>;

}  // namespace tapeless::kernels
#endif
