#include <cmath>
#include <random>

#include <catch2/catch_template_test_macros.hpp>
#include <catch2/matchers/catch_matchers_floating_point.hpp>

#include "core/scalar_math.h"
#include "fenced_buffer.h"
#include "instruction_set.h"
#include "kernels/routines.h"
#include "routine_runs.h"

namespace tapeless::kernels {
namespace {

using Catch::Matchers::WithinRel;
using enum Reduction;

struct Block {
  int64_t rows, columns;
};

constexpr Block kBlocks[] = {{0, 5},   {20, 0}, {1, 1},   {37, 1},   {35, 2},   {32, 10}, {17, 16},
                             {19, 17}, {3, 64}, {18, 93}, {1, 2049}, {2, 4096}, {9, 7}};

template <class T>
T combine(Reduction reduction, T a, T b) {
  if (reduction == Sum) return scalar::add(a, b);
  if (reduction == Prod) return scalar::mul(a, b);
  return reduction == Max ? scalar::max(a, b) : scalar::min(a, b);
}

/// Checks both directions against a plain loop, on top of totals that have begun already.
template <class T, class Total>
void checkBlocks(Reduction reduction, DataType dtype, const std::vector<T>& data) {
  const ReduceRoutines routines = findReduce(reduction, dtype);
  REQUIRE(sizeOf(routines.accumulator) == sizeof(Total));
  FencedBuffer blockMemory, totalsMemory;
  for (const auto [rows, columns] : kBlocks) {
    const T* block = blockMemory.place(data.data(), rows * columns);
    for (const bool byRow : {true, false}) {
      CAPTURE(dtype, reduction, rows, columns, byRow);
      const int64_t count = byRow ? rows : columns;
      std::vector<Total> wanted(data.rbegin(), data.rbegin() + count + 1);
      Total* totals = totalsMemory.place(wanted.data(), count);
      for (int64_t i = 0; i < rows * columns; ++i) {
        Total& total = wanted[byRow ? i / columns : i % columns];
        total = combine<Total>(reduction, total, block[i]);
      }
      (byRow ? routines.eachRow : routines.eachColumn)(block, rows, columns, totals);
      CHECK(std::equal(totals, totals + count, wanted.begin(),
                       [](Total a, Total b) { return a == b || identical(a, b); }));
    }
  }
}

/// Enough for any block, drawn from `values`.
template <class T>
std::vector<T> drawFrom(const std::vector<T>& values) {
  std::mt19937 random(1);
  std::vector<T> data(8192);
  for (T& x : data) x = values[random() % values.size()];
  return data;
}

template <class Total>
Total identityFor(Reduction reduction, DataType dtype) {
  Total totals[3] = {};
  findReduce(reduction, dtype).start(totals, 3);
  return totals[2];
}

}  // namespace

TEMPLATE_TEST_CASE("Floating-point blocks reduce along rows and columns", "[kernels][routines]",
                   float, double) {
  using T = TestType;
  const EachInstructionSet instructionSet;
  // Sums and products of these are exact in any order.
  checkBlocks<T, double>(Sum, dataTypeOf<T>, drawFrom<T>({-3, 0.5, 1, 8, 100}));
  checkBlocks<T, double>(Prod, dataTypeOf<T>, drawFrom<T>({-1, 0.5, 1, 2}));
  for (const T sign : {1, -1}) {  // Padding with zeros would win against one of the signs.
    std::vector<T> values;
    for (int i = 1; i <= 5000; ++i) values.push_back(sign * i);
    checkBlocks<T, T>(Max, dataTypeOf<T>, drawFrom(values));
    checkBlocks<T, T>(Min, dataTypeOf<T>, drawFrom(values));
  }
}

TEMPLATE_TEST_CASE("Max and Min pass NaN on from any position", "[kernels][routines]", float,
                   double) {
  const EachInstructionSet instructionSet;
  std::vector<TestType> data = drawFrom<TestType>({-INFINITY, -1, 2, INFINITY});
  for (size_t i = 5; i < data.size(); i += 101) data[i] = NAN;
  checkBlocks<TestType, TestType>(Max, dataTypeOf<TestType>, data);
  checkBlocks<TestType, TestType>(Min, dataTypeOf<TestType>, data);
}

TEMPLATE_TEST_CASE("Integer blocks reduce with wrapping", "[kernels][routines]", int8_t, uint16_t,
                   int32_t, int64_t, uint64_t) {
  using T = TestType;
  const auto data = drawFrom<T>({1, 3, 77, static_cast<T>(-5), std::numeric_limits<T>::max()});
  for (const Reduction reduction : {Sum, Prod, Max, Min}) {
    checkBlocks<T, T>(reduction, dataTypeOf<T>, data);
  }
}

TEST_CASE("Max and Min of BOOL are any and all", "[kernels][routines]") {
  checkBlocks<uint8_t, uint8_t>(Max, DataType::BOOL, drawFrom<uint8_t>({0, 0, 0, 0, 0, 1}));
  checkBlocks<uint8_t, uint8_t>(Min, DataType::BOOL, drawFrom<uint8_t>({0, 1, 1, 1, 1, 1}));
}

TEST_CASE("Totals start at the identity", "[kernels][routines]") {
  CHECK(identityFor<double>(Sum, DataType::FLOAT) == 0);
  CHECK(identityFor<double>(Prod, DataType::FLOAT) == 1);
  CHECK(identityFor<float>(Max, DataType::FLOAT) == -INFINITY);
  CHECK(identityFor<double>(Min, DataType::DOUBLE) == INFINITY);
  CHECK(identityFor<int8_t>(Max, DataType::INT8) == -128);
  CHECK(identityFor<uint16_t>(Min, DataType::UINT16) == 65535);
  CHECK(identityFor<uint8_t>(Max, DataType::BOOL) == 0);
  CHECK(identityFor<uint8_t>(Min, DataType::BOOL) == 1);
}

TEST_CASE("A long float sum does not drift", "[kernels][routines]") {
  const EachInstructionSet instructionSet;
  const std::vector<float> tenths(8192, 0.1F);
  const ReduceRoutines sum = findReduce(Sum, DataType::FLOAT);
  double row = 0, columns[2] = {};
  for (int block = 0; block < 500; ++block) {
    sum.eachRow(tenths.data(), 1, 8192, &row);
    sum.eachColumn(tenths.data(), 4096, 2, columns);
  }
  CHECK_THAT(row, WithinRel(500 * 8192 * double{0.1F}, 1e-6));
  CHECK_THAT(columns[1], WithinRel(500 * 4096 * double{0.1F}, 1e-10));
}

TEST_CASE("A float product may leave the range of float on its way", "[kernels][routines]") {
  const EachInstructionSet instructionSet;
  std::vector<float> factors(64, 1);
  factors[0] = factors[16] = 0x1p100F;  // These share a lane in every instruction set.
  factors[1] = factors[17] = 0x1p-100F;
  double product = 1;
  findReduce(Prod, DataType::FLOAT).eachRow(factors.data(), 1, 64, &product);
  CHECK(product == 1);
}

TEST_CASE("A reduction of an unsupported dtype is a TypeError", "[kernels][routines]") {
  CHECK_THROWS_AS(findReduce(Sum, DataType::BOOL), TypeError);
  CHECK_THROWS_AS(findReduce(Max, DataType::HALF), TypeError);
  CHECK_THROWS_AS(findReduce(Prod, DataType::UTF8), TypeError);
}

}  // namespace tapeless::kernels
