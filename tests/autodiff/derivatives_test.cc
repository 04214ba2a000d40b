#include <cmath>

#include "tests/support/checks.h"
#include "tests/support/plans.h"

namespace tapeless {

TEST_CASE("jacobian, hessian and jvp match the derivatives worked by hand") {
  const SameDiff sd = eachWayToRun();
  const SDVariable x = sd.placeHolder("x", DataType::DOUBLE, {GENERATE(2, -1)});
  const SDVariable a = sd.constant(NDArray::of<double>({{1, 2, 3}, {4, 5, 6}}));
  const SDVariable y = square(sd.mmul(x, a));  // (x A)^2, with x A = [-3, -3, -3].
  sd.jacobian(y, x).rename("jacobian");
  sd.hessian(sd.sum(y), x).rename("hessian");
  sd.hessian(y, x).rename("hessians");
  sd.jvp({y}, {x}, {sd.constant(NDArray::vectorOf({1.0, 10.0}))})[0].rename("jvp");
  const SameDiff loaded = reloaded(sd);
  for (const SameDiff* graph : {&sd, &loaded}) {
    const Values v = graph->output({{"x", NDArray::vectorOf({1.0, -1.0})}},
                                   {"jacobian", "hessian", "hessians", "jvp"});
    CHECK(v.at("jacobian") == NDArray::of<double>({{-6, -24}, {-12, -30}, {-18, -36}}));
    CHECK(v.at("hessian") == NDArray::of<double>({{28, 64}, {64, 154}}));
    CHECK(v.at("hessians").get({1}) == NDArray::of<double>({{8, 20}, {20, 50}}));
    CHECK(v.at("jvp") == NDArray::of<double>({-246, -312, -378}));
  }
}

TEST_CASE("jacobian and jvp go through branches and loops, and are differentiable") {
  const SameDiff sd = eachWayToRun();
  const double sign = GENERATE(1.0, -1.0);
  const SDVariable x = sd.var("x", NDArray::vectorOf({sign, 2 * sign}));
  const SDVariable bent =
      sd.ifCond(sd.sum(x) > 0, [&] { return x * x; }, [&] { return x * sd.sum(x); });
  const SDVariable y = sd.whileLoop(
      {bent}, [&](const Vars& v) { return sd.sum(v[0]) < 30; },
      [](const Vars& v) { return v[0] * 2; })[0];
  const SDVariable jacobian = sd.jacobian(y, x);
  const NDArray expected = sign > 0 ? NDArray::of<double>({{16, 0}, {0, 32}})
                                    : NDArray::of<double>({{-16, -4}, {-8, -20}});
  CHECK(jacobian.eval() == expected);
  const SDVariable firstColumn = sd.jvp({y}, {x}, {sd.constant(NDArray::vectorOf({1.0, 0.0}))})[0];
  CHECK(firstColumn.eval() == expected.slice({indices::all(), indices::at(0)}));
  CHECK_NOTHROW(checkGradient(jacobian * firstColumn, {x}));
}

TEST_CASE("the jacobian of an empty or unconnected value is empty or zero") {
  const SameDiff sd = eachWayToRun();
  const SDVariable x = sd.var("x", NDArray::ones({2}));
  CHECK(sd.jacobian(sd.one(DataType::FLOAT, {3}), x).eval() == NDArray::zeros({3, 2}));
  CHECK(sd.jacobian(sd.zero(DataType::FLOAT, {0, 1}) * x, x).eval().shape() == Shape{0, 2, 2});
  CHECK_ERROR(TypeError, sd.jacobian(sd.constant("n", 1), x), "jacobian", "'n'");
  CHECK_ERROR(ShapeError, sd.jvp({x}, {x}, {sd.constant("t", 1.0F)}), "jvp", "'t'");
}

TEST_CASE("vmap of gradients gives each example's own") {
  const SameDiff sd = eachWayToRun();
  const SDVariable w = sd.var("w", NDArray::vectorOf({1.0, 2.0}));
  const SDVariable xs = sd.constant(NDArray::of<double>({{1, 0}, {3, 4}}));
  const Vars each =
      sd.vmap({xs}, [&](const Vars& x) { return sd.gradients(square(sd.sum(x[0] * w)), {w}); });
  CHECK(each[0].eval() == NDArray::of<double>({{2, 0}, {66, 88}}));
}

TEST_CASE("recompute gives the same gradients from less memory") {
  const auto gradientOf = [](bool recomputes) {
    const SameDiff sd;
    const SDVariable w = sd.var("w", normalArray({8, 8}, 1) * 0.3);
    const auto block = [&](const Vars& in) {
      SDVariable h = in[0];
      for (int layer = 0; layer < 6; ++layer) h = tanh(sd.mmul(h, w));
      return h;
    };
    SDVariable h = sd.var("x", normalArray({4096, 8}, 2));
    for (int i = 0; i < 6; ++i) h = recomputes ? sd.recompute({h}, block)[0] : block({h});
    return sd.gradients(h * h, {w})[0];
  };
  CHECK_CLOSE(gradientOf(true).eval(), gradientOf(false).eval(), 1e-12);
  CHECK(planOf({gradientOf(true)}).arenaBytes < planOf({gradientOf(false)}).arenaBytes / 2);
}

TEST_CASE("a custom gradient replaces that of the inputs, to any order, and is saved") {
  const SameDiff sd = eachWayToRun();
  const SDVariable x = sd.var("x", NDArray::scalarOf(2.6));
  const SDVariable w = sd.var("w", NDArray::scalarOf(10.0));
  const SDVariable y = sd.customGradient(
      {x}, [&](const Vars& in) { return w * sd.math().round(in[0]) + 0 * x; },
      [&](const Vars& in, const Vars& out, const Vars& dy) { return dy[0] * out[0] * in[0]; })[0];
  y.rename("y");
  const SameDiff loaded = reloaded(sd);
  for (const SameDiff* graph : {&sd, &loaded}) {
    const Vars first = graph->gradients("y", {"x", "w"});
    CHECK(graph->outputSingle({}, "y").item() == 30);
    CHECK_CLOSE(first[0].eval(), NDArray::scalarOf(30 * 2.6), 1e-14);
    CHECK(first[1].eval().item() == 3);
    CHECK_CLOSE(graph->gradients(first[0], {"x"})[0].eval(), NDArray::scalarOf(30 * 2.6 * 2.6 + 30),
                1e-14);
  }
  const auto same = [](const Vars& in) { return in; };
  CHECK_ERROR(ValueError,
              sd.customGradient({x, w}, same,
                                [](const Vars&, const Vars&, const Vars& dy) { return dy[0]; }),
              "customGradient", "1 gradients for 2 inputs");
}

TEST_CASE("the Jacobian of many residuals by few parameters needs no loop over its rows") {
  const SameDiff sd;
  const SDVariable t = sd.placeHolder(DataType::DOUBLE, {GENERATE(-1, 5000)});
  const SDVariable p = sd.var(NDArray::vectorOf({2.0, -0.5}));
  const Vars each = sd.unstack(p, 0, 2);
  const SDVariable jacobian = sd.jacobian(each[0] * exp(each[1] * t), p);
  for (const int64_t count : {5000, 3}) {
    if (!t.getShape().isCompatibleWith({count})) continue;
    const NDArray times = normalArray({count}, 1);
    std::vector<double> expected;
    for (const double at : times.data<double>()) {
      expected.insert(expected.end(), {std::exp(-0.5 * at), 2 * at * std::exp(-0.5 * at)});
    }
    CHECK(jacobian.eval({{t, times}})
              .allClose(NDArray::fromFlat({count, 2}, expected), 1e-12, 1e-12));
    CHECK(sd.schedule({{t, times}}, {jacobian}).find("loop") == std::string::npos);
  }
}

TEST_CASE("a tall Jacobian still has the rows that a rule of the user's gives") {
  const SameDiff sd;
  const SDVariable x = sd.var(NDArray::scalarOf(1.0));
  const Vars clipped = sd.customGradient(
      {x}, [](const Vars& v) { return v[0]; },
      [&](const Vars&, const Vars&, const Vars& dys) { return sd.clipByValue(dys[0], -2, 2); });
  CHECK(sd.jacobian(clipped[0] * sd.constant(NDArray::vectorOf({1.0, 3.0, -5.0})), x).eval() ==
        NDArray::vectorOf({1.0, 2.0, -2.0}));
}

}  // namespace tapeless
