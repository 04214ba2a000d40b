#include <algorithm>
#include <chrono>
#include <functional>
#include <numeric>
#include <thread>

#include "tests/support/checks.h"
#include "tests/support/plans.h"

namespace tapeless {
namespace {

SDVariable stepsUpTo(const SameDiff& sd, int64_t count) {
  return sd.range(0, count, 1, DataType::INT64);
}

}  // namespace

TEST_CASE("a while loop runs as often as its data says, and its gradient sees each iteration") {
  const SameDiff sd = eachWayToRun();
  const SDVariable x = sd.var("x", NDArray::scalarOf(5.0F));
  const SDVariable w = sd.var("w", NDArray::scalarOf(2.0F));
  const SDVariable n = sd.placeHolder("n", DataType::INT32, {});
  const Vars last = sd.whileLoop(
      {sd.constant(0), x}, [&](const Vars& v) { return v[0] < n; },
      [&](const Vars& v) { return Vars{v[0] + 1, v[1] * w + v[1]}; });
  last[1].rename("v").markAsLoss();
  const SameDiff loaded = reloaded(sd);
  for (const SameDiff* graph : {&sd, &loaded}) {
    const auto after = [&](int count) {
      const auto [gradients, outputs] =
          graph->calculateGradientsAndOutputs({{"n", NDArray::scalarOf(count)}}, {"v"}, {"x", "w"});
      return std::array{outputs.at("v").item(), gradients.at("x").item(), gradients.at("w").item()};
    };
    CHECK(after(3) == std::array{135.0, 27.0, 135.0});
    CHECK(after(0) == std::array{5.0, 1.0, 0.0});
    CHECK(after(1) == std::array{15.0, 3.0, 5.0});
  }
}

TEST_CASE("a scan carries and stacks, over any number of steps and any batch") {
  const SameDiff sd = eachWayToRun();
  const SDVariable xs = sd.placeHolder("xs", DataType::FLOAT, {-1, -1});
  const ScanResult r = sd.scan({sd.sum(xs, 0) * 0}, {xs}, [&](const Vars& carry, const Vars& item) {
    return ScanResult{.carry = {carry[0] + item[0]}, .outputs = {carry[0], sd.sum(item[0])}};
  });
  const Values values = sd.output({{xs, NDArray::of<float>({{1, 2}, {3, 4}, {5, 6}})}},
                                  {r.carry[0], r.outputs[0], r.outputs[1]});
  CHECK(values.at(r.carry[0]) == NDArray::of<float>({9, 12}));
  CHECK(values.at(r.outputs[0]) == NDArray::of<float>({{0, 0}, {1, 2}, {4, 6}}));
  CHECK(values.at(r.outputs[1]) == NDArray::of<float>({3, 7, 11}));
  CHECK(r.outputs[0].eval({{xs, NDArray::zeros({0, 3})}}).shape() == Shape{0, 3});
}

TEST_CASE("carries that swap places see each other's old values") {
  const SameDiff sd = eachWayToRun();
  const Vars last = sd.whileLoop(
      {sd.constant(int64_t{0}), sd.constant(int64_t{1})}, [](const Vars& v) { return v[1] < 1000; },
      [](const Vars& v) { return Vars{v[1], v[0] + v[1]}; });
  CHECK(last[0].eval().item() == 987);
  CHECK(last[1].eval().item() == 1597);
}

TEST_CASE("a recurrent cell of unknown sizes has the right gradients, to the third order") {
  const SameDiff sd;
  const SDVariable xs = sd.placeHolder("xs", DataType::DOUBLE, {-1, -1, 2});
  const SDVariable h0 = sd.placeHolder("h0", DataType::DOUBLE, {-1, 3});
  const SDVariable u = sd.var("u", normalArray({2, 3}, 1));
  const SDVariable w = sd.var("w", normalArray({3, 3}, 2) * 0.5);
  const ScanResult r = sd.scan({h0}, {xs}, [&](const Vars& h, const Vars& x) {
    const SDVariable next = tanh(sd.mmul(x[0], u) + sd.mmul(h[0], w * 0.9));
    return ScanResult{.carry = {next}, .outputs = {next * h[0]}};
  });
  const GradientCheck options{
      .feeds = {{xs, normalArray({4, 2, 2}, 3)}, {h0, normalArray({2, 3}, 4)}}};
  SDVariable y = r.outputs[0] + r.carry[0];
  for (int order = 1; order <= 3; ++order) {
    CHECK_NOTHROW(checkGradient(y, {xs, h0, u, w}, options));
    y = sd.gradients(y * y, {w})[0];
  }
}

TEST_CASE("a body may hold shapes that depend on data") {
  const SameDiff sd = eachWayToRun();
  const SDVariable xs = sd.var("xs", NDArray::of<double>({{1, -2, 3}, {-4, -5, -6}, {7, 8, 9}}));
  const SDVariable y = sd.vmap(
      {xs}, [&](const Vars& row) { return sd.sum(square(sd.where(row[0], row[0] > 0))); })[0];
  CHECK(y.eval() == NDArray::of<double>({10, 0, 194}));
  CHECK(sd.gradients(y, {xs})[0].eval() ==
        NDArray::of<double>({{2, 0, 6}, {0, 0, 0}, {14, 16, 18}}));
  const SDVariable ragged =
      sd.vmap({xs}, [&](const Vars& row) { return sd.where(row[0], row[0] > 0); })[0];
  CHECK_ERROR(ShapeError, ragged.eval(), "vmap");
}

TEST_CASE("a loop that never runs raises no error of its body, and a dead input kills one") {
  const SameDiff sd = eachWayToRun();
  const SDVariable n = sd.placeHolder("n", DataType::INT32, {});
  const SDVariable zero = sd.constant("zero", 0);
  const auto positive = [](const Vars& v) { return v[0] > 0; };
  const SDVariable y =
      sd.whileLoop({n}, positive, [&](const Vars& v) { return v[0] - 1 / zero; })[0];
  CHECK(y.eval({{n, NDArray::scalarOf(0)}}).item() == 0);
  CHECK_ERROR(ValueError, y.eval({{n, NDArray::scalarOf(1)}}), "whileLoop", "div",
              "division by zero");

  const SDVariable step = sd.switchOp(n, n < 9)[1];
  const SDVariable z =
      sd.whileLoop({n}, positive, [&](const Vars& v) { return v[0] - step; })[0].rename("z");
  CHECK(z.eval({{n, NDArray::scalarOf(3)}}).item() == 0);
  CHECK_ERROR(ValueError, z.eval({{n, NDArray::scalarOf(9)}}), "'z'", "dead");
  const SDVariable dying = sd.whileLoop(
      {n}, positive, [&](const Vars& v) { return sd.switchOp(v[0] - 1, v[0] > 1)[1]; })[0];
  CHECK_ERROR(ValueError, dying.eval({{n, NDArray::scalarOf(3)}}), "whileLoop", "dead");
}

TEST_CASE("random ops draw anew in each iteration, and the gradient sees the same numbers") {
  const SameDiff sd = eachWayToRun();
  const SDVariable w = sd.var("w", NDArray::scalarOf(1.0));
  const auto noisy = [&](const Vars& /*item*/) {
    return w * sd.random().uniform(1, 2, DataType::DOUBLE, {});
  };
  const SDVariable y = sd.vmap({stepsUpTo(sd, 3)}, [&](const Vars& /*item*/) {
    return sd.vmap({stepsUpTo(sd, 3)}, noisy);
  })[0];
  y.rename("y").markAsLoss();
  const SameDiff loaded = reloaded(sd);
  const auto [gradients, outputs] = sd.calculateGradientsAndOutputs({}, {y}, {w});
  std::vector<double> draws = outputs.at(y).toVector<double>();
  CHECK_CLOSE(gradients.at(w), NDArray::scalarOf(std::accumulate(draws.begin(), draws.end(), 0.0)),
              1e-14);
  std::ranges::sort(draws);
  CHECK(std::ranges::adjacent_find(draws) == draws.end());
  CHECK(y.eval() != outputs.at(y));
  CHECK(loaded.outputSingle({}, "y") == outputs.at(y));
}

TEST_CASE("a loop and its gradient are two steps, and invariant work is done once") {
  const SameDiff sd;
  const SDVariable w = sd.var("w", NDArray::ones({4, 4}));
  const SDVariable y =
      sd.scan({w}, {stepsUpTo(sd, 1000)}, [&](const Vars& h, const Vars& /*item*/) {
          return ScanResult{{tanh(sd.mmul(h[0], exp(w)))}};
        }).carry[0];
  CHECK(kindsOf(scheduleOf({y})) == StepKinds{StepKind::Tiles, StepKind::Loop});
  CHECK(countOf(StepKind::Loop, {y, sd.gradients(y, {w})[0]}) == 2);
}

TEST_CASE("a gather in a loop stacks no table, at first or second order, even inside a branch") {
  constexpr int64_t kRows = 100000;
  const SameDiff sd;
  const SDVariable table = sd.var("table", NDArray::ones({kRows, 2}, DataType::DOUBLE));
  const bool inBranch = GENERATE(false, true);
  const SDVariable y =
      sd.scan({sd.constant(0.0)}, {stepsUpTo(sd, kRows)}, [&](const Vars& total, const Vars& i) {
          const auto add = [&] { return total[0] + sd.sum(square(sd.gather(table, i[0], 0))); };
          return ScanResult{
              {inBranch ? sd.ifCond(i[0] >= 0, add, [&] { return total[0]; }) : add()}};
        }).carry[0];
  // A copy of the table in each step would move 160 GB.
  const SDVariable first = sd.gradients(y, {table})[0];
  const SDVariable second = sd.gradients(first * first, {table})[0];
  CHECK(planOf({first, second}).arenaBytes < 20 * table.getArr().byteSize());
  const Values values = sd.output({}, {first, second});
  CHECK(values.at(first) == NDArray::full({kRows, 2}, 2.0));
  CHECK(values.at(second) == NDArray::full({kRows, 2}, 8.0));
}

TEST_CASE("an endless loop stops on request, and leaves the graph usable") {
  const SameDiff sd = eachWayToRun();
  const SDVariable w = sd.var("w", NDArray::scalarOf(1.0F));
  const SDVariable step = sd.placeHolder("step", DataType::FLOAT, {});
  const SDVariable y = sd.whileLoop(
      {w}, [](const Vars& v) { return v[0] < 3; }, [&](const Vars& v) { return v[0] + step; })[0];
  const Feeds endless = {{step, NDArray::scalarOf(0.0F)}};
  const auto soon = [] { return StopToken::after(std::chrono::milliseconds(20)); };
  CHECK_ERROR(CancelledError, sd.output(endless, {y}, {.stop = soon()}), "deadline");

  const StopToken token;
  const std::jthread canceller([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    token.cancel();
  });
  CHECK_ERROR(CancelledError, sd.output(endless, {y}, {.stop = token}), "cancelled");
  CHECK_ERROR(CancelledError, sd.trainer("t", {.losses = {y}}).step(endless, {}, soon()),
              "deadline");
  CHECK_ERROR(CancelledError, sd.compile({step}, {y}).run({endless.at(step)}, {w.getArr()}, soon()),
              "deadline");
  CHECK(w.getArr().item() == 1);
  CHECK(y.eval({{step, NDArray::scalarOf(1.0F)}}).item() == 3);
}

TEST_CASE("a bad loop is refused with its cause") {
  const SameDiff sd;
  const SDVariable x = sd.var("x", NDArray::ones({2}));
  const auto never = [&](const Vars& /*v*/) { return sd.constant(false); };
  const auto same = [](const Vars& v) { return v; };
  CHECK_ERROR(ShapeError, sd.whileLoop({x}, never, [&](const Vars& v) { return sd.sum(v[0]); }),
              "whileLoop", "carry 0", "'x'");
  CHECK_ERROR(TypeError, sd.whileLoop({x}, never, [&](const Vars& v) { return v[0] > 0; }),
              "carry 0", "bool");
  CHECK_ERROR(ValueError, sd.whileLoop({x, x}, never, [](const Vars& v) { return v[0]; }),
              "2 carries");
  CHECK_ERROR(RankError, sd.whileLoop({x}, [](const Vars& v) { return v[0] > 0; }, same), "scalar");
  CHECK_ERROR(ShapeError, sd.vmap({x, sd.one("three", DataType::FLOAT, {3})}, same), "vmap",
              "'three'", "2 steps");
  CHECK_ERROR(ValueError, sd.vmap({}, same), "an input to slice");

  SDVariable leaked;
  sd.vmap({x}, [&](const Vars& v) { return leaked = (v[0] * 2).rename("inner"); });
  CHECK_ERROR(ValueError, leaked + 1, "'inner'", "inside a loop");
  CHECK_FALSE(reloaded(sd).hasVariable("inner"));

  const std::function<Vars(const Vars&)> deeper = [&, depth = 0](const Vars& v) mutable {
    return ++depth > 20 ? v : sd.whileLoop(v, never, std::ref(deeper));
  };
  CHECK_ERROR(ValueError, deeper({x}), "nest more than 16");
}

TEST_CASE("A branch that cannot be planned fails its scan, though the other changes nothing") {
  const SameDiff sd = eachWayToRun();
  const SDVariable flags = sd.placeHolder(DataType::BOOL, {-1, -1});
  const SDVariable misfit = sd.placeHolder(DataType::DOUBLE, {-1});
  const SDVariable start = sd.var(NDArray::vectorOf({1.0, 2.0}));
  const auto maybeAdded = [&](const SDVariable& x, const SDVariable& flag) {
    return sd.ifCond(flag, [&] { return sd.math().add("sum", x, misfit); }, [&] { return x; });
  };
  const auto overRow = [&](const Vars& x, const Vars& row) {
    return ScanResult{.carry = sd.scan(x, row, [&](const Vars& y, const Vars& flag) {
                                   return ScanResult{.carry = {maybeAdded(y[0], flag[0])}};
                                 }).carry};
  };
  const SDVariable result =
      GENERATE(true, false)
          ? sd.scan({start}, {flags}, overRow).carry[0]
          : sd.vmap({flags.reshape({-1})},
                    [&](const Vars& flag) { return maybeAdded(start, flag[0]); })[0]
                .mean(0);
  const auto run = [&](bool last) {
    return result.eval({{flags, NDArray::of<bool>({{false, false}, {false, last}})},
                        {misfit, normalArray({3}, 1)}});
  };
  CHECK(run(false) == start.getArr());
  CHECK_ERROR(ShapeError, run(true), "sum");
}

TEST_CASE("A scan that runs backwards gives discounted returns in their places") {
  const SameDiff sd = eachWayToRun();
  const SDVariable rewards = sd.placeHolder(DataType::DOUBLE, {-1});
  const SDVariable discount = sd.var(NDArray::scalarOf(0.5));
  const auto step = [&](const Vars& later, const Vars& reward) {
    const SDVariable total = reward[0] + discount * later[0];
    return ScanResult{.carry = {total}, .outputs = {total}};
  };
  const ScanResult run = sd.scan({sd.constant(8.0)}, {rewards}, step, {.reverse = true});
  const Feeds feeds = {{rewards, NDArray::vectorOf({1.0, 2.0, 4.0})}};
  CHECK(run.outputs[0].eval(feeds) == NDArray::vectorOf({4.0, 6.0, 8.0}));
  CHECK(reloaded(sd)
            .outputSingle({{rewards.name(), feeds.at(rewards.name())}}, run.carry[0].name())
            .item() == 4);
  CHECK(run.carry[0].eval({{rewards, NDArray::zeros({0}, DataType::DOUBLE)}}).item() == 8);
  checkGradient(run.outputs[0], {rewards, discount}, {feeds});
  checkGradient(sd.gradients(square(run.outputs[0]), {discount})[0], {rewards, discount}, {feeds});
}

}  // namespace tapeless
