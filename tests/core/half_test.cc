#include "tapeless/core/half.h"

#include <cmath>

#include <catch2/catch_template_test_macros.hpp>

#include "tapeless/core/scalar_convert.h"

namespace tapeless {

TEST_CASE("Half and BFloat16 have the standard bit patterns") {
  CHECK(Half(1.0).bits() == 0x3C00);
  CHECK(Half(-65504.0).bits() == 0xFBFF);
  CHECK(Half(65520.0).bits() == 0x7C00);
  CHECK(Half(0x1p-24).bits() == 1);
  CHECK(Half(-0x1p-25).bits() == 0x8000);
  CHECK(BFloat16(3.140625).bits() == 0x4049);
  CHECK(std::isnan(static_cast<float>(BFloat16(std::nan("")))));
}

TEMPLATE_TEST_CASE("16-bit floats round to nearest, ties to even", "", Half, BFloat16) {
  int wrong = 0;
  for (uint16_t bits = 0; std::isfinite(static_cast<float>(TestType::fromBits(bits + 1))); ++bits) {
    const double low = static_cast<float>(TestType::fromBits(bits));
    const double middle = (low + static_cast<float>(TestType::fromBits(bits + 1))) / 2;
    wrong += TestType(low).bits() != bits;
    wrong += TestType(std::nextafter(middle, 0.0)).bits() != bits;
    wrong += TestType(middle).bits() != bits + bits % 2;
    wrong += TestType(std::nextafter(middle, 1e300)).bits() != bits + 1;
  }
  CHECK(wrong == 0);
}

TEST_CASE("a large integer is rounded once on its way to BFloat16") {
  const int64_t justAboveTie = (int64_t{257} << 52) + 1;
  CHECK(static_cast<float>(scalar::convert<BFloat16>(justAboveTie)) == 258 * 0x1p52F);
  CHECK(static_cast<float>(scalar::convert<BFloat16>(-justAboveTie)) == -258 * 0x1p52F);
}

}  // namespace tapeless
