#include <cmath>

#include "tests/support/checks.h"
#include "tests/support/plans.h"

namespace tapeless {

TEST_CASE("a branch gives its own value and gradients, and zeros for the other's weights") {
  const SameDiff sd = eachWayToRun();
  const SDVariable x = sd.placeHolder("x", DataType::FLOAT, {});
  const SDVariable w = sd.var("w", NDArray::scalarOf(3.0F));
  if (GENERATE(true, false)) {
    sd.ifCond(x > 0, [&] { return (w * sqrt(x)).rename("root"); }, [&] { return -x; }).rename("y");
  } else {
    const Vars sides = sd.switchOp(x, x > 0);
    sd.merge("y", (w * sqrt(sides[1])).rename("root"), -sides[0]);
  }
  sd.setLossVariables({"y"});
  const SameDiff loaded = reloaded(sd);
  for (const SameDiff* graph : {&sd, &loaded}) {
    const auto at = [&](float value) {
      const auto [gradients, outputs] =
          graph->calculateGradientsAndOutputs({{"x", NDArray::scalarOf(value)}}, {"y"}, {"x", "w"});
      return std::array{outputs.at("y").item(), gradients.at("x").item(), gradients.at("w").item()};
    };
    CHECK(at(4) == std::array{6.0, 0.75, 2.0});
    CHECK(at(-4) == std::array{4.0, -1.0, 0.0});
    CHECK(graph->outputSingle({{"x", NDArray::scalarOf(4.0F)}}, "root").item() == 6);
    CHECK_ERROR(ValueError, graph->outputSingle({{"x", NDArray::scalarOf(-4.0F)}}, "root"),
                "'root'", "dead");
  }
}

TEST_CASE("an untaken branch raises no error, of its values, its constants or its shapes") {
  const SameDiff sd = eachWayToRun();
  const SDVariable taken = sd.placeHolder("taken", DataType::BOOL, {});
  const SDVariable n = sd.placeHolder("n", DataType::INT32, {-1});
  const Feeds common = {{n, NDArray::vectorOf({0, 0})}};
  const std::vector<std::pair<std::function<SDVariable()>, std::string>> failures = {
      {[&] { return 1 / n; }, "division by zero"},
      {[&] { return sd.constant(1) / 0; }, "division by zero"},
      {[&] { return n + sd.constant(NDArray::vectorOf({1, 2, 3})); }, "do not broadcast"},
      {[&] { return sd.reshape(n, n); }, "cannot reshape"}};
  for (const auto& [fails, cause] : failures) {
    const SDVariable y = sd.sum(sd.ifCond(taken, fails, [&] { return n + 7; }));
    CHECK(y.eval(Feeds(common).set(taken, NDArray::scalarOf(false))).item() == 14);
    for (int run = 0; run < 2; ++run) {
      CHECK_ERROR(Error, y.eval(Feeds(common).set(taken, NDArray::scalarOf(true))), cause);
    }
  }
}

TEST_CASE("every step of a branch lies behind one guard, and a constant predicate leaves none") {
  const SameDiff sd;
  const SDVariable x = sd.placeHolder("x", DataType::FLOAT, {4, 4});
  const auto branches = [&](const SDVariable& predicate) {
    return sd.ifCond(predicate, [&] { return tanh(sd.mmul(exp(x), x)); }, [&] { return x; });
  };
  const Plan plan = planOf({branches(sd.placeHolder(DataType::BOOL, {}))});
  CHECK(plan.steps.at(0).guard.has_value());
  CHECK(plan.steps[0].skipTo == 2);
  CHECK(kindsOf(scheduleOf({branches(sd.constant(true))})) ==
        StepKinds{StepKind::Tiles, StepKind::Product});
}

TEST_CASE("a merge takes its first live input, of whatever shape, and is dead if there is none") {
  const SameDiff sd = eachWayToRun();
  const SDVariable p = sd.placeHolder("p", DataType::BOOL, {});
  const SDVariable q = sd.placeHolder("q", DataType::BOOL, {});
  const SDVariable a = sd.var("a", NDArray::vectorOf({1.0, 2.0}));
  const SDVariable b = sd.var("b", NDArray::vectorOf({3.0, 4.0, 5.0}));
  const SDVariable either = sd.merge("either", sd.switchOp(a, p)[1], sd.switchOp(b, q)[1]);
  sd.merge("y", sd.sum(either * either), sd.sum(a)).markAsLoss();
  const auto feeds = [&](bool first, bool second) {
    return Feeds{{p, NDArray::scalarOf(first)}, {q, NDArray::scalarOf(second)}};
  };
  CHECK(either.eval(feeds(true, true)) == a.getArr());
  CHECK(either.eval(feeds(false, true)) == b.getArr());
  CHECK_ERROR(ValueError, either.eval(feeds(false, false)), "'either'", "dead");
  for (const int bits : {0, 1, 2, 3}) {
    const GradientCheck options{.feeds = feeds((bits & 1) != 0, (bits & 2) != 0)};
    CHECK_NOTHROW(checkGradient(sd.getVariable("y"), {a, b}, options));
    CHECK_NOTHROW(checkGradient(sd.grad(a) * a, {a, b}, options));
  }
  CHECK(sd.calculateGradients(feeds(true, true), {b}).at(b) ==
        NDArray::zeros({3}, DataType::DOUBLE));
}

TEST_CASE("branches may give lists, text, outer values and gradients") {
  const SameDiff sd = eachWayToRun();
  const SDVariable x = sd.placeHolder("x", DataType::DOUBLE, {});
  const SDVariable no = sd.constant(NDArray::scalarOf<std::string>("no"));
  const Vars results = sd.ifCond(
      x > 0,
      [&] {
        return Vars{sd.gradients(x * x * x, {x})[0],
                    sd.constant(NDArray::scalarOf<std::string>("yes"))};
      },
      [&] { return Vars{x, no}; });
  const Values positive = sd.output({{x, NDArray::scalarOf(2.0)}}, results);
  CHECK(positive.at(results[0]).item() == 12);
  CHECK(positive.at(results[1]).item<std::string>() == "yes");
  const Values negative = sd.output({{x, NDArray::scalarOf(-2.0)}}, results);
  CHECK(negative.at(results[0]).item() == -2);
  CHECK(negative.at(results[1]).item<std::string>() == "no");
}

TEST_CASE("values reach deep branches from any level, with their gradients") {
  const SameDiff sd = eachWayToRun();
  const SDVariable key = sd.placeHolder("key", DataType::INT32, {});
  const SDVariable top = sd.var("top", NDArray::scalarOf(3.0));
  const SDVariable table = sd.var("table", NDArray::vectorOf({5.0, 7.0}));
  const Vars above = {key > 2, key > 1, key > 0};  // The innermost predicate is the oldest.
  const auto zero = [&] { return sd.constant(0.0); };
  const SDVariable y =
      sd.ifCond(
            above[2],
            [&] {
              const SDVariable middle = top * top;
              CHECK_THROWS_AS(sd.reshape(sd.mmul(table, table), {7}), ShapeError);
              return sd.ifCond(
                  above[1],
                  [&] {
                    return sd.ifCond(
                        above[0], [&] { return middle * sd.gather(table, key - 3, 0); },
                        [&] { return top; });
                  },
                  zero);
            },
            zero)
          .markAsLoss();
  const auto at = [&](int value) {
    const auto [gradients, outputs] =
        sd.calculateGradientsAndOutputs({{key, NDArray::scalarOf(value)}}, {y}, {top, table});
    return std::array{outputs.at(y).item(), gradients.at(top).item(),
                      gradients.at(table).getScalar({1})};
  };
  CHECK(at(0) == std::array{0.0, 0.0, 0.0});
  CHECK(at(1) == std::array{0.0, 0.0, 0.0});
  CHECK(at(2) == std::array{3.0, 1.0, 0.0});
  CHECK(at(4) == std::array{63.0, 42.0, 9.0});
}

TEST_CASE("a bad conditional is refused, and leaves the graph usable") {
  const SameDiff sd;
  const SDVariable x = sd.var("x", NDArray::ones({2}));
  const auto same = [&] { return x; };
  CHECK_ERROR(RankError, sd.ifCond((x > 0).rename("mask"), same, same), "ifCond", "'mask'",
              "scalar");
  CHECK_ERROR(TypeError, sd.ifCond(sd.sum(x), same, same), "ifCond", "bool");
  const SDVariable yes = sd.constant(true);
  CHECK_ERROR(TypeError, sd.ifCond(yes, same, [&] { return sd.constant(1); }), "ifCond",
              "same dtype");
  CHECK_ERROR(ValueError,
              sd.ifCond(yes, [&] { return Vars{x, x}; }, [&] { return Vars{x}; }), "2 results");
  CHECK(reloaded(sd).outputSingle({}, "mask") == NDArray::full({2}, true));
  CHECK((x + x).eval() == NDArray::full({2}, 2.0F));
}

}  // namespace tapeless
