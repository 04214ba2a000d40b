#include "kernels/matmul/matmul.h"

#include <cmath>

#include <catch2/generators/catch_generators_range.hpp>

#include "instruction_set.h"
#include "kernel_runs.h"
#include "kernels/matmul/product.h"
#include "tests/support/checks.h"

namespace tapeless::kernels {
namespace {

/// A matrix that lies row- or column-major with a gap, which is filled with NaN.
struct PaddedMatrix {
  PaddedMatrix(const NDArray& values, bool columnMajor) {
    const int64_t rows = values.shape()[0];
    const int64_t columns = values.shape()[1];
    const int64_t pitch = (columnMajor ? rows : columns) + 3;
    layout = {
        values.dataType(), values.shape(), {columnMajor ? 1 : pitch, columnMajor ? pitch : 1}};
    const NDArray wide = NDArray::full({pitch * (columnMajor ? columns : rows)}, std::nan(""));
    const NDArray source = values.castTo(DataType::DOUBLE);
    const double* from = source.data<double>().data();
    double* to = wide.data<double>().data();
    for (int64_t i = 0; i < rows * columns; ++i) {
      to[i / columns * layout.strides[0] + i % columns * layout.strides[1]] = from[i];
    }
    memory = wide.castTo(values.dataType());
  }

  Operand layout;
  NDArray memory;
};

/// Small whole numbers, whose products are exact in any order.
NDArray wholeNumbers(const Shape& shape, uint64_t seed, DataType dtype) {
  return (normalArray(shape, seed) * 3).castTo(DataType::INT32).castTo(dtype);
}

/// Freivalds's test: C r equals A (B r), which costs no third loop.
bool isProduct(const NDArray& a, const NDArray& b, const NDArray& c) {
  const auto times = [](const NDArray& matrix, const std::vector<double>& vector) {
    const std::vector<double> values = matrix.toVector<double>();
    std::vector<double> result(matrix.shape()[0]);
    for (size_t i = 0; i < values.size(); ++i) {
      result[i / vector.size()] += values[i] * vector[i % vector.size()];
    }
    return result;
  };
  std::vector<double> r(c.shape()[1]);
  for (size_t i = 0; i < r.size(); ++i) {
    r[i] = static_cast<double>(1 + RandomStream(9).bits(i) % 1000);
  }
  return times(c, r) == times(a, times(b, r));
}

void checkProduct(DataType dtype, int64_t m, int64_t k, int64_t n, int layouts,
                  KernelOptions options) {
  const NDArray a = wholeNumbers({m, k}, 1, dtype);
  const NDArray b = wholeNumbers({k, n}, 2, dtype);
  const PaddedMatrix left(a, (layouts & 1) != 0);
  PaddedMatrix right(b, (layouts & 2) != 0);
  right.layout.isWeight = (layouts & 4) != 0;
  const Kernel kernel = matmul(left.layout, right.layout, {m, n}, options);
  const NDArray c = NDArray::full({m, n}, dtype, 77);
  runKernel(kernel, {left.memory, right.memory}, c);
  CAPTURE(dtype, m, k, n, layouts, options.threads);
  CHECK(isProduct(a, b, c));
  CHECK_FALSE((options.realtime && kernel.allocates));
}

}  // namespace

TEST_CASE("small products are exact at every edge of a register block") {
  const EachInstructionSet set;
  const RandomStream random(5);
  for (uint64_t trial = 0; trial < 150; ++trial) {
    const auto size = [&](uint64_t which, uint64_t most) {
      const uint64_t bits = random.branch(trial).bits(which);
      return static_cast<int64_t>(bits % 5 == 0 ? 1 : 1 + bits / 5 % most);
    };
    checkProduct(trial % 2 == 0 ? DataType::FLOAT : DataType::DOUBLE, size(0, 21), size(1, 40),
                 size(2, 150), static_cast<int>(trial / 2 % 8), {});
  }
}

TEST_CASE("long, thin and large products are exact, on any number of threads") {
  const DataType dtype = GENERATE(DataType::FLOAT, DataType::DOUBLE, DataType::INT64);
  const int layouts = GENERATE(0, 1, 2, 3, 6);
  checkProduct(dtype, 7, 2100, 19, layouts, {2});
  checkProduct(dtype, 2, 9001, 3, layouts, {1});
  checkProduct(dtype, 901, 301, 1, layouts, {2});
  checkProduct(dtype, 35, 700, 601, layouts, {3});
  checkProduct(dtype, 9, 700, 301, layouts, {1, true});
}

TEST_CASE("a large product by packed weights is exact, whichever task takes a block") {
  const EachInstructionSet set;
  checkProduct(DataType::FLOAT, 523, 301, 333, 4, {2});
}

TEST_CASE("the libraries' products are exact in every layout") {
  const DataType dtype = GENERATE(DataType::FLOAT, DataType::DOUBLE);
  const NDArray a = wholeNumbers({37, 45}, 1, dtype);
  const NDArray b = wholeNumbers({45, 53}, 2, dtype);
  const PaddedMatrix left(a, GENERATE(false, true));
  const PaddedMatrix right(b, GENERATE(false, true));
  const Product product =
      libraryProduct({dtype, 37, 53, 45, left.layout.strides[0], left.layout.strides[1],
                      right.layout.strides[0], right.layout.strides[1], 53});
  const auto run = [&](const KernelArgs& args) {
    product.run(args.in(0), args.in(1), args.out(), args.scratch);
  };
  const NDArray c = NDArray::zeros({37, 53}, dtype);
  runKernel({run, product.scratchBytes}, {left.memory, right.memory}, c);
  CHECK(isProduct(a, b, c));
}

TEST_CASE("bfloat16 products round their operands, and sum in float32") {
  const EachInstructionSet set;  // All but AVX-512 imitate the instruction.
  const int layouts = GENERATE(range(0, 8));
  const auto [m, k, n] = GENERATE(table<int, int, int>({{1, 1, 1}, {7, 33, 19}, {50, 515, 70}}));
  // Multiples of 1/1024 that bfloat16 rounds to whole numbers, whose products are exact.
  const auto blurred = [](const NDArray& values) { return values * (1 + 0x1p-10); };
  const NDArray a = wholeNumbers({m, k}, 1, DataType::FLOAT);
  const NDArray b = wholeNumbers({k, n}, 2, DataType::FLOAT);
  const PaddedMatrix left(blurred(a), (layouts & 1) != 0);
  PaddedMatrix right(blurred(b), (layouts & 2) != 0);
  right.layout.isWeight = (layouts & 4) != 0;
  const NDArray c = NDArray::full({m, n}, DataType::FLOAT, 77);
  runKernel(matmul(left.layout, right.layout, {m, n}, {.threads = 2, .bfloat16 = true}),
            {left.memory, right.memory}, c);
  CAPTURE(m, k, n, layouts);
  CHECK(isProduct(a, b, c));
}

TEST_CASE("a product with no terms is zero") { checkProduct(DataType::FLOAT, 3, 0, 4, 0, {}); }

}  // namespace tapeless::kernels
