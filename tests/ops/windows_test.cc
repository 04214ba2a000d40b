// Windows whose numbers are as large as a file can make them.

#include "tests/support/checks.h"

namespace tapeless {

TEST_CASE("A window refuses an axis so long that its positions would overflow") {
  const SameDiff sd;
  const SDVariable x = sd.placeHolder("x", DataType::FLOAT, {1, 1, INT64_MAX, 1});
  CHECK_ERROR(ShapeError, sd.cnn().maxPooling2d(x, {.kH = 2, .kW = 1, .pH = 1}), "maxPooling2d",
              "'x'", "cannot slide");
  CHECK_ERROR(
      ShapeError,
      sd.cnn().avgPooling2d(x, {.kH = 1, .kW = 1, .sH = 2, .paddingMode = PaddingMode::SAME}),
      "avgPooling2d", "'x'", "cannot slide");
}

TEST_CASE("Under the largest dilation only the middle tap meets the data") {
  const SameDiff sd = eachWayToRun();
  const DataType dtype = GENERATE(DataType::FLOAT, DataType::DOUBLE);
  const auto array = [&](const Shape& shape, std::initializer_list<double> values) {
    return NDArray::fromFlat(shape, values).castTo(dtype);
  };
  const SDVariable x = sd.var(array({1, 1, 2}, {1, 2}));
  const SDVariable w = sd.var(array({5, 1, 1}, {3, 4, 5, 6, 7}));
  const SDVariable y = sd.cnn().conv1d(x, w, {.d = 1 << 30, .paddingMode = PaddingMode::SAME});
  const Vars gradients = sd.gradients(y, {x, w});
  CHECK(y.eval() == array({1, 1, 2}, {5, 10}));
  CHECK(gradients[0].eval() == array({1, 1, 2}, {5, 5}));
  CHECK(gradients[1].eval() == array({5, 1, 1}, {0, 0, 3, 0, 0}));
}

}  // namespace tapeless
