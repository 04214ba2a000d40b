// Fourier transforms against their definition, summed in long double.

#include <cmath>
#include <complex>
#include <numbers>

#include "instruction_set.h"
#include "tests/support/checks.h"
#include "tests/support/closeness.h"

namespace tapeless::kernels {
namespace {

using Phasor = std::complex<double>;

/// Some bins of each line along the middle axis must be those of the definition: all of a short
/// line.
void checkBins(const NDArray& signal, const NDArray& spectrum) {
  const std::vector<Phasor> x = signal.castTo(DataType::COMPLEX128).toVector<Phasor>();
  const std::vector<Phasor> found = spectrum.toVector<Phasor>();
  const int64_t n = signal.shape()[1];
  const int64_t inner = signal.shape()[2];
  const int64_t bins = spectrum.shape()[1];
  std::vector<Phasor> roots;
  for (int64_t k = 0; k < n; ++k) {
    roots.emplace_back(std::polar(1.0L, -2 * std::numbers::pi_v<long double> * k / n));
  }
  const int64_t checks = std::clamp<int64_t>(40'000 / n, 6, spectrum.size() + 6);
  double worst = 0;
  for (int64_t check = 0; check < checks; ++check) {
    const int64_t i = (check * 1'000'003 + spectrum.size() - 1) % spectrum.size();
    const Phasor* line = &x[i / (bins * inner) * n * inner + i % inner];
    std::complex<long double> sum;
    for (int64_t j = 0; j < n; ++j) sum += line[j * inner] * roots[j * (i / inner % bins) % n];
    const double error = std::abs(found[i] - Phasor(sum));
    if (!(error <= worst)) worst = std::isnan(error) ? INFINITY : error;
  }
  CHECK(worst <= 16 * testing::epsilonOf(spectrum.dataType()) * std::sqrt(n));
}

void checkTransforms(const Shape& shape, DataType dtype) {
  CAPTURE(shape, dtype);
  const SameDiff sd;
  const SDSignal signal = sd.signal();
  const SDVariable x = sd.var(normalArray(shape, 1, dtype));
  const SDVariable z = sd.math().complex(x, sd.var(normalArray(shape, 2, dtype)));
  const SDVariable all = signal.fft(z, 1);
  const SDVariable half = signal.rfft(x, 1);
  const SDVariable zAgain = signal.ifft(all, 1);
  const SDVariable xAgain = signal.irfft(half, shape[1], 1);
  const Values values = sd.output({}, {x, z, all, half, zAgain, xAgain});
  REQUIRE(values.at(all).shape() == shape);
  REQUIRE(values.at(half).shape() == Shape{shape[0], shape[1] / 2 + 1, shape[2]});
  checkBins(values.at(z), values.at(all));
  checkBins(values.at(x), values.at(half));
  const testing::Tolerance tolerance{.relative = 24 * testing::epsilonOf(dtype), .scale = 1};
  CHECK(testing::difference(values.at(zAgain), values.at(z), tolerance) == "");
  CHECK(testing::difference(values.at(xAgain), values.at(x), tolerance) == "");
}

}  // namespace

TEST_CASE("Fourier transforms are right for every short length", "[kernels][fourier]") {
  for (int64_t n = 1; n <= 72; ++n) {
    checkTransforms({1 + n % 3, n, 1}, n % 4 < 2 ? DataType::FLOAT : DataType::DOUBLE);
  }
}

TEST_CASE("Fourier transforms are right for any number of lines, along any axis",
          "[kernels][fourier]") {
  const EachInstructionSet instructionSet;
  for (const DataType dtype : {DataType::FLOAT, DataType::DOUBLE}) {
    for (const Shape& shape : std::vector<Shape>{{17, 2, 1},
                                                 {9, 154, 1},
                                                 {33, 120, 1},
                                                 {1, 26, 19},
                                                 {3, 64, 5},
                                                 {5, 18, 2},
                                                 {2, 17, 35},
                                                 {20, 2048, 1}}) {
      checkTransforms(shape, dtype);
    }
  }
}

TEST_CASE("Long Fourier transforms are right, also of a prime length", "[kernels][fourier]") {
  const Shape shape = GENERATE(Shape{1, 1 << 17, 1}, Shape{1, 100'003, 1}, Shape{3, 44'100, 1},
                               Shape{1, 2 * 1009, 3}, Shape{2, 19 * 1024, 2});
  checkTransforms(shape, GENERATE(DataType::FLOAT, DataType::DOUBLE));
}

TEST_CASE("A NaN spoils only its own line of a transform", "[kernels][fourier]") {
  const EachInstructionSet instructionSet;
  const SameDiff sd;
  const NDArray lines = NDArray::ones({5, 8});
  lines.data<float>()[4 * 8 + 1] = NAN;
  const SDVariable sizes = abs(sd.signal().rfft(sd.var(lines)));
  CHECK(sd.sum(sizes, 1).eval().slice({indices::sliceTo(4)}) ==
        NDArray::full({4}, DataType::FLOAT, 8));
  CHECK(sd.all(sd.math().isNaN(sd.slice(sizes, {4, 0}, {1, 5}))).eval().item<bool>());
}

}  // namespace tapeless::kernels
