// Updates at the ends of a dtype's range.

#include <algorithm>
#include <cmath>
#include <ranges>
#include <sstream>

#include "tests/training/ramp.h"
#include "tests/training/updater_cases.h"
#include "training/step_runner.h"

namespace tapeless {
namespace {

bool isAllFinite(const NDArray& array) {
  return std::ranges::all_of(array.toVector<double>(), [](double x) { return std::isfinite(x); });
}

std::string savedBytes(const SameDiff& sd) {
  std::ostringstream out;
  sd.save(out);
  return out.str();
}

/// For one step from 0 with the rate 0.1, on a gradient that dwarfs the epsilon.
const std::vector<std::pair<Updater, double>> kFirstSteps = {
    {Adam(0.1), -0.1},
    {AdaMax(0.1), -0.1},
    {AMSGrad(0.1), -0.1},
    {Nadam(0.1), -0.1 * 1.0564517783553883},  // PyTorch's NAdam.
    {AdaBelief(0.1), -0.1 / 0.9},
    {RmsProp(0.1), -0.1 / std::sqrt(0.05)},
    {AdaDelta(0.95, 1e-6, 0.1), -0.1 * std::sqrt(1e-6 / 0.05)}};

}  // namespace

TEST_CASE("a gradient whose square overflows still makes its step") {
  const auto [dtype, size] =
      GENERATE(table<DataType, double>({{DataType::FLOAT, 2e19}, {DataType::DOUBLE, 2e154}}));
  const Ramp ramp(NDArray::zeros({2}, dtype));
  for (const auto& [updater, expected] : kFirstSteps) {
    CAPTURE(nameOf(updater));
    ramp.w.setArray(NDArray::zeros({2}, dtype));
    CHECK_CLOSE(ramp.after({.updater = updater}, NDArray::vectorOf({size, -size}).castTo(dtype)),
                NDArray::vectorOf({expected, -expected}).castTo(dtype), 1e-7);
  }
}

TEST_CASE("a gradient whose square underflows still makes its step, beside a tiny epsilon") {
  const Ramp ramp(NDArray::zeros({2}));
  const TrainingConfig config{.updater = Adam(0.1, 0.9, 0.999, GENERATE(1e-35, 1e-50))};
  for (int i = 0; i < 2; ++i) ramp.after(config, NDArray::vectorOf({1e-25F, 0.0F}));
  const SameDiff loaded = reloaded(ramp.sd);
  loaded.trainer("t").step({{"slope", NDArray::vectorOf({1e-25F, 0.0F})}});
  CHECK_CLOSE(loaded.getArrForVarName("w"), NDArray::vectorOf({-0.3F, 0.0F}), 1e-6);
}

TEST_CASE("clipNorm keeps the direction of gradients of any size") {
  const auto [dtype, size, most] = GENERATE(table<DataType, double, double>({
      {DataType::FLOAT, 0x1p125, 1e-9},
      {DataType::FLOAT, 0x1p30, 1e-35},
      {DataType::DOUBLE, 0x1p1021, 1e-9},
      {DataType::DOUBLE, 0x1p-600, 1e-200},
  }));
  const Ramp ramp(NDArray::zeros({2}, dtype));
  const TrainingConfig config{.updater = Sgd(1), .clipNorm = most};
  ramp.after(config, NDArray::zeros({2}, dtype));
  const NDArray w = ramp.after(config, NDArray::vectorOf({3 * size, 4 * size}).castTo(dtype));
  CHECK_CLOSE(w.castTo(DataType::DOUBLE) / most, NDArray::vectorOf({-0.6, -0.8}), 1e-7);
}

TEST_CASE("losses and gradients whose float32 sums overflow are finite all the same") {
  const SameDiff sd = eachWayToRun();
  const SDVariable w = sd.var("w", NDArray::ones({64}));
  const StepResult step =
      sd.trainer("t", {.updater = Sgd(0x1p-128), .losses = {w * 0x1p127}}).step({});
  CHECK(step.loss == 0x1p133);
  CHECK(w.getArr() == NDArray::full({64}, 0.5F));
}

TEST_CASE("an update that would overflow changes nothing, and names what would") {
  const Ramp ramp(NDArray::ones({2}));
  const Trainer adam = ramp.sd.trainer("adam", {.updater = Adam(0.1)});
  adam.step({{ramp.slope, NDArray::ones({2})}});
  const std::string before = savedBytes(ramp.sd);
  CHECK_ERROR(NonFiniteError, adam.step({{ramp.slope, NDArray::vectorOf({1.0F, 2e22F})}}),
              "state 'v'", "'w'");
  CHECK(savedBytes(ramp.sd) == before);
  adam.step({{ramp.slope, NDArray::ones({2})}});
  CHECK_CLOSE(ramp.w.getArr(), NDArray::full({2}, 0.8F), 1e-6);

  const Ramp half(NDArray::ones({}, DataType::HALF));
  CHECK_ERROR(NonFiniteError,
              half.after({.updater = Sgd(100)}, NDArray::full({}, DataType::HALF, 1000)),
              "the weight 'w' float16[]");
  CHECK(half.w.getArr().item() == 1);
}

TEST_CASE("a weight that grows, or is made large from outside, never overflows") {
  const Ramp ramp(NDArray::ones({1}));
  const Feeds flat = {{ramp.slope, NDArray::zeros({1})}};
  const Trainer doubling =
      ramp.sd.trainer("t", {.updater = Sgd(1), .weightDecay = 3, .skipNonFinite = true});
  for (int i = 0; i < 130; ++i) doubling.step(flat);
  CHECK(ramp.w.getArr().item() == -0x1p127);

  const bool isByTrainer = GENERATE(true, false);
  ramp.w.setArray(NDArray::ones({1}));
  CHECK(doubling.step(flat).applied);
  if (isByTrainer) {
    ramp.sd.trainer("other", {.updater = Sgd(0x1p127)}).step({{ramp.slope, NDArray::ones({1})}});
  } else {
    ramp.w.setArray(NDArray::full({1}, -0x1p127F));
  }
  CHECK_FALSE(doubling.step(flat).applied);
  CHECK(ramp.w.getArr().item() == -0x1p127);
}

TEST_CASE("an infinite weight, as in a mask, stays through decay and regularisation") {
  const SameDiff sd = eachWayToRun();
  const SDVariable w = sd.var("w", NDArray::vectorOf({0.0F, -INFINITY}));
  sd.trainer("t", {.updater = Adam(0.5), .losses = {exp(w)}, .l1 = 1, .l2 = 1, .weightDecay = 1})
      .step({});
  CHECK_CLOSE(w.getArr(), NDArray::vectorOf({-0.5F, -INFINITY}), 1e-6);
}

TEST_CASE("whatever the gradients, weights and state stay finite, and a reloaded run agrees") {
  const auto [dtype, largest] = GENERATE(table<DataType, double>({{DataType::HALF, 15.9},
                                                                  {DataType::BFLOAT16, 127.9},
                                                                  {DataType::FLOAT, 127.9},
                                                                  {DataType::DOUBLE, 1023.9}}));
  uint64_t seed = 0;
  for (TrainingConfig config : std::views::keys(kUpdaterCases)) {
    const RandomStream random = RandomStream(static_cast<uint64_t>(dtype)).branch(++seed);
    CAPTURE(nameOf(config.updater), dtype, seed);
    config.skipNonFinite = true;
    const SameDiff sd;
    sd.sum(tanh(sd.var("w", dtype, {1})) * sd.placeHolder("g", dtype, {1})).markAsLoss();
    sd.sum(sd.var("u", dtype, {1}) * sd.getVariable("g")).markAsLoss();
    const Trainer trainer = sd.trainer("t", config);
    std::optional<SameDiff> resumed;
    for (uint64_t i = 0; i < 24; ++i) {
      if (i == 4 + seed % 16) resumed = reloaded(sd);
      const double size = std::exp2(largest * std::pow(random.uniform(i), 2));
      const Feeds feeds = {{"g", NDArray::full({1}, dtype, i % 3 == 0 ? -size : size)}};
      trainer.step(feeds);
      if (resumed) resumed->trainer("t").step(feeds);
      for (const SDVariable& w : sd.trainableVariables()) REQUIRE(isAllFinite(w.getArr()));
      for (const auto& [key, state] : trainer.runner().state().slots) REQUIRE(isAllFinite(state));
    }
    CHECK(trainer.stepCount() > 0);
    CHECK(savedBytes(*resumed) == savedBytes(sd));
  }
}

TEST_CASE("every updater takes ordinary steps without checking each element") {
  const SameDiff sd;
  const SDVariable w = sd.var("w", NDArray::ones({8}));
  sd.sum(w * sd.placeHolder("scale", DataType::FLOAT, {})).markAsLoss();
  const auto selections = [](const Profile& profile) {
    return std::ranges::count_if(profile.rows(), [](const Profile::Row& row) {
      return row.ops.find("select") != std::string::npos;
    });
  };
  for (const TrainingConfig& config : std::views::keys(kUpdaterCases)) {
    CAPTURE(nameOf(config.updater));
    w.setArray(NDArray::ones({8}));
    const Trainer trainer = sd.trainer(message("t", uniqueId()), config);
    const auto profile = std::make_shared<Profile>();
    trainer.setProfile(profile);
    for (int i = 0; i < 30; ++i) trainer.step({{"scale", NDArray::scalarOf(1.0F)}});
    const int64_t ordinary = selections(*profile);  // LazyAdam selects the rows that were read.
    CHECK((ordinary > 0) == std::holds_alternative<LazyAdam>(config.updater));
    trainer.step({{"scale", NDArray::scalarOf(1e15F)}});
    CHECK(selections(*profile) > ordinary);
  }
}

}  // namespace tapeless
