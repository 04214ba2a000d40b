#include "kernels/windows/convolution.h"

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
        (problem.windows.images >= options.threads || hasThinProducts)) {
      if (Kernel kernel = convolveWithOnednn(problem, options); kernel.run) return kernel;
    }
  }
  if (Kernel kernel = convolveEachChannel(problem, options); kernel.run) return kernel;
  return convolveByPatches(problem, options);
}

}  // namespace tapeless::kernels
