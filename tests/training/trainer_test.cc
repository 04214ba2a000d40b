#include <cmath>

#include "tests/training/ramp.h"

namespace tapeless {

TEST_CASE("clipping and the regularisers change the step as documented") {
  const Ramp ramp(NDArray::vectorOf({2.0, -4.0}));
  const NDArray g = NDArray::vectorOf({3.0, -4.0});
  const auto [config, first, second] = GENERATE(table<TrainingConfig, double, double>({
      {{.updater = Sgd(0.5)}, 0.5, -2},
      {{.updater = Sgd(0.5), .l1 = 1}, 0, -1.5},
      {{.updater = Sgd(0.5), .l2 = 0.5}, 0, -1},
      {{.updater = Sgd(0.5), .weightDecay = 0.25}, 0.25, -1.5},
      {{.updater = Sgd(0.5), .l1 = 1, .l2 = 1, .weightDecay = 1, .noDecay = {"w"}}, 0.5, -2},
      {{.updater = Sgd(0.5), .weightDecay = WeightDecay(0.25, false)}, 0, -1},
      {{.updater = Sgd(0.5), .l1 = RampSchedule(4, 4)}, 0, -1.5},
      {{.updater = Sgd(0.5), .l2 = L2Regularization(RampSchedule(1, 2))}, 0, -1},
      {{.updater = Sgd(0.5), .weightDecay = RampSchedule(1, 4)}, 0.25, -1.5},
      {{.updater = Sgd(0.5), .clipNorm = RampSchedule(5, 2)}, 1.25, -3},
      {{.updater = Sgd(0.5), .clipValue = MapSchedule(ScheduleType::EPOCH, {{0, 0}, {1, 1}})},
       0.5,
       -2},
      {{.updater = Sgd(0.5), .clipValue = 3.5}, 0.5, -2.25},
      {{.updater = Sgd(0.5), .clipNorm = 2.5}, 1.25, -3},
      {{.updater = Sgd(0.5), .clipNorm = 6}, 0.5, -2},
  }));
  CHECK(ramp.after(config, g) == NDArray::vectorOf({first, second}));
}

TEST_CASE("half-precision weights train with float32 state") {
  const Ramp ramp(NDArray::ones({2}, DataType::HALF));
  const NDArray tiny = NDArray::full({2}, DataType::HALF, 1e-4);  // Its square is 0 in HALF.
  CHECK(ramp.after({.updater = Adam(0.25)}, tiny) == NDArray::full({2}, DataType::HALF, 0.75));
}

TEST_CASE("a step that is not finite changes nothing") {
  const SameDiff sd = eachWayToRun();
  const SDVariable w = sd.var("w", NDArray::vectorOf({1.0F, 4.0F}));
  const SDVariable x = sd.placeHolder("x", DataType::FLOAT, {});
  sd.sum("loss", sqrt(w - x)).markAsLoss();
  const Trainer strict = sd.trainer("strict", {.updater = Adam(0.5)});
  CHECK_ERROR(NonFiniteError, strict.step({{x, NDArray::scalarOf(2.0F)}}), "'loss'", "nan");
  CHECK_ERROR(NonFiniteError, strict.step({{x, NDArray::scalarOf(1.0F)}}), "a gradient");
  const Trainer lenient = sd.trainer("lenient", {.updater = Sgd(1), .skipNonFinite = true});
  CHECK_FALSE(lenient.step({{x, NDArray::scalarOf(1.0F)}}).applied);
  CHECK(w.getArr() == NDArray::vectorOf({1.0F, 4.0F}));
  CHECK(strict.stepCount() == 0);

  CHECK(strict.step({{x, NDArray::scalarOf(0.0F)}}).loss == 3);
  CHECK_CLOSE(w.getArr(), NDArray::vectorOf({0.5F, 3.5F}), 1e-6);  // A first step of Adam's.
}

TEST_CASE("a step that fails in what it fetches changes nothing") {
  const SameDiff sd = eachWayToRun();
  const SDVariable w = sd.var("w", NDArray::ones({2}));
  const SDVariable n = sd.placeHolder("n", DataType::INT32, {});
  const Trainer trainer = sd.trainer("t", {.updater = Sgd(1), .losses = {w}});
  const SDVariable ratio = (6 / n).rename("ratio");
  CHECK_ERROR(ValueError, trainer.step({{n, NDArray::scalarOf(0)}}, {ratio}), "div 'ratio'",
              "zero");
  CHECK(w.getArr() == NDArray::ones({2}));
  const StepResult result = trainer.step({{n, NDArray::scalarOf(2)}}, {ratio, w});
  trainer.step({{n, NDArray::scalarOf(1)}}, {ratio, w});
  CHECK(result.values.at(ratio).item() == 3);
  CHECK(result.values.at(w) == NDArray::ones({2}));
  CHECK(w.getArr() == NDArray::full({2}, -1.0F));
}

TEST_CASE("trainers share weights, and a variable that joins late starts with a first step") {
  const SameDiff sd;
  const SDVariable a = sd.var("a", NDArray::scalarOf(0.0));
  const SDVariable b = sd.var("b", NDArray::scalarOf(0.0));
  (a + b).markAsLoss();
  const Trainer trainer = sd.trainer("t", {.updater = Adam(1), .variables = {a}});
  for (int i = 0; i < 3; ++i) trainer.step({});
  CHECK(b.getArr().item() == 0);
  sd.trainer("t", {.updater = Adam(1)}).step({});
  sd.trainer("other", {.updater = Sgd(10), .variables = {b}}).step({});
  CHECK_CLOSE(a.getArr(), NDArray::scalarOf(-4.0), 1e-7);
  CHECK_CLOSE(b.getArr(), NDArray::scalarOf(-11.0), 1e-7);
  a.convertToConstant();
  trainer.step({});
  CHECK_CLOSE(a.getArr(), NDArray::scalarOf(-4.0), 1e-7);
}

TEST_CASE("the steps that a variable is frozen for do not count as its own") {
  SameDiff sd;
  const SDVariable a = sd.var("a", NDArray::scalarOf(0.0));
  (a + sd.var("b", NDArray::scalarOf(0.0))).markAsLoss();
  // Under a constant gradient, each of Adam's steps is as long as its rate.
  for (const Names& variables : {Names(), Names{"a"}, Names{"a"}, Names()}) {
    const Trainer trainer = sd.trainer("t", {.updater = Adam(1), .variables = variables});
    for (int i = 0; i < 3; ++i) trainer.step({});
    sd = reloaded(sd);
  }
  CHECK_CLOSE(sd.getArrForVarName("a"), NDArray::scalarOf(-12.0), 1e-7);
  CHECK_CLOSE(sd.getArrForVarName("b"), NDArray::scalarOf(-6.0), 1e-7);
}

TEST_CASE("a bad training config is refused with its cause") {
  const SameDiff sd;
  const SDVariable x = sd.placeHolder("x", DataType::FLOAT, {});
  CHECK_ERROR(ValueError, sd.setTrainingConfig({.updater = Adam(-1)}), "learning rate", "-1");
  CHECK_ERROR(ValueError, sd.setTrainingConfig({.updater = Adam(1, 1)}), "beta1");
  CHECK_ERROR(ValueError, sd.setTrainingConfig({.clipNorm = std::nan("")}), "clipNorm");
  CHECK_ERROR(ValueError, sd.setTrainingConfig({.variables = {x}}), "'x'", "placeholder");
  CHECK_ERROR(ValueError, sd.trainer("default"), "setTrainingConfig");
  CHECK_ERROR(ValueError, sd.trainer("t", {.losses = {x}}).step({}), "nothing to train");
}

TEST_CASE("a list of variables or losses that comes out empty does not mean all") {
  const SameDiff sd;
  sd.var("body/w", NDArray::scalarOf(1.0)).markAsLoss();
  const Vars none = sd.getVariablesInScope("Body");
  CHECK_ERROR(ValueError, sd.trainer("t", {.variables = none}), "`variables`", "empty");
  CHECK_ERROR(ValueError, sd.trainer("t", {.losses = none}), "`losses`", "empty");
  CHECK_ERROR(ValueError, sd.minimize({}, {}, none), "minimize", "empty");
  sd.trainer("t", {.updater = Sgd(1), .variables = {}, .noDecay = none}).step({});
  CHECK(reloaded(sd).trainer("t").step({}).loss == 0);
}

TEST_CASE("a skipped step does not make the next draw the same numbers") {
  const SameDiff sd;
  const SDVariable w = sd.var("w", NDArray::scalarOf(0.0F));
  (w * log(sd.random().uniform(-1, 3, DataType::FLOAT, {}))).markAsLoss();
  const Trainer trainer = sd.trainer("t", {.skipNonFinite = true});
  for (int i = 0; i < 2000; ++i) trainer.step({});
  CHECK(std::abs(trainer.stepCount() - 1500) < 80);  // Four deviations.
}

TEST_CASE("a batchNormLayer without weights trains until its statistics are frozen") {
  const SameDiff sd = eachWayToRun();
  const DataType dtype = GENERATE(DataType::DOUBLE, DataType::HALF);
  const SDVariable x = sd.constant(NDArray::of<double>({{-1000}, {3000}}).castTo(dtype));
  const SDVariable y =
      sd.nn().batchNormLayer("bn", x, sd.one(dtype, {1}), sd.zero(dtype, {1}), 1, 0.999);
  const SDVariable w = sd.var("w", dtype, {});
  const Trainer trainer =
      sd.trainer("t", {.losses = {sd.sum(y * w)}, .variables = GENERATE(Names(), Names{"w"})});
  for (int i = 0; i < 199; ++i) trainer.step({});
  CHECK_CLOSE(trainer.step({}, {y}).values.at(y), NDArray::of<double>({{-1}, {1}}).castTo(dtype),
              1e-9);
  const double left = std::pow(0.999, 200);
  const auto statistic = [&](const char* name) { return sd.getArrForVarName(name).item(); };
  CHECK(std::abs(statistic("bn/running_mean") / (1000 * (1 - left)) - 1) < 1e-4);
  CHECK(std::abs(statistic("bn/running_variance") / (left + 8e6 * (1 - left)) - 1) < 1e-4);
  sd.convertToConstants({"bn/running_mean", "bn/running_variance"});
  CHECK(trainer.step({}, {y}).values.at(y) == y.eval());
}

}  // namespace tapeless
