#pragma once

#include <cstdint>

namespace tapeless::kernels {

/// Says where Winograd's method is as good as the direct one.
///
/// The rounding error of a direct sum is in proportion to the magnitudes of its own terms. That of
/// a tile is in proportion to its peak: its largest input times the largest factor that meets the
/// tile, be it a tap or an output's gradient. The method serves where the peaks that go into a
/// result add up to at most 256 times the magnitudes of that result's own terms.
struct WinogradBounds {
  /// Each entry of a tile, in row-major order, is a run of `length` numbers, as for the transforms.
  /// `to` has a run for the peaks, and one for the floors if there are any.
  using Measure = void (*)(const float* const* tile, float* const* to, int64_t length);
  /// Whether each sum of peaks is allowed. A sum is never allowed if its data is not finite, or
  /// so large that a transform could overflow.
  using Test = bool (*)(const float* peaks, const float* limits, int64_t length);

  static WinogradBounds find();

  // For the outputs. The floor of an input times that of a filter is within the limit of each of
  // the tile's first `rows` by `columns` outputs.
  void (*ofInput)(const float* const* tile, int64_t rows, int64_t columns, float* const* to,
                  int64_t length);
  Measure ofFilter;
  Test holdsForFloors;

  // For the filter's gradient. Both factors may be mostly zeros and so have no floor. The limit
  // comes from the magnitudes of some of the terms themselves.
  Measure peakOfInput;
  Measure peakOfOutput;
  Test holdsForTerms;
};

}  // namespace tapeless::kernels
