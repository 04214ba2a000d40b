#include "kernels/windows/winograd_bounds.h"

#include <algorithm>
#include <limits>

#include "kernels/windows/winograd_transforms.h"

#define HWY_TARGET_INCLUDE "kernels/windows/winograd_bounds.cc"
#include "kernels/routines/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapeless::kernels::HWY_NAMESPACE {
namespace {

using V = Vector<float>;
using Bits = VectorLike<int32_t, V>;

constexpr int kSide = WinogradTransforms::kSpectrumSide;
constexpr int kOutputs = WinogradTransforms::kOutputSide;
constexpr int kTaps = WinogradTransforms::kFilterSide * WinogradTransforms::kFilterSide;

constexpr float kAllowedRatio = 256;
/// The least of random taps is far below what a sum of them meets, and most of the ratio makes up
/// for that. Taps that are all alike get no more than this.
constexpr float kRatioOfEqualTaps = 16;
/// Scales each measure, so that it overflows long before a transform or a sum of spectra would.
constexpr float kHeadroom = 0x1p16F;

HWY_INLINE V magnitudeAt(const float* run) { return hn::Abs(hn::LoadU(kTag<V>, run)); }

/// Compared by their bits, magnitudes keep their order, and NaN is above them all.
HWY_INLINE V larger(V a, V b) {
  return hn::BitCast(kTag<V>, hn::Max(hn::BitCast(kTag<Bits>, a), hn::BitCast(kTag<Bits>, b)));
}

HWY_INLINE void storeMeasure(V measure, float* to) {
  hn::StoreU(hn::Mul(measure, splat<V>(kHeadroom)), kTag<V>, to);
}

template <int kEntries>
void measurePeak(const float* const* tile, float* const* to, int64_t length) {
  for (int64_t next = 0; next < length; next += kLanes<V>) {
    const int64_t at = std::min(next, length - kLanes<V>);  // The last vector may overlap.
    V peak = splat<V>(0);
    HWY_UNROLL(18)
    for (int i = 0; i < kEntries; i += 2) {
      peak = larger(peak, larger(magnitudeAt(tile[i] + at), magnitudeAt(tile[i + 1] + at)));
    }
    storeMeasure(peak, to[0] + at);
  }
}

void measureFilter(const float* const* taps, float* const* to, int64_t length) {
  for (int64_t next = 0; next < length; next += kLanes<V>) {
    const int64_t at = std::min(next, length - kLanes<V>);
    V peak = magnitudeAt(taps[0] + at);
    V least = peak;
    HWY_UNROLL(8)
    for (int i = 1; i < kTaps; ++i) {
      const V magnitude = magnitudeAt(taps[i] + at);
      peak = larger(peak, magnitude);
      least = hn::Min(least, magnitude);
    }
    storeMeasure(peak, to[0] + at);
    storeMeasure(hn::Min(hn::Mul(least, splat<V>(kAllowedRatio)),
                         hn::Mul(peak, splat<V>(kRatioOfEqualTaps))),
                 to[1] + at);
  }
}

/// The sums of each three neighbours in a line of six.
HWY_INLINE void sumWindows(const V* line, V* sums) {
  const V left = hn::Add(line[1], line[2]);
  const V right = hn::Add(line[3], line[4]);
  sums[0] = hn::Add(line[0], left);
  sums[1] = hn::Add(left, line[3]);
  sums[2] = hn::Add(line[2], right);
  sums[3] = hn::Add(right, line[5]);
}

/// The floor of an input is the least sum of magnitudes in the window of an output.
void measureInput(const float* const* tile, int64_t rows, int64_t columns, float* const* to,
                  int64_t length) {
  for (int64_t next = 0; next < length; next += kLanes<V>) {
    const int64_t at = std::min(next, length - kLanes<V>);
    V peak = splat<V>(0);
    V half[kOutputs][kSide];
    V sums[kOutputs];
    HWY_UNROLL(6)
    for (int column = 0; column < kSide; ++column) {
      V line[kSide];
      HWY_UNROLL(6)
      for (int i = 0; i < kSide; ++i) line[i] = magnitudeAt(tile[i * kSide + column] + at);
      peak = larger(larger(larger(line[0], line[1]), larger(line[2], line[3])),
                    larger(larger(line[4], line[5]), peak));
      sumWindows(line, sums);
      HWY_UNROLL(4)
      for (int i = 0; i < kOutputs; ++i) half[i][column] = sums[i];
    }
    V floor = splat<V>(std::numeric_limits<float>::infinity());
    HWY_UNROLL(4)
    for (int row = 0; row < kOutputs; ++row) {
      sumWindows(half[row], sums);
      V least = sums[0];
      HWY_UNROLL(4)
      for (int i = 1; i < kOutputs; ++i) {
        if (i < columns) least = hn::Min(least, sums[i]);
      }
      if (row < rows) floor = hn::Min(floor, least);
    }
    storeMeasure(peak, to[0] + at);
    storeMeasure(floor, to[1] + at);
  }
}

HWY_INLINE bool areWithin(const float* peaks, const float* limits, float scale, int64_t length) {
  const V largest = splat<V>(std::numeric_limits<float>::max());
  for (int64_t next = 0; next < length; next += kLanes<V>) {
    const int64_t at = std::min(next, length - kLanes<V>);
    const V limit =
        lessOrSecond(largest, hn::Mul(hn::LoadU(kTag<V>, limits + at), splat<V>(scale)));
    if (!hn::AllTrue(kTag<V>, hn::Le(hn::LoadU(kTag<V>, peaks + at), limit))) return false;
  }
  return true;
}

bool areWithinFloors(const float* peaks, const float* floors, int64_t length) {
  return areWithin(peaks, floors, 1, length);
}

bool areWithinTerms(const float* peaks, const float* terms, int64_t length) {
  return areWithin(peaks, terms, kAllowedRatio * kHeadroom * kHeadroom, length);
}

WinogradBounds winogradBounds() {
  return {measureInput,
          measureFilter,
          areWithinFloors,
          measurePeak<kSide * kSide>,
          measurePeak<kOutputs * kOutputs>,
          areWithinTerms};
}

}  // namespace
}  // namespace tapeless::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapeless::kernels {

HWY_EXPORT(winogradBounds);

WinogradBounds WinogradBounds::find() { return HWY_DYNAMIC_DISPATCH(winogradBounds)(); }

}  // namespace tapeless::kernels
#endif
