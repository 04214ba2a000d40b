#include "kernels/windows/convolution.h"

#include <array>
#include <cmath>

#include "convolutions.h"
#include "instruction_set.h"
#include "kernels/onednn.h"
#include "tests/support/checks.h"

namespace tapeless::kernels {
namespace {

/// Computes one of the tensors from the other two by the definition.
struct DefinedTensors : Tensors {
  using Tensors::Tensors;

  std::vector<double> expected(const Convolution& c) const {
    std::array<std::vector<double>, 3> all = {y.toVector<double>(), x.toVector<double>(),
                                              w.toVector<double>()};
    const auto wanted = static_cast<size_t>(c.result);
    std::ranges::fill(all[wanted], 0);
    for (int64_t output = 0; output < c.outputPixels(); ++output) {
      for (int64_t tap = 0; tap < c.windows.taps(); ++tap) {
        const int64_t pixel = pixelAt(c.windows, output, tap);
        for (int64_t f = 0; f < c.filters && pixel >= 0; ++f) {
          double* ys = all[0].data() + output * c.filters + f;
          double* xs =
              all[1].data() + pixel * c.windows.channels + f / c.groupFilters() * c.groupChannels();
          double* ws = all[2].data() + tap * c.groupChannels() * c.filters + f;
          for (int64_t left = c.groupChannels(); left > 0; --left, ++xs, ws += c.filters) {
            if (wanted == 0) *ys += *xs * *ws;
            if (wanted == 1) *xs += *ys * *ws;
            if (wanted == 2) *ws += *ys * *xs;
          }
        }
      }
    }
    return all[wanted];
  }

  /// -1 in the padding.
  static int64_t pixelAt(const Windows& windows, int64_t output, int64_t tap) {
    int64_t pixel = 0;
    int64_t size = 1;
    for (int i = 2; i >= 0; --i) {
      const WindowAxis& axis = windows.axes[i];
      const int64_t at =
          output % axis.output * axis.stride + tap % axis.taps * axis.dilation - axis.padding;
      if (at < 0 || at >= axis.input) return -1;
      pixel += at * size;
      size *= axis.input;
      output /= axis.output;
      tap /= axis.taps;
    }
    return pixel + output * size;
  }
};

/// The largest error, over the root mean square of the finite results. Infinite if one that is
/// finite should not be, or the other way round.
double errorOf(const Kernel& kernel, const Convolution& c, const DefinedTensors& data,
               const std::vector<double>& expected) {
  const std::vector<double> actual = data.resultOf(kernel, c.result).toVector<double>();
  double worst = 0;
  double squares = 1e-30;
  for (size_t i = 0; i < actual.size(); ++i) {
    if (std::isfinite(actual[i]) != std::isfinite(expected[i])) return INFINITY;
    if (!std::isfinite(expected[i])) continue;
    worst = std::max(worst, std::abs(actual[i] - expected[i]));
    squares += expected[i] * expected[i];
  }
  return worst / std::sqrt(squares / static_cast<double>(actual.size()));
}

}  // namespace

TEST_CASE("every way to convolve agrees with the definition") {
  int byOnednn = 0;
  int byChannel = 0;
  for (uint64_t trial = 0; trial < 150; ++trial) {
    uint64_t draws = 0;
    const auto upTo = [&](uint64_t most) {
      return static_cast<int64_t>(1 + RandomStream(trial).bits(draws++) % most);
    };
    const int64_t groups = trial % 4 == 0 ? upTo(9) : 1;
    const bool isDepthwise = trial % 8 == 0;
    Convolution c{static_cast<Gives>(trial % 3),
                  trial % 5 == 0 ? DataType::DOUBLE : DataType::FLOAT,
                  {upTo(5), groups * (isDepthwise ? 1 : upTo(groups > 1 ? 3 : 20))},
                  groups * (isDepthwise ? 1 : upTo(groups > 1 ? 3 : 40)),
                  groups};
    for (int64_t axis = upTo(3) - 1; axis < 3; ++axis) {
      c.windows.axes[axis] =
          windowAxis(4 + upTo(4), upTo(3), upTo(3), upTo(2), upTo(3) - 1, upTo(3) - 1);
    }
    const DefinedTensors data(c);
    const std::vector<double> expected = data.expected(c);
    const KernelOptions options{static_cast<int>(upTo(3))};
    std::vector<Kernel> ways = {convolveByPatches(c, options), convolveEachChannel(c, options)};
    if (c.dtype == DataType::FLOAT) {
      byOnednn += ways.emplace_back(convolveWithOnednn(c, options)).run ? 1 : 0;
    }
    byChannel += ways[1].run ? 1 : 0;
    for (size_t way = 0; way < ways.size(); ++way) {
      CAPTURE(trial, way);
      if (ways[way].run) {
        CHECK(errorOf(ways[way], c, data, expected) < (c.dtype == DataType::FLOAT ? 1e-5 : 1e-13));
      }
    }
  }
  CHECK((kUsesOnednn ? byOnednn > 40 : byOnednn == 0));
  CHECK(byChannel > 10);
}

TEST_CASE("convolutions that are split among threads agree with the definition") {
  const EachInstructionSet set;
  const auto gives = GENERATE(Gives::Output, Gives::InputGradient, Gives::FilterGradient);
  const auto [images, side, filters] = GENERATE(table<int, int, int>({{5, 19, 21}, {1, 9, 150}}));
  const WindowAxis axis = windowAxis(side, 3, 2, 1, 1, 1);
  const Convolution c{gives, DataType::FLOAT, {images, 35, {{{}, axis, axis}}}, filters, 1};
  const DefinedTensors data(c);
  const std::vector<double> expected = data.expected(c);
  CHECK(errorOf(convolveByPatches(c, {3}), c, data, expected) < 1e-5);
  CHECK(errorOf(convolve(c, {3}), c, data, expected) < 1e-5);
  const double rounded = errorOf(convolve(c, {.threads = 3, .bfloat16 = true}), c, data, expected);
  CHECK((rounded > 1e-3 && rounded < 2e-2));
}

TEST_CASE("long convolutions along one axis agree with the definition") {
  const EachInstructionSet set;
  const auto gives = GENERATE(Gives::Output, Gives::InputGradient);
  // The channels make runs of terms that are short, do not divide a block, fill two, or do neither.
  const auto [images, channels, taps, stride, dilation] = GENERATE(table<int, int, int, int, int>(
      {{1, 8, 7, 1, 3}, {2, 100, 5, 2, 1}, {1, 512, 2, 1, 5}, {1, 300, 2, 3, 2}}));
  const WindowAxis line =
      windowAxis(98 * stride + 800 * 8 / channels, taps, stride, dilation, 0, 2);
  const Convolution c{gives, DataType::FLOAT, {images, channels, {{{}, {}, line}}}, 19, 1};
  const DefinedTensors data(c);
  CAPTURE(gives, channels);
  CHECK(errorOf(convolveByPatches(c, {3}), c, data, data.expected(c)) < 1e-5);
}

}  // namespace tapeless::kernels
