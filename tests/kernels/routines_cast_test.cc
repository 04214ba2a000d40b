#include <bit>
#include <cmath>
#include <complex>
#include <memory>

#include <catch2/catch_template_test_macros.hpp>

#include "core/visit_data_type.h"
#include "instruction_set.h"
#include "kernels/routines.h"
#include "routine_runs.h"
#include "tapeless/core/scalar_convert.h"

namespace tapeless::kernels {
namespace {

/// Holds every element of every numeric dtype exactly.
using Widest = std::complex<long double>;

template <class T>
Widest widen(T x) {
  if constexpr (HalfWidth<T>) {
    return static_cast<float>(x);
  } else {
    return static_cast<Widest>(x);
  }
}

void requireIdentical(Widest input, Widest result, Widest wanted) {
  if (identical(result.real(), wanted.real()) && identical(result.imag(), wanted.imag())) return;
  FAIL(input << " gives " << result << ", not " << wanted);
}

template <class From, class To>
void checkCast(const From* values, int64_t count) {
  const MapRoutine routine = findCast(dataTypeOf<From>, dataTypeOf<To>);
  const auto results = std::make_unique<To[]>(count);  // A vector of bool has no bytes.
  const RoutineInput in = {values, 1};
  routine(&in, results.get(), count);
  for (int64_t i = 0; i < count; ++i) {
    requireIdentical(widen(values[i]), widen(results[i]), widen(scalar::convert<To>(values[i])));
  }
}

/// Special values, and the neighbours of every limit of an integer type.
std::vector<double> awkwardValues() {
  std::vector<double> values = specialValues<double>();
  for (const int power : {7, 8, 11, 15, 16, 24, 31, 32, 53, 63, 64}) {
    const double limit = std::ldexp(1, power);
    for (const double x : {limit - 1, std::nextafter(limit, 0), limit, limit + 1}) {
      values.insert(values.end(), {x, -x});
    }
  }
  return values;
}

template <class From>
void checkCastsFrom() {
  const std::vector<double> sources = awkwardValues();
  const auto values = std::make_unique<From[]>(sources.size());
  for (size_t i = 0; i < sources.size(); ++i) {
    values[i] = scalar::convert<From>(sources[i]);
    if constexpr (Complex<From>) values[i].imag(i);
  }
  for (int code = 0; code < kDataTypeCount; ++code) {
    const auto to = static_cast<DataType>(code);
    CAPTURE(to);
    const bool allowed = visitDataType(to, [&]<class To>() {
      if constexpr (scalar::Convertible<From, To>) {
        checkCast<From, To>(values.get(), sources.size());
      }
      return scalar::Convertible<From, To>;
    });
    CHECK((findCast(dataTypeOf<From>, to) != nullptr) == allowed);
  }
}

}  // namespace

TEST_CASE("Every cast agrees with scalar::convert", "[kernels][routines]") {
  const EachInstructionSet instructionSet;
  for (int code = 0; code < kDataTypeCount; ++code) {
    const auto from = static_cast<DataType>(code);
    CAPTURE(from);
    visitDataType(from, []<class From>() {
      if constexpr (!std::same_as<From, std::string>) checkCastsFrom<From>();
    });
  }
}

TEST_CASE("Strings are copied, and never converted", "[kernels][routines]") {
  const std::string word = "word";
  const std::vector<TextHandle> handles = {&word, nullptr, &word};
  CHECK(runOver<TextHandle>(findCast(DataType::UTF8, DataType::UTF8), handles) == handles);
  CHECK(findCast(DataType::UTF8, DataType::INT64) == nullptr);
}

TEMPLATE_TEST_CASE("16-bit floats widen exactly and round to even", "[kernels][routines]", Half,
                   BFloat16) {
  const EachInstructionSet instructionSet;
  std::vector<TestType> all;
  std::vector<float> aroundTies = {std::bit_cast<float>(0x7F800001), std::bit_cast<float>(-1)};
  for (int bits = 0; bits <= 0xFFFF; ++bits) {
    all.push_back(TestType::fromBits(bits));
    if (bits % 16 > 1 && bits % 16 < 14) continue;
    const auto value = static_cast<float>(all.back());
    const float tie = value + (value - static_cast<float>(TestType::fromBits(bits ^ 1))) / 2;
    aroundTies.insert(aroundTies.end(),
                      {value, tie, std::nextafter(tie, 0.0F), std::nextafter(tie, 2 * tie)});
  }
  checkCast<TestType, float>(all.data(), std::ssize(all));
  checkCast<float, TestType>(aroundTies.data(), std::ssize(aroundTies));
}

}  // namespace tapeless::kernels
