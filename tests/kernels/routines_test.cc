// What each element-wise routine computes. The elementary functions are in vector_math_test.cc.

#include "kernels/routines.h"

#include <bitset>
#include <cmath>
#include <complex>

#include <catch2/catch_template_test_macros.hpp>

#include "core/scalar_math.h"
#include "instruction_set.h"
#include "routine_runs.h"

namespace tapeless::kernels {
namespace {

template <class T, class Out = T>
struct Meaning {
  const char* name;
  Out (*expected)(T a, T b);
};

/// Checks the routines, which write `Out`, on all pairs of `values`. `Wide` is the type in which
/// their meaning is worked out.
template <class Out, class T, class Wide, class Result>
void checkAllPairs(DataType dtype, const std::vector<T>& values,
                   const std::vector<Meaning<Wide, Result>>& meanings) {
  const auto [a, b] = allPairs(values);
  for (const auto& [name, expected] : meanings) {
    CAPTURE(name);
    const auto results = runOver<Out>(findMap(name, dtype), a, b);
    for (size_t i = 0; i < a.size(); ++i) {
      const auto wanted = static_cast<Out>(expected(a[i], b[i]));
      if (std::integral<Out> ? results[i] == wanted : identical(results[i], wanted)) continue;
      FAIL(+a[i] << " and " << +b[i] << " give " << +results[i] << ", not " << +wanted);
    }
  }
}

template <class T>
const std::vector<Meaning<T, bool>> kComparisons = {
    {"eq", [](T a, T b) { return a == b; }},
    {"neq", [](T a, T b) { return a != b; }},
    {"lt", [](T a, T b) { return a < b; }},
    {"lte", [](T a, T b) { return a <= b; }},
};

/// Holds every 64-bit integer, signed or not, so nothing in it wraps.
__extension__ using Exact = __int128;
__extension__ using ExactBits = unsigned __int128;

const std::vector<Meaning<Exact>> kLogicAndOrder = {
    {"bitAnd", [](Exact a, Exact b) { return a & b; }},
    {"bitOr", [](Exact a, Exact b) { return a | b; }},
    {"bitXor", [](Exact a, Exact b) { return a ^ b; }},
    {"maximum", [](Exact a, Exact b) { return a > b ? a : b; }},
    {"minimum", [](Exact a, Exact b) { return a < b ? a : b; }},
};

Exact floorQuotient(Exact a, Exact b) { return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0); }

template <class T>
void checkIntegers() {
  using Limits = std::numeric_limits<T>;
  static constexpr int kWidth = 8 * sizeof(T);
  constexpr DataType kDtype = dataTypeOf<T>;
  CAPTURE(kDtype);
  std::vector<T> values = {Limits::max(), Limits::max() - 1, Limits::min() + 1, T{1} << 6};
  for (const int x : {1, 2, 3, 7, kWidth - 1, kWidth, kWidth + 1, 100}) {
    values.insert(values.end(), {static_cast<T>(x), static_cast<T>(-x)});
  }
  if (Limits::is_signed) values.push_back(Limits::min());
  checkAllPairs<T, T, Exact, Exact>(
      kDtype, values,
      {
          {"div", [](Exact a, Exact b) { return a / b; }},
          {"floorDiv", floorQuotient},
          {"floorMod", [](Exact a, Exact b) { return a - b * floorQuotient(a, b); }},
      });

  values.push_back(0);
  checkAllPairs<uint8_t>(kDtype, values, kComparisons<Exact>);
  checkAllPairs<T>(kDtype, values, kLogicAndOrder);
  checkAllPairs<T, T, Exact, Exact>(
      kDtype, values,
      {
          {"add", [](Exact a, Exact b) { return a + b; }},
          {"sub", [](Exact a, Exact b) { return a - b; }},
          {"mul", [](Exact a, Exact b) -> Exact { return static_cast<ExactBits>(a) * b; }},
          {"neg", [](Exact a, Exact) { return -a; }},
          {"abs", [](Exact a, Exact) { return a < 0 ? -a : a; }},
          {"sign", [](Exact a, Exact) -> Exact { return (a > 0) - (a < 0); }},
          {"step", [](Exact a, Exact b) -> Exact { return a > b; }},
          {"shiftLeft", [](Exact a, Exact b) { return a << (b < 0 || b > kWidth ? kWidth : b); }},
          {"shiftRight", [](Exact a, Exact b) { return a >> (b < 0 || b > kWidth ? kWidth : b); }},
          {"popCount", [](Exact a, Exact) -> Exact { return std::bitset<kWidth>(a).count(); }},
          {"rotateLeft",
           [](Exact a, Exact b) -> Exact {
             const std::bitset<kWidth> bits(a);
             const auto turn = static_cast<size_t>(b - kWidth * floorQuotient(b, kWidth));
             return (bits << turn | bits >> (kWidth - turn)).to_ullong();
           }},
      });
  checkAllPairs<T, T, Exact, Exact>(kDtype, {0, 1, 2, 3, 11, 40},
                                    {{"pow", [](Exact a, Exact b) -> Exact {
                                        ExactBits power = 1;
                                        for (; b > 0; --b) power *= a;
                                        return power;
                                      }}});
}

}  // namespace

TEMPLATE_TEST_CASE("Floating-point arithmetic is exact at special values", "[kernels][routines]",
                   float, double) {
  using T = TestType;
  const EachInstructionSet instructionSet;
  checkAllPairs<uint8_t>(dataTypeOf<T>, specialValues<T>(), kComparisons<T>);
  checkAllPairs<T, T, T, T>(
      dataTypeOf<T>, specialValues<T>(),
      {
          {"add", [](T a, T b) { return a + b; }},
          {"sub", [](T a, T b) { return a - b; }},
          {"mul", [](T a, T b) { return a * b; }},
          {"div", [](T a, T b) { return a / b; }},
          {"mulOrZero", [](T a, T b) { return a == 0 || b == 0 ? 0 : a * b; }},
          {"floorDiv", scalar::floorDiv<T>},
          {"floorMod", scalar::floorMod<T>},
          {"maximum", scalar::max<T>},
          {"minimum", scalar::min<T>},
          {"step", [](T a, T b) -> T { return a > b ? 1 : 0; }},
          {"neg", [](T a, T) { return -a; }},
          {"abs", [](T a, T) { return std::abs(a); }},
          {"sign", [](T a, T) { return a > 0 ? 1 : (a < 0 ? -1 : a); }},
          {"sqrt", [](T a, T) { return std::sqrt(a); }},
          {"ceil", [](T a, T) { return std::ceil(a); }},
          {"floor", [](T a, T) { return std::floor(a); }},
          {"round", [](T a, T) { return std::nearbyint(a); }},
          {"flushDenormal",
           [](T a, T) { return a == 0 || std::fpclassify(a) == FP_SUBNORMAL ? 0 : a; }},
      });
}

TEST_CASE("Integer routines give the exact result, wrapped", "[kernels][routines]") {
  checkIntegers<int8_t>();
  checkIntegers<int16_t>();
  checkIntegers<int32_t>();
  checkIntegers<int64_t>();
  checkIntegers<uint8_t>();
  checkIntegers<uint16_t>();
  checkIntegers<uint32_t>();
  checkIntegers<uint64_t>();
}

TEST_CASE("Integer division by zero and negative powers throw", "[kernels][routines]") {
  const std::vector<int32_t> x = {4, 5};
  for (const char* name : {"div", "floorDiv", "floorMod"}) {
    CHECK_THROWS_AS(runOver<int32_t>(findMap(name, DataType::INT32), x, std::vector{1, 0}),
                    ValueError);
  }
  CHECK_THROWS_AS(runOver<int32_t>(findMap("pow", DataType::INT32), x, std::vector{1, -1}),
                  ValueError);
}

TEST_CASE("BOOL routines follow their truth tables", "[kernels][routines]") {
  const EachInstructionSet instructionSet;
  const std::vector<uint8_t> values = {0, 1};
  checkAllPairs<uint8_t>(DataType::BOOL, values, kComparisons<Exact>);
  checkAllPairs<uint8_t>(DataType::BOOL, values, kLogicAndOrder);
}

TEMPLATE_TEST_CASE("Complex numbers are equal if both parts are", "[kernels][routines]",
                   std::complex<float>, std::complex<double>) {
  const std::vector<TestType> a = {{1, 2}, {1, 2}, {1, 2}, {0, 0}, {NAN, 0}};
  const std::vector<TestType> b = {{1, 2}, {1, 3}, {3, 2}, {-0.0F, 0}, {NAN, 0}};
  using Bools = std::vector<uint8_t>;
  CHECK(runOver<uint8_t>(findMap("eq", dataTypeOf<TestType>), a, b) == Bools{1, 0, 0, 1, 0});
  CHECK(runOver<uint8_t>(findMap("neq", dataTypeOf<TestType>), a, b) == Bools{0, 1, 1, 0, 1});
}

TEST_CASE("Strings are compared by their text, and null is empty", "[kernels][routines]") {
  const std::string word = "word", same = "word", other = "ward", empty;
  const std::vector<TextHandle> a = {&word, &word, nullptr, nullptr, &word};
  const std::vector<TextHandle> b = {&same, &other, &empty, nullptr, nullptr};
  using Bools = std::vector<uint8_t>;
  CHECK(runOver<uint8_t>(findMap("eq", DataType::UTF8), a, b) == Bools{1, 0, 1, 1, 0});
  CHECK(runOver<uint8_t>(findMap("neq", DataType::UTF8), a, b) == Bools{0, 1, 0, 0, 1});
}

TEST_CASE("select takes whole elements of every dtype", "[kernels][routines]") {
  const EachInstructionSet instructionSet;
  constexpr size_t kCount = 100;
  for (int code = 0; code < kDataTypeCount; ++code) {
    const auto dtype = static_cast<DataType>(code);
    CAPTURE(dtype);
    const size_t size = elementBytes(dtype);
    std::vector<uint8_t> first(kCount), a(kCount * size), b(a.size()), wanted(a.size());
    for (size_t i = 0; i < a.size(); ++i) {
      first[i / size] = i / size % 3 == 0;
      a[i] = i % 251;
      b[i] = ~a[i];
      wanted[i] = first[i / size] ? a[i] : b[i];
    }
    const RoutineInput in[] = {{first.data(), 1}, {a.data(), 1}, {b.data(), 1}};
    std::vector<uint8_t> out(a.size());
    findMap("select", dtype)(in, out.data(), kCount);
    CHECK(out == wanted);
  }
}

TEST_CASE("There is no routine where it has no meaning", "[kernels][routines]") {
  CHECK(findMap("frobnicate", DataType::FLOAT) == nullptr);
  CHECK(findMap("add", DataType::HALF) == nullptr);
  CHECK(findMap("add", DataType::BOOL) == nullptr);
  CHECK(findMap("exp", DataType::INT32) == nullptr);
  CHECK(findMap("bitAnd", DataType::FLOAT) == nullptr);
  CHECK(findMap("lt", DataType::COMPLEX64) == nullptr);
}

}  // namespace tapeless::kernels
