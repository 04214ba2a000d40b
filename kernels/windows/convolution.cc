#include "kernels/windows/convolution.h"

#include <algorithm>

#include "kernels/matmul/product.h"

namespace tapeless::kernels {
namespace {

size_t resultBytes(const Convolution& c) {
  int64_t size = c.outputPixels() * c.filters;
  if (c.result == Convolution::Result::InputGradient) {
    size = c.windows.images * c.windows.inputPixels() * c.windows.channels;
  }
  if (c.result == Convolution::Result::FilterGradient) size = c.patchSize() * c.filters;
  return size * sizeOf(c.dtype);
}

/// Where our own kernels beat oneDNN's code for vectors of 256 bits, by up to three times.
bool suitsOwnKernels(const Convolution& c) {
  constexpr int64_t kLeastFilters = 64;
  if (VectorProduct::find(DataType::FLOAT).panelColumns > 16) return false;
  const bool isOfFilters = c.result == Convolution::Result::FilterGradient;
  if (c.groups > 1) return isOfFilters && c.groupChannels() == 1 && c.groupFilters() == 1;
  const bool isStrided =
      std::ranges::any_of(c.windows.axes, [](const WindowAxis& axis) { return axis.stride > 1; });
  constexpr int64_t kFewChannels = 8;  // They leave most of oneDNN's lanes empty.
  if (c.result == Convolution::Result::InputGradient && c.windows.channels < kFewChannels) {
    return true;
  }
  return c.filters >= kLeastFilters && (isStrided || isOfFilters);
}

}  // namespace

Kernel convolve(const Convolution& problem, const KernelOptions& options) {
  if (problem.multiplications() == 0 || problem.windows.inputPixels() == 0) {
    return Kernel::zeros(resultBytes(problem));
  }
  // Products with so few terms or columns gain nothing from BFLOAT16, and lose to oneDNN's loops.
  constexpr int64_t kShortPatch = 64;
  const bool hasThinProducts = problem.groups > 1 || problem.patchSize() < kShortPatch;
  if (problem.dtype == DataType::FLOAT && (!options.bfloat16 || hasThinProducts)) {
    if (Kernel kernel = convolveByWinograd(problem, options); kernel.run) return kernel;
    // oneDNN takes a millisecond to generate its code, and has to be given whole images.
    constexpr double kLeastMultiplications = 1e5;
    if (!options.realtime && problem.multiplications() >= kLeastMultiplications &&
        !suitsOwnKernels(problem) &&
        (problem.windows.images >= options.threads || hasThinProducts)) {
      if (Kernel kernel = convolveWithOnednn(problem, options); kernel.run) return kernel;
    }
  }
  if (Kernel kernel = convolveEachChannel(problem, options); kernel.run) return kernel;
  return convolveByPatches(problem, options);
}

}  // namespace tapeless::kernels
