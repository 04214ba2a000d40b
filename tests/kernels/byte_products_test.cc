// Products and convolutions of bytes against their definition. They must be exact.

#include "kernels/narrow/byte_products.h"

#include "tests/kernels/convolutions.h"
#include "tests/kernels/instruction_set.h"
#include "tests/kernels/kernel_runs.h"
#include "tests/support/checks.h"

namespace tapeless::kernels {
namespace {

/// Half of them lie at an end of the `span` values from the least of the dtype plus `offset` on.
NDArray extremeBytes(const Shape& shape, uint64_t seed, bool isSigned, int span, int offset = 0) {
  std::vector<int32_t> all(shape.size());
  for (size_t i = 0; i < all.size(); ++i) {
    const auto draw = static_cast<int>(RandomStream(seed).bits(i) % (2 * span)) - span / 2;
    all[i] = std::clamp(draw, 0, span - 1) + offset - (isSigned ? 128 : 0);
  }
  return NDArray::fromFlat(shape, all).castTo(isSigned ? DataType::INT8 : DataType::UINT8);
}

/// The four inputs of a kernel. The spans of b lie on both sides of where pairs can saturate.
struct ByteInputs {
  ByteInputs(const Shape& a, const Shape& b, uint64_t seed) {
    const int span = std::array{129, 130, 256}[seed / 8 % 3];
    arrays = {
        extremeBytes(a, seed, (seed & 1) != 0, 256),
        extremeBytes(b, seed + 1, (seed & 2) != 0, span, static_cast<int>(seed % (257 - span))),
        extremeBytes({1}, seed + 2, (seed & 1) != 0, 256),
        extremeBytes({(seed & 4) != 0 ? b[-1] : 1}, seed + 3, (seed & 2) != 0, 256)};
    factors = {Operand::dense(arrays[0].dataType(), a), Operand::dense(arrays[1].dataType(), b),
               (seed & 4) != 0};
    for (const NDArray& array : arrays) numbers.push_back(array.toVector<int64_t>());
  }

  int64_t term(int64_t inA, int64_t inB) const {
    const int64_t column = inB % std::ssize(numbers[3]);
    return (numbers[0][inA] - numbers[2][0]) * (numbers[1][inB] - numbers[3][column]);
  }

  std::vector<int32_t> resultOf(const Kernel& kernel, int64_t size) const {
    const NDArray result = NDArray::full({size}, DataType::INT32, 77);
    runKernel(kernel, arrays, result);
    return result.toVector<int32_t>();
  }

  std::vector<NDArray> arrays;
  ByteFactors factors;
  std::vector<std::vector<int64_t>> numbers;
};

void checkByteProduct(int64_t batchOfA, int64_t batchOfB, const std::array<int64_t, 3>& sizes,
                      uint64_t seed) {
  const auto [m, k, n] = sizes;
  CAPTURE(batchOfA, batchOfB, sizes, seed);
  const ByteInputs in({batchOfA, m, k}, {batchOfB, k, n}, seed);
  const Shape result = {std::max(batchOfA, batchOfB), m, n};
  std::vector<int32_t> expected;
  for (int64_t i = 0; i < result.size(); ++i) {
    const int64_t matrix = i / (m * n);
    int64_t sum = 0;
    for (int64_t p = 0; p < k; ++p) {
      sum += in.term((matrix % batchOfA * m + i / n % m) * k + p,
                     (matrix % batchOfB * k + p) * n + i % n);
    }
    expected.push_back(static_cast<int32_t>(sum));
  }
  const Kernel kernel = byteProduct(in.factors, result, {1 + static_cast<int>(seed % 3)});
  CHECK(in.resultOf(kernel, result.size()) == expected);
}

}  // namespace

TEST_CASE("A product of bytes is exact, also where pairs of terms pass 16 bits") {
  const EachInstructionSet set;
  for (uint64_t seed = 0; seed < 96; ++seed) {
    const auto draw = [&](uint64_t i, uint64_t most) {
      return 1 + static_cast<int64_t>(RandomStream(seed).bits(i) % most);
    };
    checkByteProduct(draw(0, 2), draw(1, 2), {draw(2, 14), draw(3, 70), draw(4, 70)}, seed);
  }
  for (const uint64_t seed : {4, 23}) {
    checkByteProduct(1, 1, {131, 130, 67}, seed);
    checkByteProduct(1, 1, {2, 1301, 260}, seed);
  }
}

TEST_CASE("Sums of bytes wrap as INT32") {
  const EachInstructionSet set;
  constexpr int64_t kTerms = 70000;
  const NDArray a = NDArray::full({1, kTerms}, DataType::UINT8, 255);
  const NDArray zero = NDArray::zeros({}, DataType::UINT8);
  const NDArray c = NDArray::zeros({1, 1}, DataType::INT32);
  const ByteFactors factors{Operand::dense(DataType::UINT8, {1, kTerms}),
                            Operand::dense(DataType::UINT8, {kTerms, 1}), false};
  runKernel(byteProduct(factors, {1, 1}, {}), {a, a, zero, zero}, c);
  CHECK(c.item<int32_t>() == static_cast<int32_t>(kTerms * 255 * 255));
}

TEST_CASE("Packing bytes can be undone") {
  const EachInstructionSet set;
  const ByteInputs in({1, 37}, {2, 37, 45}, GENERATE(0, 2, 16, 18));
  const Kernel::Preparation packing = byteProduct(in.factors, {2, 1, 45}, {}).preparations.at(0);
  const NDArray packed = NDArray::zeros({packing.bytes}, DataType::UINT8);
  const NDArray restored = NDArray::zeros(in.arrays[1].shape(), in.arrays[1].dataType());
  runKernel({.run = packing.run}, {in.arrays[1]}, packed);
  runKernel({.run = packing.undo}, {packed}, restored);
  CHECK(restored == in.arrays[1]);
}

TEST_CASE("A convolution of bytes is exact, and its padding adds nothing") {
  const EachInstructionSet set;
  for (uint64_t seed = 0; seed < 24; ++seed) {
    const auto draw = [&](uint64_t i, uint64_t most) {
      return 1 + static_cast<int64_t>(RandomStream(seed).bits(i) % most);
    };
    const WindowAxis line = windowAxis(20 + draw(0, 90), draw(1, 5), draw(2, 2), draw(3, 3), 3, 2);
    const Windows windows{draw(4, 2), draw(5, 20), {WindowAxis(), WindowAxis(), line}};
    const int64_t channels = windows.channels;
    const int64_t filters = draw(6, 40);
    const ByteInputs in({windows.images, line.input, channels}, {line.taps, channels, filters},
                        seed);
    std::vector<int32_t> expected(windows.images * line.output * filters);
    for (int64_t i = 0; i < std::ssize(expected); ++i) {
      const int64_t pixel = i / filters;
      for (int64_t p = 0; p < line.taps * channels; ++p) {
        const int64_t at =
            pixel % line.output * line.stride + p / channels * line.dilation - line.padding;
        if (at < 0 || at >= line.input) continue;
        const int64_t source = (pixel / line.output * line.input + at) * channels + p % channels;
        expected[i] += static_cast<int32_t>(in.term(source, p * filters + i % filters));
      }
    }
    CAPTURE(seed);
    CHECK(in.resultOf(byteConvolution(in.factors, windows, {2}), std::ssize(expected)) == expected);
  }
}

}  // namespace tapeless::kernels
