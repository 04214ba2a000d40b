// Training and inference.

#include <algorithm>
#include <cmath>

#include "tests/pitfalls/pitfall.h"

namespace tapeless::testing {
namespace {

/// One channel, and a weight after it that can be trained alone.
struct NormalizedGraph {
  StepResult step(const Names& variables = {}) const {
    return sd.trainer("t", {.updater = Sgd(0), .variables = variables}).step(batch, {"bn"});
  }

  SameDiff sd = eachWayToRun();
  SDVariable x = sd.placeHolder("x", DataType::FLOAT, {-1, 1});
  SDVariable gamma = sd.var("gamma", floats({1}));
  SDVariable beta = sd.var("beta", floats({0}));
  SDVariable head = sd.var("head", scalar(1));
  SDVariable loss = (head * sd.nn().batchNormLayer("bn", x, gamma, beta, 1)).markAsLoss();
  Feeds batch = {{"x", floats({{1}, {5}})}};
};

NDArray statisticsOf(const SameDiff& sd) {
  return floats({sd.getArrForVarName("bn/running_mean").item<float>(),
                 sd.getArrForVarName("bn/running_variance").item<float>()});
}

NDArray inferredAtTwo(const SameDiff& sd) { return sd.outputSingle({{"x", floats({{2}})}}, "bn"); }

}  // namespace

TEST_CASE("dropout scales what it keeps, has one mask in each run, and does nothing in inference") {
  FedGraph g;
  const SDVariable x = g.input(NDArray::ones({1000}));
  const SDVariable y = g.sd.nn().dropout(x, DropRate{0.5}).markAsLoss();
  const GradientsAndOutputs run = g.sd.calculateGradientsAndOutputs(g.feeds, {y}, {x});
  const std::vector<float> values = run.outputs.at(y).toVector<float>();
  CHECK(std::ranges::count(values, 0) + std::ranges::count(values, 2) == 1000);
  CHECK(run.gradients.at(x) == run.outputs.at(y));
  CHECK(g.value(y) == NDArray::ones({1000}));

  (g.sd.var(scalar(1)) * y).markAsLoss();
  const Trainer trainer = g.sd.trainer("t", {.updater = Sgd(0)});
  const NDArray first = trainer.step(g.feeds, {y}).values.at(y);
  CHECK(first != trainer.step(g.feeds, {y}).values.at(y));
}

TEST_CASE("The rate of dropout is the share that it drops") {
  FedGraph g;
  const SDVariable x = g.input(NDArray::ones({10000}));
  const auto trained = [&](double rate) {
    const SDVariable y = g.sd.nn().dropout(x, DropRate{rate});
    return g.sd.output(g.feeds, {y}, Mode::Training).at(y).toVector<float>();
  };
  const std::vector<float> values = trained(0.2);
  CHECK(std::abs(std::ranges::count(values, 0) - 2000) < 4 * 40);  // Four deviations.
  CHECK(std::ranges::max(values) == 1.25F);
  CHECK(std::ranges::count(trained(1), 0) == 10000);
  STATIC_CHECK_FALSE(std::is_convertible_v<double, DropRate>);
}

TEST_CASE("batchNormLayer normalises by the biased variance, and tracks the unbiased one") {
  const NormalizedGraph g;
  CHECK_ARRAY(g.step().values.at("bn"), floats({{-0.999999F}, {0.999999F}}));
  CHECK_ARRAY(statisticsOf(g.sd), floats({0.3F, 1.7F}));
  CHECK_ARRAY(inferredAtTwo(g.sd), floats({{1.303837F}}));
  CHECK_ARRAY(inferredAtTwo(g.sd), floats({{1.303837F}}));
  g.sd.calculateGradients(g.batch, {g.gamma});
  CHECK_ARRAY(statisticsOf(g.sd), floats({0.3F, 1.7F}));
}

TEST_CASE("A batchNormLayer that is not being trained uses its statistics, and keeps them") {
  const NormalizedGraph g;
  g.step();
  const bool isFrozen = GENERATE(true, false);
  if (isFrozen) g.sd.convertToConstants({g.gamma, g.beta});
  const StepResult result = g.step(isFrozen ? Names{} : Names{g.head});
  CHECK_ARRAY(result.values.at("bn"), floats({{0.536874F}, {3.604725F}}));
  CHECK_ARRAY(statisticsOf(g.sd), floats({0.3F, 1.7F}));
}

TEST_CASE("Running statistics survive saving and freezing, and go on from where they were") {
  const NormalizedGraph g;
  g.step();
  const SameDiff frozen = g.sd.freeze(false);
  CHECK_ARRAY(inferredAtTwo(frozen), floats({{1.303837F}}));
  CHECK_ARRAY(frozen.output(g.batch, {"bn"}, Mode::Training).at("bn"),
              floats({{0.536874F}, {3.604725F}}));
  const SameDiff loaded = reloaded(g.sd);
  CHECK_ARRAY(inferredAtTwo(loaded), floats({{1.303837F}}));
  loaded.trainer("t").step(g.batch);
  CHECK_ARRAY(statisticsOf(loaded), floats({0.57F, 2.33F}));
}

TEST_CASE("batchNormLayer has the right gradients in training") {
  const SameDiff sd = eachWayToRun();
  const SDVariable x = sd.var(normalArray({3, 2, 4}, 1));
  const SDVariable gamma = sd.var(normalArray({2}, 2));
  const SDVariable beta = sd.var(normalArray({2}, 3));
  const SDVariable weights = sd.constant(normalArray({3, 2, 4}, 4));
  const SDVariable tracked = sd.nn().batchNormLayer(x, gamma, beta, 1) * weights;
  const Vars moments = sd.math().moments(x, {0, 2});
  const SDVariable plain =
      sd.nn().batchNorm(x, moments[0], moments[1], gamma, beta, 1e-5, 1) * weights;
  checkGradient(plain, {x, gamma, beta});
  tracked.markAsLoss();
  const Values found = sd.calculateGradients({}, {x, gamma, beta});
  for (const SDVariable& each : {x, gamma, beta}) {
    CHECK_CLOSE(found.at(each), sd.gradients(plain, {each})[0].eval(), 1e-12);
  }
}

}  // namespace tapeless::testing
