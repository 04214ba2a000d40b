// Complex values in derivatives and control flow. Each builder on them is in the op harness.

#include <complex>

#include "tests/support/checks.h"
#include "tests/support/closeness.h"

namespace tapeless {
namespace {

using Point = std::complex<double>;

NDArray complexVector(const std::vector<Point>& values) { return NDArray::vectorOf(values); }

void checkComplex(const NDArray& found, const std::vector<Point>& expected) {
  CHECK(testing::difference(found, complexVector(expected), {1e-13, 1}) == "");
}

}  // namespace

TEST_CASE("The gradient of a complex value is PyTorch's: the direction of steepest ascent") {
  const SameDiff sd = eachWayToRun();
  const SDVariable z = sd.placeHolder("z", DataType::COMPLEX128, {-1});
  const Point a(1, 2);
  const Point b(-3, 0.5);
  const Feeds feeds = {{z, complexVector({a, b})}};
  const SDVariable squared = sd.math().mul("squared", z, z);
  checkComplex(sd.gradients(square(abs(z)), {z})[0].eval(feeds), {2.0 * a, 2.0 * b});
  checkComplex(sd.gradients(sd.math().real(squared), {z})[0].eval(feeds),
               {2.0 * std::conj(a), 2.0 * std::conj(b)});

  sd.math().imag(exp(squared)).markAsLoss();
  const auto slope = [](Point w) { return Point(0, 1) * std::conj(std::exp(w * w)); };
  const Values gradients = sd.calculateGradients(feeds, {"squared"});
  CHECK(testing::difference(gradients.at("squared"), complexVector({slope(a), slope(b)}),
                            {1e-13}) == "");
  CHECK_ERROR(TypeError, sd.gradients(squared, {z}), "'squared'", "complex128");
}

TEST_CASE("A complex value in the middle can be fed, and moved along a tangent") {
  const SameDiff sd = eachWayToRun();
  const SDVariable x = sd.var(NDArray::vectorOf({1.0, 2.0}));
  const SDVariable z = sd.math().complex("z", x, 2 * x);
  const SDVariable y = z * z;
  checkComplex(y.eval({{z, complexVector({{0, 1}, {3, 0}})}}), {-1, 9});
  checkComplex(sd.jvp({y}, {z}, {sd.constant(complexVector({{0, 1}, 1}))})[0].eval(),
               {{-4, 2}, {4, 8}});
  checkComplex(sd.jvp({y}, {x}, {sd.onesLike(x)})[0].eval(), {{-6, 8}, {-12, 16}});
}

TEST_CASE("Complex values pass through loops, branches and blocks, with their derivatives") {
  const SameDiff sd = eachWayToRun();
  const SDVariable re = sd.var(NDArray::vectorOf({0.5, -0.25}));
  const SDVariable im = sd.var(NDArray::vectorOf({1.0, 0.75}));
  const SDVariable z = sd.math().complex(re, im);
  const auto times = [&](const Vars& v) { return Vars{v[0] * z}; };
  const auto twice = [&](const Vars& v, const Vars& factor) {
    return ScanResult{.carry = {v[0] * factor[0]}, .outputs = {v[0] * z}};
  };
  const Vars cubes = {
      sd.whileLoop(
          {z, sd.constant(0)}, [](const Vars& v) { return v[1] < 2; },
          [&](const Vars& v) { return Vars{v[0] * z, v[1] + 1}; })[0],
      sd.scan({z}, {sd.stack(0, {z, z})}, twice).carry[0],
      sd.unstack(sd.scan({z}, {sd.stack(0, {z, z})}, twice, {.reverse = true}).outputs[0], 0, 2)[0],
      sd.vmap({z}, [](const Vars& v) { return v[0] * v[0] * v[0]; })[0],
      sd.ifCond(
          re.sum() > 0, [&] { return z * z; }, [&] { return exp(z); }) *
          z,
      sd.recompute({z * z}, times)[0],
      sd.customGradient(
          {z}, [](const Vars& v) { return v[0] * v[0] * v[0]; },
          [&](const Vars& v, const Vars& /*outputs*/, const Vars& dy) {
            return dy[0] * sd.math().conj(3 * v[0] * v[0]);
          })[0]};
  for (size_t i = 0; i < cubes.size(); ++i) {
    CAPTURE(i);
    checkComplex(cubes[i].eval(), {std::pow(Point(0.5, 1), 3), std::pow(Point(-0.25, 0.75), 3)});
    const SDVariable mixed = sd.math().real(cubes[i]) * sd.math().imag(cubes[i]);
    checkGradient(mixed, {re, im});
    checkGradient(sd.gradients(mixed, {re})[0], {re, im});
    CHECK(reloaded(sd).outputSingle({}, mixed.name()).allClose(mixed.eval(), 1e-13, 1e-13));
  }
}

TEST_CASE("A body can differentiate by its complex carries, items and values") {
  const SameDiff sd = eachWayToRun();
  const auto twice = [&](const SDVariable& z) { return sd.gradients(square(abs(z)), {z})[0]; };
  const SDVariable items = sd.signal().fft(sd.var(NDArray::vectorOf({2.0, 1.0})));
  const auto step = [&](const Vars& carry, const Vars& item) {
    const SDVariable inner = sd.vmap(carry, [&](const Vars& each) { return twice(each[0]); })[0];
    return ScanResult{.carry = {twice(carry[0]) + inner},
                      .outputs = {twice(twice(-item[0])) + twice(item[0])}};
  };
  const ScanResult run = sd.scan({sd.constant(complexVector({{1, 2}}))}, {items}, step);
  checkComplex(run.carry[0].eval(), {{16, 32}});
  checkComplex(run.outputs[0].eval(), {-6, -2});
  const SDVariable copy = sd.substitute({items}, {})[0];
  checkComplex(twice(copy).eval(), {6, 2});
}

TEST_CASE("Complex values follow when a model is converted to DOUBLE") {
  const SameDiff sd;
  const SDVariable x = sd.var("x", NDArray::vectorOf({1.0F, 2.0F}));
  const SDVariable y =
      sd.signal().fft(x) * sd.constant(NDArray::scalarOf(std::complex(0.0F, 1.0F)));
  sd.convertDataTypes({{x, DataType::DOUBLE}});
  checkComplex(y.eval(), {{0, 3}, {0, -1}});
}

TEST_CASE("No complex array is made between complex ops") {
  const SameDiff sd;
  const SDVariable x = sd.var(normalArray({8, 16}, 1));
  const SDVariable z = sd.signal().rfft(x);
  const SDVariable y = sd.signal().irfft(sd.reverse(exp(z) * z, 0));
  const std::string steps = sd.schedule({}, {sd.gradients(square(y), {x})[0]});
  CHECK(steps.find("fourier") != std::string::npos);
  CHECK(steps.find("complex") == std::string::npos);
}

}  // namespace tapeless
