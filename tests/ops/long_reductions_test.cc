// Sizes that the entries of the op harness are too small for.

#include <algorithm>
#include <set>

#include "tests/support/checks.h"

namespace tapeless {

TEST_CASE("running sums agree with a plain loop across lanes, blocks and threads") {
  const int64_t axis = GENERATE(0, 1, 2);
  const bool reverse = GENERATE(false, true);
  CAPTURE(axis, reverse);
  const Shape shape{3, 7, 1100};
  const NDArray values = normalArray(shape, 1);
  std::vector<double> expected = values.toVector<double>();
  const int64_t stride = rowMajorStrides(shape)[axis];
  if (reverse) std::ranges::reverse(expected);
  for (int64_t i = 0; i < shape.size(); ++i) {
    if (i / stride % shape[axis] > 0) expected[i] += expected[i - stride];
  }
  if (reverse) std::ranges::reverse(expected);

  const SameDiff sd;
  const SDVariable sums = sd.cumsum(sd.var(values), false, reverse, axis);
  CHECK(sums.eval() == NDArray::fromFlat(shape, expected));
}

TEST_CASE("long float32 totals do not drift") {
  const SameDiff sd;
  constexpr int64_t kCount = 1000000;
  const SDVariable x = sd.var(NDArray::full({kCount}, 0.1F));
  CHECK(sd.max(sd.cumsum(x)).eval().item<float>() == static_cast<float>(kCount * double{0.1F}));
  CHECK_CLOSE(sd.norm2(x).eval(), NDArray::scalarOf(100.0F), 1e-7);
}

TEST_CASE("any number of equal values has a variance of exactly 0") {
  const SameDiff sd;
  const DataType dtype = GENERATE(DataType::FLOAT, DataType::DOUBLE);
  const SDVariable x = sd.placeHolder("x", dtype, {-1, 2});
  const SDVariable spread = sd.max(sd.variance(x, true, 0)) + sd.normmax(sd.math().standardize(x));
  for (const int64_t count : {3, 77, 50001}) {
    for (const double value : {0.1, -1e30 / 3, 1e-30 / 7}) {
      CAPTURE(dtype, count, value);
      CHECK(spread.eval({{x, NDArray::full({count, 2}, dtype, value)}}).item() == 0);
    }
  }
}

TEST_CASE("the third derivative of a product is exact among zeros") {
  const SameDiff sd;
  const SDVariable x = sd.var(NDArray::vectorOf({0.0, 0.0, 0.0, 5.0}));
  SDVariable y = sd.prod(x);
  for (const int i : {0, 1, 2}) y = sd.gather(sd.gradients(y, {x})[0], {i}, 0);
  CHECK(y.eval().item() == 5);
}

TEST_CASE("listDiff agrees with a set on long lists") {
  const SameDiff sd;
  const auto draw = [&](uint64_t seed) {
    return sd.castTo(sd.constant(normalArray({20000}, seed)) * 5000, DataType::INT32);
  };
  const SDVariable x = draw(1);
  const SDVariable y = draw(2);
  const std::vector<int32_t> members = y.eval().toVector<int32_t>();
  const std::set<int32_t> dropped(members.begin(), members.end());
  std::vector<int32_t> expected = x.eval().toVector<int32_t>();
  std::erase_if(expected, [&](int32_t value) { return dropped.contains(value); });
  CHECK(sd.math().listDiff(x, y)[0].eval() == NDArray::vectorOf(expected));
}

TEST_CASE("axes that are fed may differ between runs whose results have one shape") {
  const SameDiff sd;
  const SDVariable axis = sd.placeHolder("axis", DataType::INT32, {});
  const SDVariable y = sd.prod(sd.constant(NDArray::fromFlat({2, 2}, {1, 2, 3, 4})), axis);
  CHECK(y.eval({{axis, NDArray::scalarOf(0)}}) == NDArray::vectorOf({3, 8}));
  CHECK(y.eval({{axis, NDArray::scalarOf(1)}}) == NDArray::vectorOf({2, 12}));
}

}  // namespace tapeless
