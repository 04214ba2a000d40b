// Subscripts, logical operators, the arithmetic of arrays, and the lines that errors lead to.

#include <functional>
#include <sstream>

#include "tests/support/checks.h"

namespace tapeless {

TEST_CASE("Brackets take numbers, variables and ranges") {
  const SameDiff sd;
  const SDVariable x = sd.constant("x", NDArray::of<int32_t>({{1, 2, 3}, {4, 5, 6}}));
  const SDVariable one = sd.constant(1);
  CHECK(x[0].eval() == NDArray::vectorOf({1, 2, 3}));
  CHECK(x[-1][size_t{1}].eval().item() == 5);
  CHECK(x[{0, 2}].eval() == NDArray::scalarOf(3));
  CHECK(x[{one, SDIndex::interval(1, std::nullopt)}].eval() == NDArray::vectorOf({5, 6}));
  CHECK(x[{SDIndex::all(), one}].eval() == NDArray::vectorOf({2, 5}));
  CHECK(x[SDIndex::interval(1, 2)].getShape() == Shape{1, 3});
  CHECK(x[0][sd.constant(NDArray::vectorOf({2, 0}))].eval() == NDArray::vectorOf({3, 1}));
  CHECK_ERROR(IndexError, x[2].eval(), "'x'");
}

TEST_CASE("BOOL variables have the logical operators, and a variable can be written to a stream") {
  const SameDiff sd;
  const SDVariable x = sd.constant("x", NDArray::vectorOf({1.0, 2.0, 3.0}));
  CHECK((x > 1 && x < 3).eval() == NDArray::vectorOf({false, true, false}));
  CHECK((!(x > 1) || x > 2).eval() == NDArray::vectorOf({true, false, true}));
  CHECK(pow(2, x).eval() == NDArray::vectorOf({2.0, 4.0, 8.0}));
  CHECK_ERROR(TypeError, !x, "logicalNot", "'x'");
  std::ostringstream text;
  text << x;
  CHECK(text.str() == "'x' float64[3]");
}

TEST_CASE("An error about an unnamed result leads to the line that made it") {
  const SameDiff sd;
  const SDVariable a = sd.placeHolder("a", DataType::FLOAT, {-1});
  const SDVariable two = sd.var("two", DataType::FLOAT, {2});
  const SDVariable three = sd.var("three", DataType::FLOAT, {3});
  const auto at = [](int line) { return message("(at everyday_test.cc:", line, ")"); };
  CHECK_ERROR(ShapeError, two * three, at(__LINE__));
  CHECK_ERROR(ShapeError, two.add(three), at(__LINE__));
  CHECK_ERROR(ShapeError, sd.mmul(two, three), at(__LINE__));
  CHECK_ERROR(IndexError, two[5], at(__LINE__));
  CHECK_ERROR(ValueError, 0.5 * sd.constant(1), at(__LINE__));

  const SDVariable product = (a + 1) * two;
  const int line = __LINE__ - 1;
  CHECK_ERROR(ShapeError, product.eval({{a, NDArray::ones({3})}}), "mul 'mul:1'", at(line));
  CHECK_ERROR(ShapeError, sd.substitute({product}, {{a, three}}), at(line));
  const SDVariable root = sqrt(two - 1);
  const int before = __LINE__ - 1;
  CHECK_ERROR(NonFiniteError, sd.trainer("t", {.losses = {root}}).step({}),
              message("after everyday_test.cc:", before));
}

TEST_CASE("Builders and functions can still be passed around") {
  const SameDiff sd;
  const SDVariable x = sd.constant(-2.0);
  const std::function<SDVariable(SDVariable)> function = tapeless::square;
  SDVariable (SDMath::*builder)(const SDVariable&) const = &SDMath::abs;
  SDVariable (SDVariable::*method)() const = &SDVariable::neg;
  CHECK(
      std::plus<SDVariable>()(function(x), (sd.math().*builder)(x) * (x.*method)()).eval().item() ==
      8);
}

TEST_CASE("Arrays have arithmetic that broadcasts, reductions and products") {
  const NDArray a = NDArray::of<float>({{1, 2, 3}, {6, 5, 4}});
  const NDArray row = NDArray::vectorOf<float>({1, 2, 4});
  CHECK(a + row == NDArray::of<float>({{2, 4, 7}, {7, 7, 8}}));
  CHECK(-(row - a) == NDArray::of<float>({{0, 0, -1}, {5, 3, 0}}));
  CHECK(2 * a * row / row == a + a);
  CHECK(a.sum().item() == 21);
  CHECK(a.sum(0) == NDArray::vectorOf<float>({7, 7, 7}));
  CHECK(a.mean(true, {1}) == NDArray::of<float>({{2}, {5}}));
  CHECK(a.argmax(-1) == NDArray::vectorOf<int64_t>({2, 0}));
  CHECK(a.mmul(a.transpose()) == NDArray::of<float>({{14, 28}, {28, 77}}));
  CHECK(a.transpose().reshape({-1}) == NDArray::vectorOf<float>({1, 6, 2, 5, 3, 4}));
  CHECK(NDArray::zeros({2, 3, 4}).transpose({-1, 0, 1}).shape() == Shape{4, 2, 3});

  const NDArray total = a.dup();
  total.get({1}) += total.get({0});
  CHECK(total == NDArray::of<float>({{1, 2, 3}, {7, 7, 7}}));
  CHECK_ERROR(ShapeError, a + a.transpose(), "add", "[2, 3]", "[3, 2]");
  CHECK_ERROR(TypeError, a * a.castTo(DataType::DOUBLE), "mul", "float64");
  CHECK_THROWS_AS(row += a, ShapeError);
  CHECK_THROWS_AS(a.transpose({0, 0}), ShapeError);
}

TEST_CASE("An array wraps strided and column-major memory without a copy") {
  std::vector<double> memory = {1, 2, 3, 4, 5, 6};
  const DataBuffer buffer = DataBuffer::wrap(memory);
  const NDArray matrix = NDArray::wrapColumnMajor({2, 3}, buffer);
  CHECK(matrix == NDArray::of<double>({{1, 3, 5}, {2, 4, 6}}));
  CHECK(NDArray::wrap({2, 2}, buffer, {4, 1}) == NDArray::of<double>({{1, 2}, {5, 6}}));
  CHECK(NDArray::wrap({2, 2}, buffer, {0, 2}) == NDArray::of<double>({{1, 3}, {1, 3}}));
  CHECK(NDArray::wrap({0, 2}, buffer, {100, 100}).size() == 0);

  const SameDiff sd;
  const SDVariable x = sd.placeHolder("x", DataType::DOUBLE, {2, 3});
  sd.compile({x}, {x * 10}).run({matrix.dup()}, {matrix});
  CHECK(memory == std::vector<double>{10, 20, 30, 40, 50, 60});
  CHECK(sd.sum(x, 1).eval({{x, matrix}}) == NDArray::vectorOf({90.0, 120.0}));

  CHECK_ERROR(ShapeError, NDArray::wrap({2, 2}, buffer, {4, 2}), "reaches past");
  CHECK_ERROR(ShapeError, NDArray::wrap({3}, buffer, {INT64_MAX}), "reaches past");
  CHECK_ERROR(ValueError, NDArray::wrap({2}, buffer, {-1}), "stride");
  CHECK_ERROR(RankError, NDArray::wrap({2}, buffer, {1, 1}), "strides");
  CHECK_THROWS_AS(NDArray::wrapColumnMajor({2, 4}, buffer), ShapeError);
}

}  // namespace tapeless
