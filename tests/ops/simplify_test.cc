// That the rules apply. The op harness checks their values against the unoptimised run.

#include "tests/support/checks.h"
#include "tests/support/plans.h"

namespace tapeless {
namespace {

bool runs(const SDVariable& y, Routine routine) {
  return std::ranges::count(routinesOf(scheduleOf({y})), routine) > 0;
}

}  // namespace

TEST_CASE("small powers become products unless that would round more") {
  const SameDiff sd;
  const SDVariable narrow = sd.placeHolder("narrow", DataType::FLOAT, {4});
  const SDVariable wide = sd.placeHolder("wide", DataType::DOUBLE, {4});
  for (const double exponent : {-1.0, 0.0, 0.5, 1.0, 2.0}) {
    CHECK(!runs(pow(wide, exponent), Routine::Pow));
  }
  CHECK(!runs(pow(narrow, 3), Routine::Pow));
  CHECK(!runs(sd.gradients(pow(narrow, 3), {narrow})[0], Routine::Pow));
  CHECK(runs(pow(wide, 3), Routine::Pow));
  CHECK(runs(pow(narrow, 2.5), Routine::Pow));
}

TEST_CASE("a quotient becomes a product only where the reciprocal is exact") {
  const SameDiff sd;
  const SDVariable x = sd.placeHolder("x", DataType::FLOAT, {4});
  CHECK(!runs(x / -8, Routine::Div));
  CHECK(runs(x / 3, Routine::Div));
  CHECK(runs(x / sd.constant(0x1p-140F), Routine::Div));
}

TEST_CASE("a zero is dropped only where it cannot change the sign of another") {
  const SameDiff sd;
  const SDVariable x = sd.placeHolder("x", DataType::FLOAT, {4});
  CHECK(!runs(x - 0, Routine::Sub));
  CHECK(runs(x - -0.0, Routine::Sub));
  CHECK(runs(x + 0, Routine::Add));
}

}  // namespace tapeless
