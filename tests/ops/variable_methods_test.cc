#include <numbers>
#include <utility>

#include "tests/support/checks.h"

namespace tapeless {
namespace {

bool holds(const SDVariable& variable, const Shape& shape, std::initializer_list<double> values) {
  return variable.eval().castTo(DataType::DOUBLE).allClose(NDArray::fromFlat(shape, values), 1e-14);
}

SDVariable twoByTwo(const SameDiff& sd) {
  return sd.constant(NDArray::fromFlat({2, 2}, {3.0, -4.0, 6.0, 8.0}));
}

}  // namespace

TEST_CASE("a variable's element-wise methods take it as their first operand") {
  const SameDiff sd;
  const SDVariable x = sd.constant(NDArray::vectorOf({-7.0, 2.0, 4.0}));
  const auto checkWith = [&](const auto& two) {
    CHECK(holds(x.add(two), {3}, {-5, 4, 6}));
    CHECK(holds(x.sub(two), {3}, {-9, 0, 2}));
    CHECK(holds(x.rsub(two), {3}, {9, 0, -2}));
    CHECK(holds(x.mul(two), {3}, {-14, 4, 8}));
    CHECK(holds(x.div(two), {3}, {-3.5, 1, 2}));
    CHECK(holds(x.rdiv(two), {3}, {-2.0 / 7, 1, 0.5}));
    CHECK(holds(x.fdiv(two), {3}, {-4, 1, 2}));
    CHECK(holds(x.mod(two), {3}, {1, 0, 0}));
    CHECK(holds(x.pow(two), {3}, {49, 4, 16}));
    CHECK(holds(pow(x, two), {3}, {49, 4, 16}));
    CHECK(holds(x.squaredDifference(two), {3}, {81, 0, 4}));
    CHECK(holds(x.eq(two), {3}, {0, 1, 0}));
    CHECK(holds(x.neq(two), {3}, {1, 0, 1}));
    CHECK(holds(x.lt(two), {3}, {1, 0, 0}));
    CHECK(holds(x.lte(two), {3}, {1, 1, 0}));
    CHECK(holds(x.gt(two), {3}, {0, 0, 1}));
    CHECK(holds(x.gte(two), {3}, {0, 1, 1}));
  };
  checkWith(2);
  checkWith(sd.constant(2.0));
  CHECK(holds(x.neg(), {3}, {7, -2, -4}));
  CHECK(holds(x.assign(0), {3}, {0, 0, 0}));
  CHECK(holds(x.dup(), {3}, {-7, 2, 4}));
  CHECK(holds(atan2(x.assign(0), x), {3}, {std::numbers::pi, 0, 0}));
}

TEST_CASE("a free function is the builder of math() that has its name") {
  using Free = SDVariable (*)(const SDVariable&);
  using Builder = SDVariable (SDMath::*)(const SDVariable&) const;
  // clang-format off
  const std::pair<Free, Builder> pairs[] = {
      {abs, &SDMath::abs}, {neg, &SDMath::neg},
      {sign, &SDMath::sign}, {square, &SDMath::square},
      {cube, &SDMath::cube}, {ceil, &SDMath::ceil},
      {floor, &SDMath::floor}, {round, &SDMath::round},
      {reciprocal, &SDMath::reciprocal}, {sqrt, &SDMath::sqrt},
      {rsqrt, &SDMath::rsqrt}, {exp, &SDMath::exp},
      {expm1, &SDMath::expm1}, {log, &SDMath::log},
      {log1p, &SDMath::log1p}, {sin, &SDMath::sin},
      {cos, &SDMath::cos}, {tan, &SDMath::tan},
      {asin, &SDMath::asin}, {acos, &SDMath::acos},
      {atan, &SDMath::atan}, {sinh, &SDMath::sinh},
      {cosh, &SDMath::cosh}, {tanh, &SDMath::tanh},
      {asinh, &SDMath::asinh}, {acosh, &SDMath::acosh},
      {atanh, &SDMath::atanh}, {erf, &SDMath::erf},
      {erfc, &SDMath::erfc}, {rectifiedTanh, &SDMath::rectifiedTanh},
      {rationalTanh, &SDMath::rationalTanh},
  };
  // clang-format on
  const SameDiff sd;
  const SDVariable x = sd.constant(NDArray::vectorOf({-0.75, 0.25, 0.625, 1.5}));
  for (const auto& [function, builder] : pairs) {
    CHECK(message(function(x).eval()) == message((sd.math().*builder)(x).eval()));
  }
}

TEST_CASE("a variable's reductions take axes and flags") {
  const SameDiff sd;
  const SDVariable x = twoByTwo(sd);
  CHECK(holds(x.sum({0}), {2}, {9, 4}));
  CHECK(holds(x.sum(true, 1), {2, 1}, {-1, 14}));
  CHECK(holds(x.mean(), {}, {3.25}));
  CHECK(holds(x.prod({}), {}, {-576}));
  CHECK(holds(x.min(0), {2}, {3, -4}));
  CHECK(holds(x.max({1}), {2}, {3, 8}));
  CHECK(holds(x.norm1(1), {2}, {7, 14}));
  CHECK(holds(x.norm2(1), {2}, {5, 10}));
  CHECK(holds(x.normmax(1), {2}, {4, 8}));
  CHECK(holds(x.argmax(), {}, {3}));
  CHECK(holds(x.argmin(true), {1, 1}, {1}));
  CHECK(holds(x.std(false, {0}), {2}, {1.5, 6}));
  CHECK(holds(x.std(false, true, {0}), {1, 2}, {1.5, 6}));
  CHECK(holds(x.dot(x, 1), {2}, {25, 100}));
}

TEST_CASE("a variable can be rearranged, multiplied and asked for its shape") {
  const SameDiff sd;
  const SDVariable x = twoByTwo(sd);
  CHECK(holds(x.mmul(x), {2, 2}, {-15, -44, 66, 40}));
  CHECK(holds(x.mmul(x, false, true, false), {2, 2}, {25, -14, -14, 100}));
  CHECK(holds(x.permute({1, 0}).reshape({4}), {4}, {3, 6, -4, 8}));
  CHECK(holds(x.get({SDIndex::point(1)}), {2}, {6, 8}));
  CHECK(holds(x.getView({SDIndex::all(), SDIndex::point(0)}), {2}, {3, 6}));
  CHECK(holds(x.shape(), {2}, {2, 2}));
  CHECK(holds(x.rank(), {}, {2}));
  CHECK(holds(x.length(), {}, {4}));
  CHECK(x.castTo(DataType::INT8).dataType() == DataType::INT8);
}

TEST_CASE("a variable's methods take a leading name") {
  const SameDiff sd;
  const SDVariable x = twoByTwo(sd);
  CHECK(x.add("more", 1).name() == "more");
  CHECK(x.neg("less").name() == "less");
  CHECK(holds(x.sum("total", {0}), {2}, {9, 4}));
  CHECK_ERROR(ValueError, x.dup("total"), "'total'");
  CHECK_ERROR(ValueError, SDVariable().neg(), "refers to nothing");
}

TEST_CASE("brace lists are axes beside the overloads that take a variable or flags") {
  const SameDiff sd;
  const SDVariable x = twoByTwo(sd);
  CHECK(holds(sd.mean(x, {}), {}, {3.25}));
  CHECK(holds(sd.mean(x, {0}), {2}, {4.5, 2}));
  CHECK(holds(sd.prod(x, {1}), {2}, {-12, 48}));
  CHECK(holds(sd.prod(x, {0, 1}), {}, {-576}));
  CHECK(holds(sd.variance(x, false, {1}), {2}, {12.25, 1}));
  CHECK(holds(sd.cumsum(x, {0}), {2, 2}, {3, -4, 9, 4}));
  CHECK(holds(sd.math().moments({"mean", "variance"}, x, {0})[1], {2}, {2.25, 36}));
  CHECK(holds(sd.math().eye(1, 2, DataType::INT8, {}), {1, 2}, {1, 0}));
}

}  // namespace tapeless
