#pragma once

#include <cstdint>

namespace tapeless::kernels {

/// The linear maps of Winograd's F(4 x 4, 3 x 3), between square tiles and their 6 x 6 spectra.
/// The spectrum of an output tile is that of its input tile times that of the filter.
struct WinogradTransforms {
  static constexpr int64_t kSpectrumSide = 6;
  static constexpr int64_t kOutputSide = 4;
  static constexpr int64_t kFilterSide = 3;
  /// Runs may not be shorter than this.
  static constexpr int64_t kShortestRun = 16;

  /// Each entry of the two tiles, in row-major order, is a run of `length` numbers.
  using Transform = void (*)(const float* const* from, float* const* to, int64_t length);

  static WinogradTransforms find();

  Transform fromInput;
  Transform fromFilter;
  Transform toOutput;
  // The transposes of the last two, for the filter's gradient.
  Transform toFilter;
  Transform fromOutput;
};

}  // namespace tapeless::kernels
