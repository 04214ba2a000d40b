// A filter and an input are taken as polynomials, and evaluated at 0, a, -a, b, -b and infinity.
// With a = 1 / sqrt(2) and b = sqrt(2) the rounding error is a few times smaller than with 1 and 2.

#include "kernels/windows/winograd_transforms.h"

#include <algorithm>
#include <numbers>

#define HWY_TARGET_INCLUDE "kernels/windows/winograd_transforms.cc"
#include "kernels/routines/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapeless::kernels::HWY_NAMESPACE {
namespace {

using V = Vector<float>;

constexpr float kB = std::numbers::sqrt2_v<float>;
constexpr float kA = kB / 2;
// Lagrange's divisors, 2 a^2 (a^2 - b^2) and 2 b^2 (b^2 - a^2).
constexpr float kOverA = 1 / -1.5F;
constexpr float kOverB = 1 / 6.0F;

HWY_INLINE V plusTimes(V x, float factor, V y) { return hn::MulAdd(splat<V>(factor), y, x); }
HWY_INLINE V times(float factor, V x) { return hn::Mul(splat<V>(factor), x); }

/// The values at a point and at its negative, from the even and the odd part.
HWY_INLINE void atBothSigns(V even, float factor, V odd, V* out) {
  out[0] = plusTimes(even, factor, odd);
  out[1] = hn::NegMulAdd(splat<V>(factor), odd, even);
}

HWY_INLINE void lineFromInput(const V* d, V* out) {
  out[0] = plusTimes(hn::Add(d[0], d[4]), -2.5F, d[2]);
  atBothSigns(plusTimes(d[4], -2, d[2]), kA, plusTimes(d[3], -2, d[1]), out + 1);
  atBothSigns(plusTimes(d[4], -0.5F, d[2]), kB, plusTimes(d[3], -0.5F, d[1]), out + 3);
  out[5] = plusTimes(hn::Add(d[1], d[5]), -2.5F, d[3]);
}

HWY_INLINE void lineFromFilter(const V* g, V* out) {
  out[0] = g[0];
  atBothSigns(times(kOverA, plusTimes(g[0], 0.5F, g[2])), kOverA * kA, g[1], out + 1);
  atBothSigns(times(kOverB, plusTimes(g[0], 2, g[2])), kOverB * kB, g[1], out + 3);
  out[5] = g[2];
}

HWY_INLINE void lineToOutput(const V* m, V* out) {
  const V evenA = hn::Add(m[1], m[2]);
  const V evenB = hn::Add(m[3], m[4]);
  const V oddA = hn::Sub(m[1], m[2]);
  const V oddB = hn::Sub(m[3], m[4]);
  out[0] = hn::Add(hn::Add(m[0], evenA), evenB);
  out[1] = plusTimes(times(kA, oddA), kB, oddB);
  out[2] = plusTimes(times(0.5F, evenA), 2, evenB);
  out[3] = plusTimes(plusTimes(m[5], kA / 2, oddA), 2 * kB, oddB);
}

HWY_INLINE void lineToFilter(const V* m, V* out) {
  const V evenA = times(kOverA, hn::Add(m[1], m[2]));
  const V evenB = times(kOverB, hn::Add(m[3], m[4]));
  out[0] = hn::Add(hn::Add(m[0], evenA), evenB);
  out[1] = plusTimes(times(kOverA * kA, hn::Sub(m[1], m[2])), kOverB * kB, hn::Sub(m[3], m[4]));
  out[2] = plusTimes(plusTimes(m[5], 0.5F, evenA), 2, evenB);
}

HWY_INLINE void lineFromOutput(const V* y, V* out) {
  out[0] = y[0];
  atBothSigns(plusTimes(y[0], 0.5F, y[2]), kA, plusTimes(y[1], 0.5F, y[3]), out + 1);
  atBothSigns(plusTimes(y[0], 2, y[2]), kB, plusTimes(y[1], 2, y[3]), out + 3);
  out[5] = y[3];
}

/// Applies `kLine` down the columns and then along the rows.
template <int kFrom, int kTo, auto kLine>
void transformTile(const float* const* from, float* const* to, int64_t length) {
  for (int64_t next = 0; next < length; next += kLanes<V>) {
    const int64_t at = std::min(next, length - kLanes<V>);  // The last vector may overlap.
    V half[kTo][kFrom];
    V line[WinogradTransforms::kSpectrumSide];
    HWY_UNROLL(6)
    for (int column = 0; column < kFrom; ++column) {
      V given[kFrom];
      HWY_UNROLL(6)
      for (int i = 0; i < kFrom; ++i) given[i] = hn::LoadU(kTag<V>, from[i * kFrom + column] + at);
      kLine(given, line);
      HWY_UNROLL(6)
      for (int i = 0; i < kTo; ++i) half[i][column] = line[i];
    }
    HWY_UNROLL(6)
    for (int row = 0; row < kTo; ++row) {
      kLine(half[row], line);
      HWY_UNROLL(6)
      for (int i = 0; i < kTo; ++i) hn::StoreU(line[i], kTag<V>, to[row * kTo + i] + at);
    }
  }
}

WinogradTransforms winogradTransforms() {
  return {transformTile<6, 6, lineFromInput>, transformTile<3, 6, lineFromFilter>,
          transformTile<6, 4, lineToOutput>, transformTile<6, 3, lineToFilter>,
          transformTile<4, 6, lineFromOutput>};
}

}  // namespace
}  // namespace tapeless::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapeless::kernels {

HWY_EXPORT(winogradTransforms);

WinogradTransforms WinogradTransforms::find() { return HWY_DYNAMIC_DISPATCH(winogradTransforms)(); }

}  // namespace tapeless::kernels
#endif
