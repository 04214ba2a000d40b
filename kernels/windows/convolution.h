#pragma once

#include "kernels/windows/windows.h"

namespace tapeless::kernels {

/// Images x [images, ..., channels], filters w [..., channels / groups, filters] and results
/// y [images, ..., filters], all dense. Each of the three follows from the other two.
struct Convolution {
  enum class Result : uint8_t {
    Output,          ///< (x, w)
    InputGradient,   ///< (dy, w, the shape of x)
    FilterGradient,  ///< (x, dy, the shape of w)
  };

  Result result;
  DataType dtype;  ///< FLOAT or DOUBLE.
  Windows windows;
  int64_t filters;
  int64_t groups;
  bool filtersAreWeights = false;
  bool mustBeDirect = false;  ///< Rules out Winograd's method.

  int64_t groupChannels() const { return windows.channels / groups; }
  int64_t groupFilters() const { return filters / groups; }
  /// What one filter sees of one window.
  int64_t patchSize() const { return windows.taps() * groupChannels(); }
  int64_t outputPixels() const { return windows.images * windows.outputPixels(); }
  /// Where a kernel finds the filters that it has had packed.
  size_t packedInput() const { return result == Result::Output ? 2 : 3; }
  double multiplications() const {
    return static_cast<double>(outputPixels() * filters) * static_cast<double>(patchSize());
  }
};

/// The sizes choose how. The result must not be empty.
Kernel convolve(const Convolution& problem, const KernelOptions& options);

// The ways to convolve, where no size is 0. One that does not take the problem gives no `run`.

/// Gathers a few patches at a time, and multiplies them by the filters. It takes every problem, and
/// never allocates.
Kernel convolveByPatches(const Convolution& problem, const KernelOptions& options);
/// One filter for each channel. It never allocates.
Kernel convolveEachChannel(const Convolution& problem, const KernelOptions& options);
/// FLOAT, with a share of the images for each task.
Kernel convolveWithOnednn(const Convolution& problem, const KernelOptions& options);
/// FLOAT, for the output and the filter gradient of 3 by 3 filters with stride 1.
Kernel convolveByWinograd(const Convolution& problem, const KernelOptions& options);

}  // namespace tapeless::kernels
