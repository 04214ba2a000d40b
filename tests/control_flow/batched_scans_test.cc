#include <cmath>

#include <catch2/generators/catch_generators_range.hpp>

#include "tests/support/checks.h"
#include "tests/support/plans.h"

namespace tapeless {

TEST_CASE("many scans of a stacked state are one scan, with the values of a plain loop") {
  const int64_t count = GENERATE(3, 200);
  constexpr int64_t kSteps = 7;
  const SameDiff sd;
  const SDVariable starts = sd.var(normalArray({count, 2}, 1));
  const SDVariable lengths = sd.var(normalArray({kSteps}, 2) * 0.1);
  const Vars results = sd.vmap({starts}, [&](const Vars& start) {
    const ScanResult run = sd.scan(start, {lengths}, [&](const Vars& state, const Vars& dt) {
      const Vars s = sd.unstack(state[0], 0, 2);
      const SDVariable next = sd.stack(0, {s[0] + dt[0] * s[1], s[1] - dt[0] * sin(s[0])});
      return ScanResult{{next}, {next}};
    });
    return Vars{run.carry[0], run.outputs[0]};
  });

  const std::vector<double> first = starts.getArr().toVector<double>();
  std::vector<double> visited;
  for (int64_t i = 0; i < count; ++i) {
    double angle = first[2 * i];
    double speed = first[2 * i + 1];
    for (const double dt : lengths.getArr().toVector<double>()) {
      speed -= dt * std::sin(std::exchange(angle, angle + dt * speed));
      visited.insert(visited.end(), {angle, speed});
    }
  }
  CHECK_CLOSE(results[1].eval(), NDArray::fromFlat({count, kSteps, 2}, visited), 1e-13);
  CHECK(results[0].eval() == sd.unstack(results[1], 1, kSteps).back().eval());
  CHECK(countOf(StepKind::Loop, results) == 1);
  checkGradient(square(results[0]).mean() + sin(results[1]).mean(), {starts, lengths});
}

TEST_CASE("a carry that never changes is no reason to loop") {
  const SameDiff sd = eachWayToRun();
  const Vars start = {sd.var(NDArray::vectorOf({2.0, 3.0})), sd.var(NDArray::scalarOf(1.0))};
  const SDVariable items = sd.var(NDArray::vectorOf({1.0, 10.0, 100.0}));
  const ScanResult run = sd.scan(start, {items}, [](const Vars& c, const Vars& item) {
    return ScanResult{{c[0], c[1] + item[0]}, {c[0] * item[0]}};
  });
  CHECK(run.carry[0].eval() == start[0].getArr());
  CHECK(run.carry[1].eval().item() == 112);
  CHECK(run.outputs[0].eval() == NDArray::of<double>({{2, 3}, {20, 30}, {200, 300}}));
  const ScanResult idle = sd.scan({start[0]}, {items}, [](const Vars& c, const Vars& item) {
    return ScanResult{c, {c[0] * item[0]}};
  });
  CHECK(countOf(StepKind::Loop, idle.outputs) == 0);
}

TEST_CASE("large carries that take each other's place are right after any number of steps") {
  const int64_t steps = GENERATE(range(0, 6));
  const bool isStacked = GENERATE(false, true);
  const SameDiff sd;
  const Vars start = {sd.var(normalArray({5000}, 1)), sd.var(normalArray({5000}, 2))};
  const auto advanced = [&](const Vars& u) -> Vars {
    return {u[1], sd.reverse(sin(u[1]), {0}) - u[0]};
  };
  const ScanResult run = sd.scan(start, {sd.constant(NDArray::zeros({steps}))},
                                 [&](const Vars& u, const Vars& /*item*/) {
                                   const Vars next = advanced(u);
                                   return ScanResult{next, isStacked ? Vars{next[1]} : Vars{}};
                                 });
  Vars unrolled = start;
  for (int64_t step = 0; step < steps; ++step) {
    unrolled = advanced(unrolled);
    if (isStacked) CHECK_CLOSE(run.outputs[0].eval().get({step}), unrolled[1].eval(), 1e-13);
  }
  const auto withGradients = [&](Vars ends) {
    const Vars gradients = sd.gradients((ends[0] * ends[1]).sum(), start);
    ends.insert(ends.end(), gradients.begin(), gradients.end());
    return sd.stack(0, ends).eval();
  };
  CHECK_CLOSE(withGradients(run.carry), withGradients(unrolled), 1e-12);
}

}  // namespace tapeless
