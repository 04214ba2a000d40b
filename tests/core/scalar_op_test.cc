#include "tapeless/core/scalar_op.h"

#include <complex>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers.hpp>

#include "array_testing.h"
#include "tapeless/core/indices.h"

namespace tapeless {
namespace {

using namespace indices;
using namespace std::complex_literals;
using C = std::complex<double>;
using Same = NDArray (NDArray::*)(const ScalarValue&) const;
using Into = NDArray (NDArray::*)(const ScalarValue&, const NDArray&) const;

/// The forms of one op, and what it makes of x = [2, 6, 12] with s = 6.
struct Forms {
  Same fresh;
  Into into;
  Same inPlace;
  std::vector<double> expected;
};

}  // namespace

TEST_CASE("every form of every op works on every real number type") {
  const std::vector<Forms> ops = {
      {&NDArray::add, &NDArray::add, &NDArray::addi, {8, 12, 18}},
      {&NDArray::sub, &NDArray::sub, &NDArray::subi, {-4, 0, 6}},
      {&NDArray::mul, &NDArray::mul, &NDArray::muli, {12, 36, 72}},
      {&NDArray::div, &NDArray::div, &NDArray::divi, {2.0 / 6, 1, 2}},
      {&NDArray::rsub, &NDArray::rsub, &NDArray::rsubi, {4, 0, -6}},
      {&NDArray::rdiv, &NDArray::rdiv, &NDArray::rdivi, {3, 1, 0.5}},
      {&NDArray::max, &NDArray::max, &NDArray::maxi, {6, 6, 12}},
      {&NDArray::min, &NDArray::min, &NDArray::mini, {2, 6, 6}},
      {&NDArray::floorMod, &NDArray::floorMod, &NDArray::floorModi, {2, 0, 0}},
      {&NDArray::pow, &NDArray::pow, &NDArray::powi, {64, 46656, 2985984}},
      {&NDArray::eq, &NDArray::eq, nullptr, {0, 1, 0}},
      {&NDArray::neq, &NDArray::neq, nullptr, {1, 0, 1}},
      {&NDArray::lt, &NDArray::lt, nullptr, {1, 0, 0}},
      {&NDArray::lte, &NDArray::lte, nullptr, {1, 1, 0}},
      {&NDArray::gt, &NDArray::gt, nullptr, {0, 0, 1}},
      {&NDArray::gte, &NDArray::gte, nullptr, {0, 1, 1}},
  };
  for (const DataType dtype : numberTypes()) {
    if (!isInteger(dtype) && !isFloating(dtype)) continue;
    for (const Forms& op : ops) {
      CAPTURE(dtype, op.expected);
      NDArray expected = NDArray::vectorOf(op.expected);
      if (isInteger(dtype)) expected = expected.castTo(DataType::INT64);  // Truncates, then wraps.
      expected = expected.castTo(op.inPlace != nullptr ? dtype : DataType::BOOL);
      const NDArray x = NDArray::vectorOf({2, 6, 12}).castTo(dtype);
      const NDArray z = NDArray::zeros({6}, expected.dataType()).slice({odd()});
      CHECK((x.*op.fresh)(6) == expected);
      (x.*op.into)(6, z);
      CHECK(z == expected);
      if (op.inPlace == nullptr) continue;
      (x.*op.inPlace)(6);
      CHECK(x == expected);
    }
  }
}

TEST_CASE("the operators mean the same as the methods") {
  const NDArray x = NDArray::vectorOf({2, 8});
  CHECK(ints((x + 1) * 2 - 4) == Ints{2, 14});
  CHECK(ints(1 + 2 * (10 - x)) == Ints{17, 5});
  CHECK(ints(16 / (x / 2)) == Ints{16, 4});
  x += 4;
  x.get({0}) -= 2;
  (x *= 3) /= 4;
  CHECK(ints(x) == Ints{3, 9});
}

TEST_CASE("the number takes the dtype of the data") {
  constexpr int64_t kOdd = (int64_t{1} << 53) + 1;
  CHECK(NDArray::scalarOf<int64_t>(2).add(kOdd).item<int64_t>() == kOdd + 2);
  CHECK_FALSE(NDArray::scalarOf(kOdd).eq(kOdd - 1).item<bool>());
  CHECK(NDArray::scalarOf(0.1F).eq(0.1).item<bool>());
  CHECK(NDArray::scalarOf(Half(0.1)).eq(0.1).item<bool>());
  CHECK(NDArray::scalarOf(BFloat16(0.1)).sub(0.1).item() == 0);
  CHECK(NDArray::scalarOf(Half(49984.0)).div(99968).item() == 0.5);
  CHECK(NDArray::scalarOf(0x1p100F).mul(0x1p-200).item() == 0x1p-100);
  CHECK_FALSE(NDArray::scalarOf(Half(0.0)).gte(1e-10).item<bool>());
  CHECK(ints(NDArray::vectorOf({-7, 7}).div(2.0)) == Ints{-3, 3});
  CHECK(ints(NDArray::vectorOf({-7, 7}).floorMod(3)) == Ints{2, 1});
  CHECK_THROWS_AS(counting({1}).add(0.5), ValueError);
  CHECK_THROWS_AS(NDArray::scalarOf<uint8_t>(1).fill(-1), ValueError);
}

TEST_CASE("a comparison with integer data uses the true value of the number") {
  const NDArray x = counting({256}).castTo(DataType::INT8);
  for (const double s :
       {-kInf, -300.0, -128.5, -128.0, -0.5, 0.0, 2.5, 127.0, 127.5, 256.0, kNan}) {
    CAPTURE(s);
    const NDArray real = x.castTo(DataType::DOUBLE);
    for (const Same op : std::initializer_list<Same>{&NDArray::eq, &NDArray::neq, &NDArray::lt,
                                                     &NDArray::lte, &NDArray::gt, &NDArray::gte}) {
      CHECK((x.*op)(s) == (real.*op)(s));
    }
  }
  CHECK(NDArray::scalarOf(UINT64_MAX).gt(-1).item<bool>());
  CHECK(NDArray::scalarOf(kInt64Max).lt(0x1p63).item<bool>());
  CHECK(ints(NDArray::vectorOf({false, true}).lt(2)) == Ints{1, 1});
  CHECK(ints(NDArray::vectorOf({false, true}).gt(0.5)) == Ints{0, 1});
}

TEST_CASE("NaN passes through scalar ops, and only neq holds for it") {
  const NDArray x = NDArray::vectorOf({kNan, 1.0});
  CHECK(x.max(2) == NDArray::vectorOf({kNan, 2.0}));
  CHECK(x.min(kNan) == NDArray::full({2}, kNan));
  CHECK(x.div(0) == NDArray::vectorOf({kNan, kInf}));
  CHECK(ints(x.lte(1)) == Ints{0, 1});
  CHECK(ints(x.gte(kNan)) == Ints{0, 0});
  CHECK(ints(x.eq(kNan)) == Ints{0, 0});
  CHECK(ints(x.neq(1)) == Ints{1, 0});
}

TEST_CASE("a scalar op that throws changes nothing") {
  const NDArray x = NDArray::vectorOf({4, 0});
  const NDArray z = NDArray::vectorOf({7, 7});
  CHECK_THROWS_WITH(x.rdivi(8), "rdiv: integer division by zero");
  CHECK_THROWS_AS(x.div(0, z), ValueError);
  CHECK_THROWS_AS(x.floorMod(0, z), ValueError);
  CHECK_THROWS_AS(x.pow(-1, z), ValueError);
  CHECK_THROWS_AS(x.lt(1, z), TypeError);
  CHECK_THROWS_AS(x.add(1, z.slice({sliceTo(1)})), ShapeError);
  CHECK_THROWS_AS(x.add(1, z.asReadOnly()), ReadOnlyError);
  CHECK_THROWS_AS(x.combine(static_cast<ScalarKind>(99), 1, z), ValueError);
  CHECK(ints(x) == Ints{4, 0});
  CHECK(ints(z) == Ints{7, 7});
  CHECK_THROWS_AS(NDArray::scalarOf(true).add(1), TypeError);
  CHECK_THROWS_AS(NDArray::scalarOf("a").eq(1), TypeError);
  CHECK_FALSE(NDArray::scalarOf(true).fill(false).item<bool>());
}

TEST_CASE("z may overlap x") {
  constexpr int64_t kSize = 5000;  // Several tiles.
  const NDArray array = counting({kSize + 1});
  const NDArray x = array.slice({sliceTo(kSize)});
  CHECK(x.add(0, array.slice({sliceFrom(1)})) == counting({kSize}));
  CHECK(counting({kSize}).rsub(kSize - 1) == counting({kSize}).slice({flip()}));
  const NDArray mask = NDArray::vectorOf({true, false});
  CHECK(ints(mask.eq(false, mask)) == Ints{0, 1});
}

TEST_CASE("complex numbers mix with complex and floating data") {
  const NDArray x = NDArray::vectorOf({1.0 + 2i, C(2)});
  CHECK(x + 1 == NDArray::vectorOf({2.0 + 2i, C(3)}));
  CHECK(x * 1i == NDArray::vectorOf({-2.0 + 1i, 2i}));
  CHECK(x / 2i == NDArray::vectorOf({1.0 - 0.5i, -1i}));
  CHECK(1i - x == NDArray::vectorOf({-1.0 - 1i, -2.0 + 1i}));
  CHECK((10 / x).allClose(NDArray::vectorOf({2.0 - 4i, C(5)}), 1e-15, 0));
  CHECK(ints(x.eq(2)) == Ints{0, 1});
  CHECK(ints(x.neq(1.0 + 2i)) == Ints{0, 1});
  CHECK(x.dup().fill(3i) == NDArray::full({2}, 3i));
  CHECK(NDArray::scalarOf(1.0F) - 2i == NDArray::scalarOf(1.0F - 2if));
  CHECK(NDArray::scalarOf(1.0) + 2if == NDArray::scalarOf(1.0 + 2i));
  CHECK(NDArray::scalarOf(1.0).eq(C(1)).item<bool>());
  CHECK_THROWS_AS(x.lt(1), TypeError);
  CHECK_THROWS_AS(x.pow(2), TypeError);
  CHECK_THROWS_AS(NDArray::scalarOf(1.0).max(1i), TypeError);
  CHECK_THROWS_AS(NDArray::scalarOf(1.0).addi(1i), TypeError);
  CHECK_THROWS_AS(NDArray::scalarOf(1.0).fill(1i), TypeError);
  CHECK_THROWS_AS(NDArray::scalarOf(1).add(1i), TypeError);
  CHECK_THROWS_AS(NDArray::scalarOf(Half(1.0)).eq(1i), TypeError);
}

TEST_CASE("a ScalarOp runs in place, into z, or on the first n elements") {
  const NDArray x = counting({2, 2});
  ScalarOp op(ScalarKind::Sub, x, 1);
  CHECK(op.name() == "sub_scalar");
  CHECK(op.scalar() == 1);
  CHECK(op.numProcessed() == 0);
  CHECK(op.exec().rawData() == x.rawData());
  CHECK(op.numProcessed() == 4);
  CHECK(ints(x) == Ints{-1, 0, 1, 2});

  op.setX(counting({3}));
  CHECK(op.n() == 3);
  CHECK(ints(op.exec()) == Ints{-1, 0, 1});
  op.setZ(counting({3}));
  CHECK(ints(op.exec()) == Ints{-2, -1, 0});
  CHECK(ints(op.x()) == Ints{-1, 0, 1});

  ScalarOp partial(ScalarKind::Lt, x, NDArray::ones({2, 2}, DataType::BOOL), 3, 0);
  CHECK(ints(partial.exec()) == Ints{1, 0, 0, 1});
  CHECK(partial.numProcessed() == 3);
  CHECK(ints(ScalarOp(ScalarKind::Rdiv, x, x, 1, 5).exec()) == Ints{-5, 0, 1, 2});
  CHECK(ints(ScalarOp(ScalarKind::Fill, x).exec()) == Ints{0, 0, 0, 0});
}

TEST_CASE("a ScalarOp checks its arrays when it runs") {
  const NDArray x = counting({4});
  CHECK_THROWS_AS(ScalarOp(ScalarKind::Eq, x, 1).exec(), TypeError);
  CHECK_THROWS_AS(ScalarOp(ScalarKind::Add, x, x, 5, 1).exec(), ShapeError);
  CHECK_THROWS_AS(ScalarOp(ScalarKind::Add, x, x, -1, 1).exec(), ShapeError);
  CHECK_THROWS_AS(ScalarOp(ScalarKind::Add, x, counting({3}), 2, 1).exec(), ShapeError);
  CHECK_THROWS_AS(ScalarOp(ScalarKind::Add, x, NDArray::zeros({4}), 0, 1).exec(), TypeError);
  CHECK_THROWS_AS(ScalarOp(ScalarKind::Add, x, x.asReadOnly(), 2, 1).exec(), ReadOnlyError);
  CHECK(x == counting({4}));
}

TEST_CASE("apply computes one value in the dtype of x") {
  const NDArray x = NDArray::ones({1});
  CHECK(ScalarOp(ScalarKind::Div, x, 2).apply(5) == 2.5);
  CHECK(ScalarOp(ScalarKind::Div, counting({1}), 2).apply(-5) == -2);
  CHECK(ScalarOp(ScalarKind::Rsub, x, 2).apply(1.0 + 3i) == 1.0 - 3i);
  CHECK(ScalarOp(ScalarKind::Gt, x, 2).apply(3).as<bool>());
  CHECK(message(ScalarOp(ScalarKind::Sub, NDArray::scalarOf(UINT64_MAX), 1).apply(0).real()) ==
        "18446744073709551615");
  CHECK_THROWS_AS(ScalarOp(ScalarKind::Add, x, 1i).apply(1).as<double>(), TypeError);
  CHECK(x.item() == 1);
}

TEST_CASE("opForDimension runs the op on one vector") {
  const NDArray x = NDArray::of<float>({{1, 2, 3}, {4, 5, 6}});
  ScalarOp(ScalarKind::Sub, x, 1).opForDimension(2, 0).exec();
  CHECK(x == NDArray::of<float>({{1, 2, 2}, {4, 5, 5}}));
  const NDArray z = NDArray::zeros({2, 3});
  ScalarOp row = ScalarOp(ScalarKind::Mul, x, z, 1, 2).opForDimension(1, -1);
  CHECK(row.n() == 3);
  row.exec();
  CHECK(z == NDArray::of<float>({{0, 0, 0}, {8, 10, 10}}));
  CHECK_THROWS_AS(ScalarOp(ScalarKind::Mul, x, z, 2).opForDimension(2, 1), IndexError);
}

}  // namespace tapeless
