#pragma once

#include <algorithm>

#include "kernels/windows/windows.h"

namespace tapeless::kernels {

/// The loops of `maxPool` and `maxPoolGradient`, for the best instruction set that the CPU has.
struct MaxPooling {
  /// Does some neighbouring output pixels, with the operands of its kernel.
  using Loop = void (*)(const Windows& w, const KernelArgs& args, int64_t first, int64_t count,
                        std::byte* scratch);

  static MaxPooling find(DataType dtype);
  static size_t scratchBytes(const Windows& w) {
    return std::min(w.taps(), w.inputPixels()) * sizeof(int64_t);
  }

  Loop maxima;
  Loop gradient;  ///< Adds to the images.
};

}  // namespace tapeless::kernels
