// Odd convolutions and products on oneDNN and OpenBLAS, with guards around every buffer. The
// sanitizers do not see inside their kernels. README.md says how to run the whole sweep.

#include <array>
#include <cstring>
#include <iostream>

#include "guarded_memory.h"
#include "kernels/matmul/matmul.h"
#include "kernels/matmul/product.h"
#include "kernels/onednn.h"
#include "tests/kernels/convolutions.h"

namespace tapeless::kernels {
namespace {

using Edge = GuardedCopy::Edge;

/// Of a sum in FLOAT, over the magnitudes of its terms.
constexpr double kFloatError = 5e-6;

class Draws {
 public:
  explicit Draws(uint64_t seed) : stream_(seed) {}

  int64_t between(int64_t least, int64_t most) {
    return least + static_cast<int64_t>(stream_.bits(count_++) % (most - least + 1));
  }
  bool oneIn(int64_t n) { return between(1, n) == 1; }
  /// Mostly less than a vector, or next to a whole number of them.
  int64_t size(int64_t mostVectors) {
    if (oneIn(2)) return between(1, 9);
    return oneIn(2) ? 8 * between(1, 2 * mostVectors) + between(-1, 1)
                    : between(1, 16 * mostVectors);
  }

 private:
  RandomStream stream_;
  uint64_t count_ = 0;
};

WindowAxis drawAxis(Draws& draws, int64_t longest, bool hasOneTap) {
  const int64_t taps = hasOneTap ? 1 : draws.between(1, draws.oneIn(5) ? longest / 2 : 3);
  const int64_t stride = draws.between(1, draws.oneIn(6) ? 7 : 2);
  const int64_t dilation = draws.oneIn(4) ? draws.between(2, 4) : 1;
  const int64_t span = (taps - 1) * dilation + 1;
  const auto padding = [&] {
    return draws.oneIn(hasOneTap ? 8 : 2) ? draws.between(0, draws.oneIn(4) ? span + 2 : span / 2)
                                          : 0;
  };
  const int64_t before = padding();
  const int64_t after = padding();
  const int64_t input = std::max(draws.between(1, longest), span - before - after);
  return windowAxis(draws.oneIn(2) ? roundUp(input, stride) : input, taps, stride, dilation, before,
                    after);
}

/// Its input gradient is also the transposed convolution.
Convolution drawConvolution(Draws& draws) {
  constexpr double kMostMultiplications = 8e6;
  constexpr int64_t kMostElements = 40'000;
  for (;;) {
    const int64_t groups = draws.oneIn(3) ? draws.size(2) : 1;
    const bool isDepthwise = groups > 1 && draws.oneIn(2);
    const int64_t channels = isDepthwise ? 1 : draws.size(groups > 1 ? 1 : 4);
    const int64_t filters = isDepthwise && !draws.oneIn(4) ? 1 : draws.size(groups > 1 ? 1 : 5);
    Convolution c{Gives::Output,
                  DataType::FLOAT,
                  {draws.between(1, 5), groups * channels},
                  groups * filters,
                  groups};
    const int64_t rank = draws.oneIn(2) ? 2 : draws.between(1, 3);
    const bool hasOneTap = draws.oneIn(5);
    for (int64_t axis = 3 - rank; axis < 3; ++axis) {
      c.windows.axes[axis] = drawAxis(draws, rank == 1 ? 120 : rank == 2 ? 34 : 10, hasOneTap);
    }
    const int64_t inputs = c.windows.images * c.windows.inputPixels() * c.windows.channels;
    if (c.multiplications() <= kMostMultiplications &&
        std::max({inputs, c.outputPixels() * c.filters, c.patchSize() * c.filters}) <=
            kMostElements) {
      return c;
    }
  }
}

std::string describe(const Convolution& c) {
  std::string text = message(c.windows.images, " images, ", c.windows.channels, " channels, ",
                             c.filters, " filters, ", c.groups, " groups");
  for (const WindowAxis& a : c.windows.axes) {
    text += message("; ", a.input, " to ", a.output, " by ", a.taps, " taps, stride ", a.stride,
                    ", dilation ", a.dilation, ", padding ", a.padding);
  }
  return text;
}

/// Returns how many of the three results oneDNN computed.
int checkConvolution(uint64_t seed) {
  Draws draws(seed);
  Convolution c = drawConvolution(draws);
  const KernelOptions options{static_cast<int>(draws.between(1, 2))};
  const GuardedOnednn guards(draws.oneIn(4) ? Edge::Start : Edge::End);
  const Tensors data(c);
  int served = 0;
  for (const Gives gives : {Gives::Output, Gives::InputGradient, Gives::FilterGradient}) {
    c.result = gives;
    CAPTURE(seed, describe(c), gives, options.threads);
    const Kernel kernel = convolveWithOnednn(c, options);
    const int64_t runsBefore = GuardedOnednn::runs();
    CHECK(errorOverTerms(kernel.run ? kernel : convolve(c, options), c, data) < kFloatError);
    served += GuardedOnednn::runs() > runsBefore ? 1 : 0;
  }
  return served;
}

/// A matrix in guarded memory, row- or column-major and perhaps with gaps, which hold NaN.
class GuardedMatrix {
 public:
  GuardedMatrix(const NDArray& values, bool isColumnMajor, Draws& draws)
      : layout(layoutOf(values, isColumnMajor, draws.oneIn(2) ? 0 : draws.between(1, 9))),
        memory(nullptr, offsetOf(values.size() - 1) + size_,
               draws.oneIn(4) ? Edge::Start : Edge::End) {
    const auto* from = static_cast<const std::byte*>(values.rawData());
    for (int64_t i = 0, count = values.size(); i < count; ++i) {
      std::memcpy(memory.data() + offsetOf(i), from + i * size_, size_);
    }
  }

  NDArray values() const {
    NDArray dense = NDArray::zeros(layout.shape, layout.dtype);
    auto* to = static_cast<std::byte*>(dense.mutableRawData());
    for (int64_t i = 0, count = dense.size(); i < count; ++i) {
      std::memcpy(to + i * size_, memory.data() + offsetOf(i), size_);
    }
    return dense;
  }

  /// Whether the memory holds nothing but the values.
  bool hasIntactGaps() const {
    for (int64_t i = columns_; i < layout.shape.size(); i += columns_) {
      const std::byte* start = memory.data() + offsetOf(i - 1) + size_;
      const std::byte* end = memory.data() + offsetOf(i);
      if (std::count(start, end, std::byte{0xFF}) != end - start) return false;
    }
    return memory.hasIntactGuards();
  }

  Operand layout;

 private:
  static Operand layoutOf(const NDArray& values, bool isColumnMajor, int64_t gap) {
    const int64_t pitch = values.shape()[isColumnMajor ? 0 : 1] + gap;
    return {
        values.dataType(), values.shape(), {isColumnMajor ? 1 : pitch, isColumnMajor ? pitch : 1}};
  }

  size_t offsetOf(int64_t i) const {
    return (i / columns_ * layout.strides[0] + i % columns_ * layout.strides[1]) * size_;
  }

  int64_t columns_ = layout.shape[1];
  size_t size_ = sizeOf(layout.dtype);

 public:
  GuardedCopy memory;
};

/// The two gradients of a product are products in the other layouts. Returns whether oneDNN
/// computed it, and not OpenBLAS.
bool checkLibraryProduct(uint64_t seed) {
  Draws draws(seed);
  const DataType dtype = draws.oneIn(3) ? DataType::DOUBLE : DataType::FLOAT;
  // The engine gives a library no product of 4 rows or columns, or fewer.
  std::array<int64_t, 3> sizes = {4 + draws.size(6), 4 + draws.size(6), draws.size(6)};
  if (draws.oneIn(8)) sizes[draws.between(0, 2)] = draws.between(250, 1100);
  const auto [m, n, k] = sizes;
  const NDArray left = normalArray({m, k}, 1, dtype);
  const NDArray right = normalArray({k, n}, 2, dtype);
  const GuardedMatrix a(left, draws.oneIn(2), draws);
  const GuardedMatrix b(right, draws.oneIn(2), draws);
  const GuardedMatrix c(NDArray::full({m, n}, dtype, 77), false, draws);
  CAPTURE(seed, dtype, m, n, k, a.layout.strides, b.layout.strides, c.layout.strides);

  const Product product =
      libraryProduct({dtype, m, n, k, a.layout.strides[0], a.layout.strides[1], b.layout.strides[0],
                      b.layout.strides[1], c.layout.strides[0]});
  REQUIRE(product.run);
  const GuardedCopy scratch(nullptr, product.scratchBytes, Edge::End);
  const int64_t runsBefore = GuardedOnednn::runs();
  product.run(a.memory.data(), b.memory.data(), c.memory.data(), scratch.data());
  CHECK((c.hasIntactGaps() && scratch.hasIntactGuards()));
  CHECK((a.memory.hasIntactGuards() && b.memory.hasIntactGuards()));

  const auto inDouble = [&](const std::vector<NDArray>& inputs) {
    NDArray result = NDArray::zeros(c.layout.shape, DataType::DOUBLE);
    runKernel(matmul(Operand::dense(DataType::DOUBLE, left.shape()),
                     Operand::dense(DataType::DOUBLE, right.shape()), result.shape(), {}),
              inputs, result);
    return result;
  };
  CHECK(errorOverTerms(c.values(), {left, right}, inDouble) <
        (dtype == DataType::FLOAT ? kFloatError : 1e-14));
  return GuardedOnednn::runs() > runsBefore;
}

void sweep(int convolutions, int products) {
  int served = 0;
  for (int seed = 0; seed < convolutions; ++seed) served += checkConvolution(seed);
  int byOnednn = 0;
  for (int seed = 0; seed < products; ++seed) byOnednn += checkLibraryProduct(seed) ? 1 : 0;
  std::cout << convolutions << " convolutions, with " << served << " of " << 3 * convolutions
            << " results from oneDNN; " << byOnednn << " products from oneDNN and "
            << products - byOnednn << " from OpenBLAS\n";
  CHECK((kUsesOnednn ? served > convolutions / 10 : served == 0));
}

}  // namespace

TEST_CASE("odd convolutions and products stay inside their buffers, and match float64", "[quick]") {
  sweep(150, 100);
}

TEST_CASE("the whole sweep of odd convolutions and products", "[.whole]") { sweep(6000, 3000); }

TEST_CASE("the gradient of a strided filter of one tap stays inside its buffers", "[quick]") {
  const int64_t channels = GENERATE(1, 3, 7, 15, 17);
  const WindowAxis axis = windowAxis(64, 1, 2, 1, 0, 0);
  const Convolution c{
      Gives::FilterGradient, DataType::FLOAT, {2, channels, {{{}, axis, axis}}}, 64, 1};
  const GuardedOnednn guards(Edge::End);
  CHECK(errorOverTerms(convolve(c, {2}), c, Tensors(c)) < kFloatError);
}

}  // namespace tapeless::kernels
