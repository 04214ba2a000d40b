#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "kernels/windows/convolution.h"
#include "tests/kernels/kernel_runs.h"
#include "tests/support/checks.h"

namespace tapeless::kernels {

using Gives = Convolution::Result;

inline WindowAxis windowAxis(int64_t input, int64_t taps, int64_t stride, int64_t dilation,
                             int64_t before, int64_t after) {
  WindowAxis axis{input, 0, taps, stride, dilation, before};
  axis.output = (input + before + after - axis.span()) / stride + 1;
  return axis;
}

/// Flat x, w and y of a problem, each of which is computed from the other two.
struct Tensors {
  explicit Tensors(const Convolution& c)
      : x(normalArray({c.windows.images * c.windows.inputPixels() * c.windows.channels}, 1,
                      c.dtype)),
        w(normalArray({c.patchSize() * c.filters}, 2, c.dtype)),
        y(normalArray({c.outputPixels() * c.filters}, 3, c.dtype)) {}

  std::vector<NDArray> inputs(Gives gives) const {
    if (gives == Gives::Output) return {x, w};
    return {gives == Gives::InputGradient ? y : x, gives == Gives::InputGradient ? w : y, x};
  }

  const Shape& resultShape(Gives gives) const {
    return (gives == Gives::Output ? y : gives == Gives::InputGradient ? x : w).shape();
  }

  NDArray resultOf(const Kernel& kernel, Gives gives) const {
    NDArray result = NDArray::full(resultShape(gives), x.dataType(), 77);
    runKernel(kernel, inputs(gives), result);
    return result;
  }

  NDArray x, w, y;
};

/// The largest error of a FLOAT result against DOUBLE, each over the sum of the magnitudes of its
/// own terms. Infinite if one that is finite should not be, or the other way round. `inDouble`
/// computes the result from its inputs.
template <class InDouble>
double errorOverTerms(const NDArray& result, std::vector<NDArray> inputs,
                      const InDouble& inDouble) {
  for (NDArray& input : inputs) input = input.castTo(DataType::DOUBLE).dup();
  const std::vector<double> expected = inDouble(inputs).template toVector<double>();
  for (const NDArray& input : inputs) {
    for (double& value : input.data<double>()) value = std::abs(value);
  }
  const std::vector<double> terms = inDouble(inputs).template toVector<double>();
  const std::vector<double> actual = result.toVector<double>();
  double worst = 0;
  for (size_t i = 0; i < actual.size(); ++i) {
    if (std::isfinite(actual[i]) != std::isfinite(expected[i])) return INFINITY;
    if (std::isfinite(expected[i]) && actual[i] != expected[i]) {
      worst = std::max(worst, std::abs(actual[i] - expected[i]) / terms[i]);
    }
  }
  return worst;
}

inline double errorOverTerms(const Kernel& kernel, const Convolution& c, const Tensors& data) {
  Convolution wide = c;
  wide.dtype = DataType::DOUBLE;
  const auto inDouble = [&](const std::vector<NDArray>& inputs) {
    NDArray result = NDArray::zeros(data.resultShape(c.result), DataType::DOUBLE);
    runKernel(convolveByPatches(wide, {}), inputs, result);
    return result;
  };
  return errorOverTerms(data.resultOf(kernel, c.result), data.inputs(c.result), inDouble);
}

}  // namespace tapeless::kernels
