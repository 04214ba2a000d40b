// The elementary functions against <cmath> in long double.

#include <bit>
#include <cmath>
#include <iomanip>
#include <numbers>
#include <random>

#include <catch2/catch_template_test_macros.hpp>

#include "instruction_set.h"
#include "kernels/routines.h"
#include "routine_runs.h"

namespace tapeless::kernels {
namespace {

using Truth = long double;
constexpr Truth kMostUlps = 4;

struct Function {
  Routine routine;
  Truth (*truth)(Truth);
};

constexpr Function kFunctions[] = {
    {Routine::Exp, expl},
    {Routine::Expm1, expm1l},
    {Routine::Log, logl},
    {Routine::Log1p, log1pl},
    {Routine::Sin, sinl},
    {Routine::Cos, cosl},
    {Routine::Tan, tanl},
    {Routine::Asin, asinl},
    {Routine::Acos, acosl},
    {Routine::Atan, atanl},
    {Routine::Sinh, sinhl},
    {Routine::Cosh, coshl},
    {Routine::Tanh, tanhl},
    {Routine::Asinh, asinhl},
    {Routine::Acosh, acoshl},
    {Routine::Atanh, atanhl},
    {Routine::Erf, erfl},
    {Routine::Erfc, erfcl},
    {Routine::Sigmoid, [](Truth x) { return 1 / (1 + std::exp(-x)); }},
    {Routine::Softplus, [](Truth x) { return x > 100 ? x : std::log1p(std::exp(x)); }},
};

template <class T>
void requireClose(T result, Truth truth, T x, T y = 0) {
  if (ulps(result, truth) <= kMostUlps) return;
  FAIL(std::setprecision(20) << x << " (and " << y << ") gives " << result << ", not " << truth);
}

template <class T>
class Arguments {
 public:
  /// Any bit pattern, so every exponent is as likely as any other.
  T anywhere() { return std::bit_cast<T>(static_cast<hwy::MakeUnsigned<T>>(random_())); }

  T within(T limit) { return limit * (static_cast<T>(random_()) * T{0x1p-63} - 1); }

  /// Special values, the places where a function or its algorithm changes, and a random sample.
  std::vector<T> forOneInput() {
    using Limits = std::numeric_limits<T>;
    std::vector<T> values = specialValues<T>();
    const T overflow = std::log(Limits::max());
    const T ln2 = std::numbers::ln2_v<T>;
    for (const T edge : {overflow,
                         overflow + ln2,
                         std::floor(overflow),
                         std::log(Limits::min()),
                         std::log(Limits::denorm_min()) - ln2,
                         ln2 / 2,
                         Limits::min(),
                         Limits::max() / 4,
                         std::sqrt(Limits::max()),
                         std::sqrt(T{0.5}),
                         T{0.5},
                         T{1},
                         T{4},
                         T{6},
                         T{10.25},
                         T{20},
                         T{27.5},
                         T{40},
                         T{0x1p17},
                         T{0x1p30}}) {
      addAround(edge, values);
    }
    for (int64_t turns = 1; turns < int64_t{1} << 33; turns += 1 + turns / 10) {
      addAround(static_cast<T>(turns * std::numbers::pi_v<Truth> / 2), values);
    }
    for (int i = 0; i < 600; ++i) {
      values.insert(values.end(), {anywhere(), anywhere(), within(1), within(5), within(30),
                                   within(overflow * T{1.2F}), std::exp2(within(32)),
                                   1 + within(1) * std::exp2(within(12) - 12)});
    }
    return values;
  }

 private:
  static void addAround(T edge, std::vector<T>& values) {
    for (const T x : {std::nextafter(edge, T{0}), edge, std::nextafter(edge, 2 * edge)}) {
      values.insert(values.end(), {x, -x});
    }
  }

  std::mt19937_64 random_{1};
};

template <class T>
void checkBinary(Routine routine, Truth (*truth)(Truth, Truth), const std::vector<T>& x,
                 const std::vector<T>& y) {
  const auto results = runOver<T>(findMap(routine, dataTypeOf<T>), x, y);
  for (size_t i = 0; i < x.size(); ++i) requireClose(results[i], truth(x[i], y[i]), x[i], y[i]);
}

}  // namespace

TEMPLATE_TEST_CASE("Functions of one input are within 4 ULP everywhere", "[kernels][math]", float,
                   double) {
  using T = TestType;
  const EachInstructionSet instructionSet;
  const std::vector<T> x = Arguments<T>().forOneInput();
  for (const auto& [routine, truth] : kFunctions) {
    CAPTURE(infoOf(routine).name);
    const auto results = runOver<T>(findMap(routine, dataTypeOf<T>), x);
    for (size_t i = 0; i < x.size(); ++i) requireClose(results[i], truth(x[i]), x[i]);
  }
}

TEMPLATE_TEST_CASE("Functions are rounded correctly at zero and infinity", "[kernels][math]", float,
                   double) {
  using T = TestType;
  const EachInstructionSet instructionSet;
  const std::vector<T> x = {0, -T{0}, INFINITY, -INFINITY};
  for (const auto& [routine, truth] : kFunctions) {
    const auto results = runOver<T>(findMap(routine, dataTypeOf<T>), x);
    for (size_t i = 0; i < x.size(); ++i) {
      CAPTURE(infoOf(routine).name, x[i], results[i]);
      CHECK(identical(results[i], static_cast<T>(truth(x[i]))));
    }
  }
}

TEMPLATE_TEST_CASE("swish and its slope are close everywhere", "[kernels][math]", float, double) {
  using T = TestType;
  using Limits = std::numeric_limits<T>;
  const EachInstructionSet instructionSet;
  std::vector<T> x = Arguments<T>().forOneInput();
  std::erase_if(x, [](T each) { return !std::isfinite(each); });
  const auto values = runOver<T>(findMap(Routine::Swish, dataTypeOf<T>), x);
  const auto slopes = runOver<T>(findMap(Routine::SwishSlope, dataTypeOf<T>), x);
  for (size_t i = 0; i < x.size(); ++i) {
    const Truth at = x[i];
    const Truth gate = 1 / (1 + std::exp(-at));
    const Truth turn = at * gate / (1 + std::exp(at));
    const auto room = [&](Truth size) { return 6 * Limits::epsilon() * size + Limits::min(); };
    CAPTURE(x[i]);
    REQUIRE(std::abs(values[i] - at * gate) <= room(std::abs(at * gate)));
    REQUIRE(std::abs(slopes[i] - gate - turn) <= room(gate + std::abs(turn)));
  }
}

TEMPLATE_TEST_CASE("Bounded functions stay within their bounds", "[kernels][math]", float, double) {
  using T = TestType;
  const EachInstructionSet instructionSet;
  const std::vector<T> x = Arguments<T>().forOneInput();
  for (Routine routine :
       {Routine::Sin, Routine::Cos, Routine::Tanh, Routine::Erf, Routine::Sigmoid}) {
    CAPTURE(infoOf(routine).name);
    const auto results = runOver<T>(findMap(routine, dataTypeOf<T>), x);
    CHECK(std::ranges::none_of(results, [](T y) { return std::abs(y) > 1; }));
  }
}

TEMPLATE_TEST_CASE("pow and atan2 are within 4 ULP everywhere", "[kernels][math]", float, double) {
  using T = TestType;
  const EachInstructionSet instructionSet;
  auto [x, y] = allPairs(specialValues<T>());
  Arguments<T> draw;
  for (int i = 0; i < 2000; ++i) {
    // Powers all the way from underflow to overflow, where an error in log x counts most.
    const T reach = std::log(std::numeric_limits<T>::max()) * T{1.2F};
    const T far = std::abs(draw.anywhere());
    const T near = 1 + draw.within(T{0.5}) * (i % 2 == 0 ? 1 : std::exp2(draw.within(10) - 10));
    x.insert(x.end(), {draw.anywhere(), draw.within(9), far, near, -near});
    y.insert(y.end(), {draw.anywhere(), draw.within(9), draw.within(reach) / std::log(far),
                       draw.within(reach) / std::log(near),
                       std::round(draw.within(reach) / std::log(near))});
  }
  checkBinary(Routine::Pow, powl, x, y);
  checkBinary(Routine::Atan2, atan2l, x, y);
}

TEMPLATE_TEST_CASE("pow is exact where the result is a whole number", "[kernels][math]", float,
                   double) {
  using T = TestType;
  const EachInstructionSet instructionSet;
  constexpr int64_t kLimit = int64_t{1} << (std::numeric_limits<T>::digits - 1);
  std::vector<T> bases, exponents, powers;
  for (int base = 2; base < 2000; ++base) {
    for (const int sign : {1, -1}) {
      T exponent = 0;
      for (int64_t power = 1; std::abs(power) < kLimit; power *= sign * base) {
        bases.push_back(sign * base);
        exponents.push_back(exponent++);
        powers.push_back(power);
      }
    }
    bases.push_back(base * base);
    exponents.push_back(0.5);
    powers.push_back(base);
  }
  const auto results = runOver<T>(findMap(Routine::Pow, dataTypeOf<T>), bases, exponents);
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i] != powers[i]) {
      FAIL(bases[i] << " to the power " << exponents[i] << " is inexact");
    }
  }
}

}  // namespace tapeless::kernels
