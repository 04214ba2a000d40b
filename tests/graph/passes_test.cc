#include <cmath>

#include "tests/support/checks.h"
#include "tests/support/plans.h"

namespace tapeless {

TEST_CASE("only what the outputs need is run") {
  const SameDiff sd;
  const SDVariable x = sd.placeHolder("x", DataType::FLOAT, {4});
  sd.math().exp(sd.placeHolder("unfed", DataType::FLOAT, {4}));
  CHECK(routinesOf(scheduleOf({-x})) == Routines{Routine::Neg});
}

TEST_CASE("constants and shapes are folded") {
  const SameDiff sd;
  const SDVariable x = sd.placeHolder("x", DataType::FLOAT, {4, 3});
  const SDVariable scale = sqrt(sd.castTo(sd.sizeAt(exp(x), 0), DataType::FLOAT));
  CHECK(routinesOf(scheduleOf({x * scale})) == Routines{Routine::Mul});
  CHECK((x * scale).eval({{x, NDArray::ones({4, 3})}}) == NDArray::full({4, 3}, 2.0F));
}

TEST_CASE("equal subexpressions are computed once, and those that differ in a sign of zero twice") {
  const SameDiff sd;
  const SDVariable x = sd.placeHolder("x", DataType::FLOAT, {4, 4});
  CHECK(kindsOf(scheduleOf({sd.mmul(x, x) + sd.mmul(x, x)})) == StepKinds{StepKind::Product});
  const SDVariable y = 1 / (x * 0.0) - 1 / (x * -0.0);
  CHECK(y.eval({{x, NDArray::ones({4, 4})}}) == NDArray::full({4, 4}, INFINITY));
}

TEST_CASE("element-wise work and the reductions along its rows are one step") {
  const SameDiff sd;
  const SDVariable x = sd.placeHolder("x", DataType::FLOAT, {32, 10});
  const SDVariable b = sd.placeHolder("b", DataType::FLOAT, {10});
  const SDVariable p = sd.nn().softmax(tanh(x + b));
  CHECK(planOf({p}).steps.size() == 1);
  CHECK(planOf({p, sd.sum(p, 0), sd.max(p)}).steps.size() == 1);
}

TEST_CASE("transposes and reshapes are views where the next kernel takes them") {
  const SameDiff sd;
  const SDVariable x = sd.placeHolder("x", DataType::FLOAT, {6, 4});
  CHECK(kindsOf(scheduleOf({sd.mmul(sd.transpose(x), x)})) == StepKinds{StepKind::Product});
  CHECK(kindsOf(scheduleOf({exp(sd.reshape(x, {2, 12}))})) == StepKinds{StepKind::Tiles});
  CHECK(kindsOf(scheduleOf({exp(sd.reshape(sd.transpose(x), {24}))})) ==
        StepKinds{StepKind::Copy, StepKind::Tiles});
}

TEST_CASE("a long chain needs the memory of two values") {
  const SameDiff sd;
  const SDVariable w = sd.placeHolder("w", DataType::FLOAT, {64, 64});
  SDVariable x = w;
  for (int i = 0; i < 50; ++i) x = tanh(sd.mmul(x, w));
  CHECK(planOf({x}).arenaBytes < 3 * sizeof(float) * 64 * 64);
}

TEST_CASE("updates that swap two inputs see the old values") {
  Program program;
  const ValueId a = program.addInput({DataType::FLOAT, {}});
  const ValueId b = program.addInput({DataType::FLOAT, {}});
  program.updates = {{0, b}, {1, a}};
  const Plan plan = planOf(program);
  std::array values = {1.0F, 2.0F};
  const std::array<void*, 2> inputs = {values.data(), &values[1]};
  const NDArray arena = NDArray::zeros({plan.arenaBytes}, DataType::UINT8);
  plan.run({inputs.data(), nullptr, static_cast<std::byte*>(arena.mutableRawData()), nullptr});
  CHECK(values == std::array{2.0F, 1.0F});
}

}  // namespace tapeless
