// What each element-wise routine computes. The elementary functions are in vector_math_test.cc.

#include "kernels/routines.h"

#include <bitset>
#include <cmath>
#include <complex>

#include <catch2/catch_template_test_macros.hpp>

#include "core/scalar_math.h"
#include "instruction_set.h"
#include "kernels/routines/tables.h"
#include "routine_runs.h"

namespace tapeless::kernels {
namespace {

template <class T, class Out = T>
struct Meaning {
  Routine routine;
  Out (*expected)(T a, T b);
};

/// Checks the routines, which write `Out`, on all pairs of `values`. `Wide` is the type in which
/// their meaning is worked out.
template <class Out, class T, class Wide, class Result>
void checkAllPairs(DataType dtype, const std::vector<T>& values,
                   const std::vector<Meaning<Wide, Result>>& meanings) {
  const auto [a, b] = allPairs(values);
  for (const auto& [routine, expected] : meanings) {
    for (const bool isFormula : {false, true}) {
      CAPTURE(infoOf(routine).name, isFormula);
      const auto results =
          runOver<Out>((isFormula ? findScalarMap : findMap)(routine, dtype), a, b);
      for (size_t i = 0; i < a.size(); ++i) {
        const auto wanted = static_cast<Out>(expected(a[i], b[i]));
        if (std::integral<Out> ? results[i] == wanted : identical(results[i], wanted)) continue;
        FAIL(+a[i] << " and " << +b[i] << " give " << +results[i] << ", not " << +wanted);
      }
    }
  }
}

template <class T>
const std::vector<Meaning<T, bool>> kComparisons = {
    {Routine::Eq, [](T a, T b) { return a == b; }},
    {Routine::Neq, [](T a, T b) { return a != b; }},
    {Routine::Lt, [](T a, T b) { return a < b; }},
    {Routine::Lte, [](T a, T b) { return a <= b; }},
};

/// Holds every 64-bit integer, signed or not, so nothing in it wraps.
__extension__ using Exact = __int128;
__extension__ using ExactBits = unsigned __int128;

const std::vector<Meaning<Exact>> kLogic = {
    {Routine::BitAnd, [](Exact a, Exact b) { return a & b; }},
    {Routine::BitOr, [](Exact a, Exact b) { return a | b; }},
    {Routine::BitXor, [](Exact a, Exact b) { return a ^ b; }},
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
          {Routine::Div, [](Exact a, Exact b) { return a / b; }},
          {Routine::FloorDiv, floorQuotient},
          {Routine::FloorMod, [](Exact a, Exact b) { return a - b * floorQuotient(a, b); }},
      });

  values.push_back(0);
  checkAllPairs<uint8_t>(kDtype, values, kComparisons<Exact>);
  checkAllPairs<T>(kDtype, values, kLogic);
  checkAllPairs<T, T, Exact, Exact>(
      kDtype, values,
      {
          {Routine::Add, [](Exact a, Exact b) { return a + b; }},
          {Routine::Sub, [](Exact a, Exact b) { return a - b; }},
          {Routine::Mul, [](Exact a, Exact b) -> Exact { return static_cast<ExactBits>(a) * b; }},
          {Routine::Maximum, [](Exact a, Exact b) { return a > b ? a : b; }},
          {Routine::Minimum, [](Exact a, Exact b) { return a < b ? a : b; }},
          {Routine::Neg, [](Exact a, Exact) { return -a; }},
          {Routine::Abs, [](Exact a, Exact) { return a < 0 ? -a : a; }},
          {Routine::Sign, [](Exact a, Exact) -> Exact { return (a > 0) - (a < 0); }},
          {Routine::Step, [](Exact a, Exact b) -> Exact { return a > b; }},
          {Routine::ShiftLeft,
           [](Exact a, Exact b) { return a << (b < 0 || b > kWidth ? kWidth : b); }},
          {Routine::ShiftRight,
           [](Exact a, Exact b) { return a >> (b < 0 || b > kWidth ? kWidth : b); }},
          {Routine::PopCount,
           [](Exact a, Exact) -> Exact { return std::bitset<kWidth>(a).count(); }},
          {Routine::RotateLeft,
           [](Exact a, Exact b) -> Exact {
             const std::bitset<kWidth> bits(a);
             const auto turn = static_cast<size_t>(b - kWidth * floorQuotient(b, kWidth));
             return (bits << turn | bits >> (kWidth - turn)).to_ullong();
           }},
      });
  checkAllPairs<T, T, Exact, Exact>(kDtype, {0, 1, 2, 3, 11, 40},
                                    {{Routine::Pow, [](Exact a, Exact b) -> Exact {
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
          {Routine::Add, [](T a, T b) { return a + b; }},
          {Routine::Sub, [](T a, T b) { return a - b; }},
          {Routine::Mul, [](T a, T b) { return a * b; }},
          {Routine::Div, [](T a, T b) { return a / b; }},
          {Routine::MulOrZero, [](T a, T b) { return a == 0 || b == 0 ? 0 : a * b; }},
          {Routine::FloorDiv, scalar::floorDiv<T>},
          {Routine::FloorMod, scalar::floorMod<T>},
          {Routine::Maximum, scalar::max<T>},
          {Routine::Minimum, scalar::min<T>},
          {Routine::Step, [](T a, T b) -> T { return a > b ? 1 : 0; }},
          {Routine::Neg, [](T a, T) { return -a; }},
          {Routine::Abs, [](T a, T) { return std::abs(a); }},
          {Routine::Sign, [](T a, T) { return a > 0 ? 1 : (a < 0 ? -1 : a); }},
          {Routine::Sqrt, [](T a, T) { return std::sqrt(a); }},
          {Routine::Ceil, [](T a, T) { return std::ceil(a); }},
          {Routine::Floor, [](T a, T) { return std::floor(a); }},
          {Routine::Round, [](T a, T) { return std::nearbyint(a); }},
          {Routine::FlushDenormal,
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

TEST_CASE("The routines that the table says throw do so, and no other does",
          "[kernels][routines]") {
  const auto [x, y] = allPairs<int32_t>({4, 1, 0, -1});
  for (const RoutineInfo& info : kRoutines) {
    if (info.signature != Signature::Binary || !info.types.contains(DataType::INT32)) continue;
    CAPTURE(info.name);
    const MapRoutine loop = findMap(info.routine, DataType::INT32);
    if (info.throws == Throws::OnIntegers) {
      CHECK_THROWS_AS(runOver<int32_t>(loop, x, y), ValueError);
    } else {
      CHECK_NOTHROW(runOver<int32_t>(loop, x, y));
    }
  }
}

TEMPLATE_TEST_CASE("finiteUnless zeroes what is neither kept nor finite", "[kernels][routines]",
                   float, double) {
  const EachInstructionSet instructionSet;
  const std::vector<uint8_t> keep = {0, 0, 0, 1, 1};
  const std::vector<TestType> x = {2, -INFINITY, NAN, 3, INFINITY};
  for (const auto find : {findMap, findScalarMap}) {
    CHECK(runOver<TestType>(find(Routine::FiniteUnless, dataTypeOf<TestType>), keep, x) ==
          std::vector<TestType>{2, 0, 0, 3, INFINITY});
  }
}

TEST_CASE("BOOL routines follow their truth tables", "[kernels][routines]") {
  const EachInstructionSet instructionSet;
  const std::vector<uint8_t> values = {0, 1};
  checkAllPairs<uint8_t>(DataType::BOOL, values, kComparisons<Exact>);
  checkAllPairs<uint8_t>(DataType::BOOL, values, kLogic);
}

TEMPLATE_TEST_CASE("Complex numbers are equal if both parts are", "[kernels][routines]",
                   std::complex<float>, std::complex<double>) {
  const std::vector<TestType> a = {{1, 2}, {1, 2}, {1, 2}, {0, 0}, {NAN, 0}};
  const std::vector<TestType> b = {{1, 2}, {1, 3}, {3, 2}, {-0.0F, 0}, {NAN, 0}};
  using Bools = std::vector<uint8_t>;
  CHECK(runOver<uint8_t>(findMap(Routine::Eq, dataTypeOf<TestType>), a, b) == Bools{1, 0, 0, 1, 0});
  CHECK(runOver<uint8_t>(findMap(Routine::Neq, dataTypeOf<TestType>), a, b) ==
        Bools{0, 1, 1, 0, 1});
}

TEST_CASE("Strings are compared by their text, and null is empty", "[kernels][routines]") {
  const std::string word = "word", same = "word", other = "ward", empty;
  const std::vector<TextHandle> a = {&word, &word, nullptr, nullptr, &word};
  const std::vector<TextHandle> b = {&same, &other, &empty, nullptr, nullptr};
  using Bools = std::vector<uint8_t>;
  CHECK(runOver<uint8_t>(findMap(Routine::Eq, DataType::UTF8), a, b) == Bools{1, 0, 1, 1, 0});
  CHECK(runOver<uint8_t>(findMap(Routine::Neq, DataType::UTF8), a, b) == Bools{0, 1, 0, 0, 1});
}

TEST_CASE("select takes whole elements of every dtype", "[kernels][routines]") {
  const EachInstructionSet instructionSet;
  constexpr size_t kCount = 100;
  for (const DataTypeInfo& row : kDataTypes) {
    const DataType dtype = row.dtype;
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
    findMap(Routine::Select, dtype)(in, out.data(), kCount);
    CHECK(out == wanted);
  }
}

TEST_CASE("A routine has code for the dtypes of its row, and for no other", "[kernels][routines]") {
  const EachInstructionSet instructionSet;
  for (const RoutineInfo& info : kRoutines) {
    const bool onlyMoves = info.routine == Routine::Copy || info.routine == Routine::Select;
    for (const DataTypeInfo& row : kDataTypes) {
      CAPTURE(info.name, row.name);
      CHECK((findMap(info.routine, row.dtype) != nullptr) ==
            (info.types.contains(row.dtype) && (onlyMoves || !isHalfWidth(row.dtype))));
    }
  }
}

}  // namespace tapeless::kernels
