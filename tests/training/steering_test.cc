// Groups of variables, rates that are set from outside, and the listeners that steer a run.

#include <cmath>

#include "tests/support/stored_files.h"
#include "tests/support/temporary_folder.h"
#include "tests/training/small_classifier.h"
#include "training/session.h"

namespace tapeless {
namespace {

/// Three variables of 1, each with the gradient "slope".
SameDiff threeSlopes() {
  SameDiff sd;
  SDVariable sum = sd.constant(0.0);
  for (const char* name : {"a", "b", "c"}) sum += sd.var(name, NDArray::scalarOf(1.0));
  sd.mean("loss", sum * sd.placeHolder("slope", DataType::DOUBLE, {-1})).markAsLoss();
  return sd;
}

Feeds slopeOf(double slope) { return {{"slope", NDArray::vectorOf({slope})}}; }

NDArray threeValues(const SameDiff& sd) {
  return sd.stack(0, {sd.getVariable("a"), sd.getVariable("b"), sd.getVariable("c")}).eval();
}

const TrainingConfig kGrouped = {
    .updater = Sgd(0.125),
    .variables = {"a"},
    .groups = {{.variables = {"b"}, .rateScale = 2, .weightDecay = 0.5},
               {.variables = {"c"}, .updater = Adam(0.5, 0.9, 0.999, 1e-14)}}};

/// Saves the graph after a number of steps, and ends the call there.
struct Interrupter : Listener {
  explicit Interrupter(int64_t stepCount) : steps(stepCount) {}
  void resumePoint(const FitProgress& progress) override {
    if (progress.trainer.stepCount() != steps) return;
    progress.trainer.save(folder.path() / "stopped.tlg");
    throw CancelledError("stopped");
  }
  int64_t steps;
  TemporaryFolder folder;
};

}  // namespace

TEST_CASE("A group has its own rate, weight decay and updater, and a file keeps them") {
  SameDiff sd = threeSlopes();
  sd.trainer("t", kGrouped);
  if (GENERATE(false, true)) sd = reloaded(sd);
  sd.trainer("t").step(slopeOf(2));
  CHECK_CLOSE(threeValues(sd), NDArray::vectorOf({0.75, 1 - 0.25 * (2 + 0.5), 0.5}), 1e-12);
}

TEST_CASE("The gradients of all groups are clipped together") {
  const SameDiff sd = threeSlopes();
  sd.trainer("t",
             {.updater = Sgd(1), .clipNorm = std::sqrt(3.0), .groups = {{{"b"}, 2}, {{"c"}, 0}}})
      .step(slopeOf(100));
  CHECK_CLOSE(threeValues(sd), NDArray::vectorOf({0.0, -1.0, 1.0}), 1e-12);
}

TEST_CASE("A new config keeps the state of the variables whose kind of updater stays") {
  const SameDiff sd = threeSlopes();
  sd.trainer("t", {Sgd(1, 0.5)}).step(slopeOf(1));
  sd.trainer("t", {.updater = Sgd(1, 0.5),
                   .groups = {{.variables = {"c"}, .updater = Nesterovs(1, 0.5)}}})
      .step(slopeOf(0));
  CHECK(threeValues(sd) == NDArray::vectorOf({-0.5, -0.5, 0.0}));
}

TEST_CASE("Groups that make no sense are refused") {
  const SameDiff sd = threeSlopes();
  CHECK_ERROR(ValueError, sd.trainer("t", {.groups = {{{"a"}}, {{"b", "a"}}}}), "'a'",
              "groups 0 and 1");
  CHECK_ERROR(ValueError, sd.trainer("t", {.groups = {{sd.getVariablesInScope("none")}}}),
              "group 0");
  CHECK_ERROR(ValueError, sd.trainer("t", {.groups = {{{"a"}, -1}}}), "rateScale");
  CHECK_ERROR(ValueError, sd.trainer("t", {.groups = {{{"slope"}}}}), "'slope'");
  CHECK_ERROR(ValueError, sd.trainer("t", {.groups = {{{"a"}, 1, Adam(-1)}}}), "learning rate");
}

TEST_CASE("The rate can be set and scaled between steps, with no new plan") {
  SameDiff sd = threeSlopes();
  const Trainer trainer = sd.trainer(
      "t", {.updater = Sgd(1), .weightDecay = 1, .groups = {{{"b"}, 2}, {{"c"}, 1, Sgd(1)}}});
  trainer.setLearningRate(0.25);
  trainer.step(slopeOf(1));
  CHECK(threeValues(sd) == NDArray::vectorOf({0.5, 0.0, -1.0}));
  const size_t planned = Session::of(sd.graph()).cache->entryCount();
  trainer.setLearningRate(MapSchedule(ScheduleType::ITERATION, {{0, 9.0}, {1, 1.0}}));
  trainer.scaleLearningRates(0.5);
  CHECK(trainer.learningRate() == 0.5);
  CHECK(reloaded(sd).trainer("t").learningRate() == 0.5);
  trainer.step(slopeOf(0));
  CHECK(Session::of(sd.graph()).cache->entryCount() == planned);
  CHECK(threeValues(sd) == NDArray::vectorOf({0.25, 0.0, -0.5}));

  CHECK_ERROR(ValueError, trainer.setLearningRate(-1), "learning rate");
  CHECK_ERROR(ValueError, trainer.scaleLearningRates(NAN), "rates");
  CHECK(trainer.learningRate() == 0.5);
  CHECK_ERROR(ValueError, sd.trainer("none", {NoOp()}).setLearningRate(1), "'noop'");
}

TEST_CASE("A listener lowers the rate on each plateau, down to its least") {
  const SameDiff sd = threeSlopes();
  sd.setTrainingConfig({Sgd(1)});
  struct Recorder : Listener {
    void epochStart(const FitProgress& progress) override {
      rates.push_back(progress.trainer.learningRate());
    }
    std::vector<double> rates;
  };
  const auto recorder = std::make_shared<Recorder>();
  sd.setListeners({recorder, std::make_shared<PlateauListener>(
                                 PlateauOptions{.patience = 2, .factor = 0.25, .minRate = 0.125})});
  sd.fit(ArrayDataSet(slopeOf(0), {}), 8, kQuiet);
  CHECK(recorder->rates == std::vector{1.0, 1.0, 1.0, 0.25, 0.25, 0.125, 0.125, 0.125});
  CHECK_ERROR(ValueError, PlateauListener({.factor = 1}), "factor");
}

TEST_CASE("A listener keeps a moving average of the weights, over several calls of fit") {
  const SameDiff sd = threeSlopes();
  sd.setTrainingConfig({.updater = Sgd(1), .variables = {"a"}, .accumulate = 2});
  const auto average = std::make_shared<WeightAverageListener>(0.75);
  sd.setListeners({average});
  for (const int64_t epochs : {4, 2}) sd.fit(ArrayDataSet(slopeOf(4), {}), epochs, kQuiet);
  // The weight has been -3, -7 and -11.
  CHECK(sd.setWeights(average->averages(), {.partial = true}) ==
        std::vector<std::string>{"b", "c"});
  CHECK(threeValues(sd) == NDArray::vectorOf({0.75 * -4 + 0.25 * -11, 1.0, 1.0}));
}

TEST_CASE("Both listeners resume from a checkpoint on the same bits") {
  const auto finish = [](const SameDiff& sd, Listeners listeners) {
    const auto average = std::make_shared<WeightAverageListener>(0.9);
    listeners.push_back(average);
    listeners.push_back(std::make_shared<PlateauListener>(
        PlateauOptions{.patience = 2, .minDelta = 0.1, .factor = 0.5}));
    ArrayDataSet heldOut = signOfFirstFeature(2);
    sd.fit(signOfFirstFeature(), 8 - sd.trainer("default").epochCount(),
           {.validation = &heldOut, .listeners = listeners, .showProgress = false});
    return std::tuple(average->averages(), sd.getArrForVarName("w1"),
                      sd.trainer("default").learningRate());
  };
  const auto unbroken = finish(smallClassifier(), {});
  CHECK(std::get<double>(unbroken) < 0.5e-2);
  const auto interrupter = std::make_shared<Interrupter>(GENERATE(9, 14, 22));
  CHECK_THROWS_AS(finish(smallClassifier(), {interrupter}), CancelledError);
  const bool isSame =
      finish(SameDiff::load(interrupter->folder.path() / "stopped.tlg"), {}) == unbroken;
  CHECK(isSame);
}

TEST_CASE("predict joins the outputs of all batches") {
  const SameDiff sd = smallClassifier();
  const NDArray x = normalArray({70, 40}, 1, DataType::FLOAT);
  ArrayDataSet data({{"x", x}}, {.batch = 32, .shuffle = false});
  const Values all = sd.predict(data, {"logits", "x"});
  CHECK(all.at("x") == x);
  CHECK_CLOSE(all.at("logits"), sd.outputSingle({{"x", x}}, "logits"), 1e-5);
  CHECK_ERROR(RankError, sd.predict(data, {sd.sum("total", sd.getVariable("x"))}), "'total'");
  CHECK_ERROR(ShapeError, sd.predict(data, {sd.transpose("turned", sd.getVariable("x"))}),
              "'turned'");
}

TEST_CASE("Some of the weights can be saved, and arrays in memory be set") {
  const SameDiff sd = smallClassifier();
  const TemporaryFolder folder;
  sd.saveWeights(folder.path() / "head.npz", {"w2"});
  const NamedArrays saved = loadArrays(folder.path() / "head.npz");
  CHECK(saved == NamedArrays{{"w2", sd.getArrForVarName("w2")}});
  const NDArray turned = normalArray({2, 600}, 1);
  CHECK_ERROR(ShapeError, sd.setWeights({{"w2", turned}}, {.partial = true}), "setWeights", "'w2'");
  CHECK_ERROR(ValueError, sd.setWeights({{"w2", turned.transpose()}}), "'w1'");
  sd.setWeights({{"w2", turned.transpose()}}, {.partial = true});
  CHECK(sd.getArrForVarName("w2") == turned.transpose().castTo(DataType::FLOAT));
  CHECK_ERROR(ValueError, sd.saveWeights(folder.path() / "x.npz", {"logits"}), "'logits'");
  CHECK_ERROR(ValueError, sd.saveWeights(folder.path() / "x.npz", Vars()), "empty");
}

const std::filesystem::path kStoredGroups = kStoredFiles / "groups-v2-1.tlg";

TEST_CASE("A stored trainer with groups and a scaled rate goes on from amid its accumulation") {
  const SameDiff sd = SameDiff::load(kStoredGroups);
  CHECK(sd.trainer("t").step(slopeOf(3)).updated);
  CHECK_CLOSE(threeValues(sd), NDArray::vectorOf({0.875, 1 - 0.125 * (2 + 0.5), 0.75}), 1e-12);
}

TEST_CASE("Store a trainer with groups if there is none", "[.][store]") {
  if (std::filesystem::exists(kStoredGroups)) return;
  TrainingConfig config = kGrouped;
  config.accumulate = 2;
  const Trainer trainer = threeSlopes().trainer("t", config);
  trainer.scaleLearningRates(0.5);
  trainer.step(slopeOf(1));
  trainer.save(kStoredGroups);
  CHECK(std::filesystem::exists(kStoredGroups));
}

}  // namespace tapeless
