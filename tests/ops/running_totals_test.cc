// Pooling and cumulative ops whose totals would overflow or round where the results do not.

#include <algorithm>
#include <cmath>

#include "tests/support/checks.h"

namespace tapeless {

TEST_CASE("the mean of a window does not overflow with its sum, and keeps a denormal") {
  const auto [dtype, value] = GENERATE(table<DataType, double>({{DataType::FLOAT, 0x1.8p127},
                                                                {DataType::DOUBLE, -0x1.8p1023},
                                                                {DataType::FLOAT, 0x1p-149}}));
  const SameDiff sd;
  const SDVariable x = sd.var(NDArray::full({1, 1, 3, 3}, dtype, value));
  for (const bool countPadding : {false, true}) {
    CHECK(
        sd.cnn().avgPooling2d(x, {.kH = 3, .kW = 3, .countPadding = countPadding}).eval().item() ==
        value);
  }
}

TEST_CASE("the rounding error of a mean does not grow with its window") {
  const SameDiff sd;
  const SDVariable x = sd.var(NDArray::full({2, 300, 40, 40}, DataType::FLOAT, 0.1));
  CHECK(sd.cnn()
            .avgPooling2d(x, {.kH = 40, .kW = 40})
            .eval()
            .allClose(NDArray::full({2, 300, 1, 1}, DataType::FLOAT, 0.1), 0x1p-22, 0));
}

TEST_CASE("local response normalisation takes channels whose squares overflow") {
  const auto [dtype, huge] =
      GENERATE(table<DataType, double>({{DataType::FLOAT, 1e30}, {DataType::DOUBLE, 1e300}}));
  const SameDiff sd;
  const SDVariable x = sd.var(
      NDArray::vectorOf({3 * huge, 4 * huge, 0.0, 3.0, 4.0}).castTo(dtype).withShape({1, 1, 1, 5}));
  const SDVariable y =
      sd.cnn().localResponseNormalization(x, {.alpha = 1, .beta = 0.5, .bias = 0, .depth = 1});
  CHECK_CLOSE(y.eval().withShape({5}), NDArray::vectorOf({0.6, 0.8, 0.0, 0.6, 0.8}).castTo(dtype),
              1e-6);
}

TEST_CASE("a cumulative sum or product comes back from beyond the range of its dtype") {
  const SameDiff sd;
  const auto of = [&](const std::vector<double>& values) {
    return sd.var(NDArray::vectorOf(values));
  };
  const double huge = 0x1p1023;
  CHECK(sd.cumsum(of({huge, huge, -huge, -huge, 0x1p-1074})).eval().toVector<double>() ==
        std::vector<double>{huge, INFINITY, huge, 0, 0x1p-1074});
  CHECK(sd.cumprod(of({0x1p-600, 0x1p-600, 0x1p600, 0x3p600, huge, huge, 0}))
            .eval()
            .toVector<double>() ==
        std::vector<double>{0x1p-600, 0, 0x1p-600, 3, INFINITY, INFINITY, 0});

  std::vector<double> factors(24, 0x1p100);
  std::fill_n(factors.begin(), 12, 0x1p-100);
  CHECK(sd.cumprod(sd.castTo(of(factors), DataType::FLOAT)).eval().toVector<double>().back() == 1);
}

}  // namespace tapeless
