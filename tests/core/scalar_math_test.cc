#include "core/scalar_math.h"

#include <cmath>
#include <complex>

#include <catch2/catch_test_macros.hpp>

#include "array_testing.h"
#include "core/visit_data_type.h"
#include "tapeless/core/num.h"
#include "tapeless/core/scalar_convert.h"

namespace tapeless {

TEST_CASE("each dtype has one C++ type and one name") {
  for (const DataTypeInfo& row : kDataTypes) {
    const DataType dtype = row.dtype;
    visitDataType(dtype, [&]<class T>() {
      CHECK(sizeOf(dtype) == sizeof(T));
      CHECK(isInteger(dtype) == Integer<T>);
      CHECK(isSignedInteger(dtype) == std::signed_integral<T>);
      CHECK(isFloating(dtype) == (std::floating_point<T> || HalfWidth<T>));
      CHECK(isComplex(dtype) == Complex<T>);
    });
    CHECK(visitDataType(dtype, []<class T>() { return dataTypeOf<T>; }) == dtype);
    CHECK(parseDataType(toString(dtype)) == dtype);
  }
  CHECK(dataTypeOf<const long long> == DataType::INT64);
  CHECK(sizeOf(DataType::BOOL) == 1);
  CHECK(sizeOf(DataType::COMPLEX128) == 16);
  CHECK_THROWS_AS(parseDataType("float"), TypeError);
  CHECK_THROWS_AS(sizeOf(static_cast<DataType>(kDataTypeCount)), TypeError);
}

TEST_CASE("a Num holds integers exactly and compares true values") {
  constexpr int64_t kOdd = (int64_t{1} << 53) + 1;
  CHECK(Num(kOdd).as<int64_t>() == kOdd);
  CHECK(Num(kOdd) > Num(0x1p53));
  CHECK(Num(-1) < Num(UINT64_MAX));
  CHECK(Num(2) == Num(2.0F));
  CHECK(Num(kNan) != Num(kNan));
  CHECK(Num(2).isInteger());
  CHECK_FALSE(Num(2.0).isInteger());
  CHECK(message(Num(UINT64_MAX), ' ', Num(-3), ' ', Num(0.1)) == "18446744073709551615 -3 0.1");
}

TEST_CASE("a Num fits integer data only exactly") {
  CHECK(Num(255.0).fits(DataType::UINT8));
  CHECK(Num(-0x1p63).fits(DataType::INT64));
  CHECK(Num(1).fits(DataType::BOOL));
  CHECK(Num(1e300).fits(DataType::HALF));
  CHECK_FALSE(Num(256).fits(DataType::UINT8));
  CHECK_FALSE(Num(-1).fits(DataType::UINT64));
  CHECK_FALSE(Num(0x1p63).fits(DataType::INT64));
  CHECK_FALSE(Num(kNan).fits(DataType::INT32));
  CHECK_FALSE(Num(2).fits(DataType::BOOL));
  CHECK_THROWS_AS(Num(0.5).requireFits(DataType::INT32), ValueError);
  CHECK_THROWS_AS(Num(0).requireFits(DataType::UTF8), TypeError);
}

TEST_CASE("conversion truncates, saturates or wraps") {
  using scalar::convert;
  CHECK(convert<int32_t>(-2.9) == -2);
  CHECK(convert<int32_t>(0x1p31F) == INT32_MAX);
  CHECK(convert<int64_t>(-kInf) == kInt64Min);
  CHECK(convert<uint64_t>(0x1p64) == UINT64_MAX);
  CHECK(convert<uint8_t>(-0.5) == 0);
  CHECK(convert<int16_t>(kNan) == 0);
  CHECK(convert<uint8_t>(300) == 44);
  CHECK(convert<bool>(kNan));
  CHECK_FALSE(convert<bool>(Half(-0.0)));
  CHECK(convert<float>(16777217) == 16777216.0F);
  CHECK(convert<std::complex<float>>(true) == std::complex<float>(1, 0));
}

TEST_CASE("integer arithmetic wraps, and throws where it has no answer") {
  CHECK(scalar::add(kInt64Max, int64_t{1}) == kInt64Min);
  CHECK(scalar::sub<uint8_t>(0, 1) == 255);
  CHECK(scalar::mul<uint16_t>(65535, 65535) == 1);
  CHECK(scalar::div(-7, 2) == -3);
  CHECK(scalar::div(INT32_MIN, -1) == INT32_MIN);
  CHECK(scalar::div<uint8_t>(254, 255) == 0);
  CHECK(scalar::floorDiv(INT32_MIN, -1) == INT32_MIN);
  CHECK(scalar::floorMod(INT32_MIN, -1) == 0);
  CHECK(scalar::pow<int64_t>(3, 39) == 4052555153018976267);
  CHECK(scalar::pow(0, 0) == 1);
  CHECK(scalar::pow<int8_t>(2, 7) == -128);
  CHECK_THROWS_AS(scalar::div(1, 0), ValueError);
  CHECK_THROWS_AS(scalar::floorDiv(1, 0), ValueError);
  CHECK_THROWS_AS(scalar::floorMod(1, 0), ValueError);
  CHECK_THROWS_AS(scalar::pow(2, -1), ValueError);
}

TEST_CASE("floorDiv and floorMod round the quotient down") {
  int wrong = 0;
  for (int a = -20; a <= 20; ++a) {
    for (const int b : {-7, -2, -1, 1, 3, 20}) {
      const double quotient = std::floor(static_cast<double>(a) / b);
      wrong += scalar::floorDiv(a, b) != quotient;
      wrong += scalar::floorDiv<double>(a, b) != quotient;
      wrong += scalar::floorMod(a, b) != a - b * quotient;
      wrong += scalar::floorMod<double>(a, b) != a - b * quotient;
    }
  }
  CHECK(wrong == 0);
  CHECK(scalar::floorDiv(1.0, 0.1) == 9);
  CHECK(scalar::floorDiv(-1.0, 0.0) == -kInf);
  CHECK(scalar::floorMod(-1.0, kInf) == kInf);
  CHECK(std::signbit(scalar::floorMod(4.0, -2.0)));
  CHECK(std::isnan(scalar::floorMod(1.0, 0.0)));
}

TEST_CASE("max and min pass NaN on from either side") {
  CHECK(scalar::max(-1, 2) == 2);
  CHECK(scalar::min(-1, 2) == -1);
  CHECK(std::isnan(scalar::max(kNan, 1.0)));
  CHECK(std::isnan(scalar::max(1.0, kNan)));
  CHECK(std::isnan(scalar::min(kNan, 1.0)));
  CHECK(std::isnan(scalar::min(1.0, kNan)));
}

}  // namespace tapeless
