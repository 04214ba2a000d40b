// The kernel wants many short lines whose lengths have small factors. Any other transform is put
// together from those.

#include "ops/signal/fourier_steps.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <utility>

#include "ops/nn/pad.h"
#include "ops/shape/permute.h"
#include "ops/shape/size_lists.h"
#include "ops/signal/fourier.h"

namespace tapeless {
namespace {

using V = const SDVariable&;

using kernels::FourierKind;
using kernels::FourierProblem;

/// So few columns would leave most lanes empty.
bool hasFewColumns(const FourierProblem& p) { return p.inner > 1 && p.inner < 4 && p.outer > 1; }

/// Whether its lines do not fit the second-level cache, or are long and too few to fill a vector.
bool isTooLong(const FourierProblem& p) {
  constexpr int64_t kLongest = 8192;
  constexpr int64_t kLongestIfFew = 512;
  return p.complexLength() > (p.outer * p.inner < 3 ? kLongestIfFew : kLongest);
}

/// The constant of `shape` whose element i is `element(i)`, as DOUBLE.
template <class Element>
Parts tableOf(const SDBase& sd, const Shape& shape, const Element& element) {
  const NDArray table = NDArray::uninitialized(shape, DataType::COMPLEX128);
  for (int64_t i = 0; std::complex<double>& each : table.data<std::complex<double>>()) {
    each = element(i++);
  }
  return {sd.constant(table.real()), sd.constant(table.imag())};
}

Parts timesTable(const Parts& z, const Parts& table) {
  return z * table.map([&](V part) { return castLike(part, z.re); });
}

/// A line is a matrix. Its columns are transformed, then turned, and then its rows.
Parts byRowsAndColumns(const FourierProblem& p, const Parts& z) {
  auto rows = static_cast<int64_t>(std::sqrt(p.length));
  while (p.length % rows != 0) --rows;
  const int64_t columns = p.length / rows;
  const Parts turns = tableOf(z.re.sd(), {rows, columns, 1}, [&](int64_t i) {
    return kernels::unitRoot(i / columns * (i % columns), p.length);
  });
  const Parts matrices = z.map([&](V x) { return x.reshape({p.outer, rows, columns, p.inner}); });
  const Parts turned = timesTable(fourier(matrices, 1, p.isScaled), turns);
  return fourier(turned.map([](V x) { return moveAxis(x, 1, 2); }), 1, p.isScaled);
}

/// Bluestein's method. As 2 j k = j^2 + k^2 - (k - j)^2, the transform is a convolution with a
/// chirp, and that can be done at any larger length.
Parts byConvolution(const FourierProblem& p, const Parts& z) {
  const SDBase sd = z.re.sd();
  const int64_t n = p.length;
  // The square grows step by step, so that it cannot overflow.
  int64_t square = 0;
  const Parts chirp = tableOf(sd, {n, 1}, [&](int64_t j) {
    return kernels::unitRoot(std::exchange(square, (square + 2 * j + 1) % (2 * n)), 2 * n);
  });
  const auto unit = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(2 * n))) / 8;
  const int64_t length = roundUp(2 * n - 1, unit);
  const Parts filter = chirp.conjugate().map([&](V x) {
    const SDVariable before = sd.reverse(sliceAxis(x, 0, 1, n - 1), 0);
    const SDVariable both = sd.concat(0, {resizedAlong(x, 0, length - n + 1), before});
    return p.isScaled ? both / n : both;
  });
  const Parts padded = timesTable(z, chirp).map([&](V x) { return resizedAlong(x, 1, length); });
  const Parts smeared = inverseFourier(timesTable(fourier(padded, 1), fourier(filter, 0)), 1);
  return timesTable(smeared.map([&](V x) { return sliceAxis(x, 1, 0, n); }), chirp);
}

/// Doubles the bins that stand for their mirrors too, if the problem is scaled.
Parts withMirrors(const FourierProblem& p, const Parts& bins) {
  if (!p.isScaled) return bins;
  const NDArray weights = NDArray::ones({p.bins(), 1}, DataType::DOUBLE);
  std::fill_n(weights.data<double>().begin() + 1, (p.length - 1) / 2, 2);
  return bins.map([&](V x) { return x * x.sd().constant(weights.castTo(x.dataType())); });
}

Vars byComplexTransform(const FourierProblem& p, const Vars& inputs) {
  if (p.kind == FourierKind::FromReal) {
    const Parts all = fourier(Parts::of(inputs[0]), 1, p.isScaled);
    const auto [re, im] =
        withMirrors(p, all.map([&](V x) { return sliceAxis(x, 1, 0, p.bins()); }));
    return {re, im};
  }
  const Parts all =
      withMirrors(p, {inputs[0], inputs[1]}).map([&](V x) { return resizedAlong(x, 1, p.length); });
  return {fourier(all.swapped(), 1, p.isScaled).im};
}

Vars alongLastAxis(const FourierProblem& p, Vars inputs) {
  for (SDVariable& x : inputs) {
    if (x.getShape().rank() == 3) x = transposeMatrices(x);
  }
  Vars results = addFourier(p.kind, 2, p.isScaled, inputs);
  for (SDVariable& x : results) x = transposeMatrices(x);
  return results;
}

}  // namespace

bool needsSteps(const FourierProblem& p) {
  return hasFewColumns(p) || (p.isReal() && p.length % 2 != 0) ||
         !kernels::hasSmallFactors(p.complexLength()) || isTooLong(p);
}

Vars fourierInSteps(const FourierProblem& p, const Vars& inputs) {
  if (hasFewColumns(p)) return alongLastAxis(p, inputs);
  if (p.isReal()) return byComplexTransform(p, inputs);
  const Parts z{inputs[0], inputs[1]};
  const auto [re, im] =
      kernels::hasSmallFactors(p.length) ? byRowsAndColumns(p, z) : byConvolution(p, z);
  return {re, im};
}

}  // namespace tapeless
