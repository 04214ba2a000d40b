#include <algorithm>
#include <iostream>
#include <sstream>

#include "tests/support/checks.h"

namespace tapeless {
namespace {

template <class Action>
std::string printedBy(const Action& action) {
  struct Capture {
    Capture() = default;
    Capture(const Capture&) = delete;
    Capture& operator=(const Capture&) = delete;
    ~Capture() { std::cout.rdbuf(usual); }
    std::ostringstream text;
    std::streambuf* usual = std::cout.rdbuf(text.rdbuf());
  } capture;
  action();
  return capture.text.str();
}

}  // namespace

TEST_CASE(
    "print writes once each time that its value is computed, whether its result is used or not") {
  const SameDiff sd = eachWayToRun();
  const SDVariable w = sd.var("w", NDArray::vectorOf({1, 2}).castTo(DataType::FLOAT));
  const SDVariable x = w * 2;
  const SDVariable early = sd.sum(x);
  const SDVariable printed = sd.print(x, "x");
  const SDVariable y = (early + sd.sum(GENERATE(false, true) ? printed : x)).rename("y");
  const std::string line = "x: float32[2] [2, 4]\n";
  CHECK(printedBy([&] {
          CHECK(y.eval().item() == 12);
          y.eval();
        }) == line + line);
  CHECK(printedBy([&] { reloaded(sd).outputSingle({}, "y"); }) == line);
  CHECK(printedBy([&] { sd.gradients(y * y, {w})[0].eval(); }) == line);
  CHECK(printedBy([&] { sd.substitute({y}, {{w, w * 2}})[0].eval(); }) == "x: float32[2] [4, 8]\n");
  CHECK(printedBy([&] { sd.sum(w).eval(); }).empty());
  CHECK(std::ranges::count(sd.outputs(), printed.name()) == 0);
  CHECK_ERROR(ValueError, sd.compile({}, {y}, {.realtime = true}), "real time");
}

TEST_CASE("print writes in each iteration of a loop, and only in the branch that is taken") {
  const SameDiff sd = eachWayToRun();
  const SDVariable w = sd.var("w", NDArray::scalarOf(2.0));
  const ScanResult run =
      sd.scan({w}, {sd.range(0, 2, 1, DataType::INT64)}, [&](const Vars& c, const Vars&) {
        sd.print(c[0], "before");
        const SDVariable next = c[0] * c[0];
        sd.print(next, "after");
        return ScanResult{{next}};
      });
  const std::string lines =
      "before: float64[] 2\nafter: float64[] 4\nbefore: float64[] 4\nafter: float64[] 16\n";
  CHECK(printedBy([&] { run.carry[0].eval(); }) == lines);

  const Vars counted = sd.whileLoop(
      {sd.constant(0)}, [](const Vars& c) { return c[0] < 2; },
      [&](const Vars& c) {
        sd.print(c[0], "i");
        return c[0] + 1;
      });
  CHECK(printedBy([&] { counted[0].eval(); }) == "i: int32[] 0\ni: int32[] 1\n");
  const SDVariable chosen =
      sd.ifCond(w > 0, [&] { return sd.print(w, "yes"); }, [&] { return sd.print(w, "no"); });
  CHECK(printedBy([&] { chosen.eval(); }) == "yes: float64[] 2\n");

  sd.setOptimize(true);  // Or else the gradient runs the loop again.
  const SDVariable slope = sd.gradients(square(run.carry[0]), {w})[0];
  CHECK(printedBy([&] { CHECK(slope.eval().item() == 1024); }) == lines);
}

}  // namespace tapeless
