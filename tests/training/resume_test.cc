// A run that is cut and resumed equals an unbroken one.

#include <functional>
#include <numeric>

#include "tests/support/temporary_folder.h"
#include "tests/training/small_classifier.h"

namespace tapeless {
namespace {

/// It has dropout, running statistics, half weights, and a draw that spoils one step in five.
SameDiff eventfulModel(DataType dtype) {
  SameDiff sd(Seed{4});
  const SDVariable x = sd.placeHolder("x", DataType::FLOAT, {-1, 3});
  const SDVariable w = sd.var("w", WeightInit::Xavier, dtype, {3, 2});
  const SDVariable normalized =
      sd.nn().batchNormLayer("bn", sd.mmul(x, w.castTo(DataType::FLOAT)),
                             sd.var("gamma", NDArray::ones({2})), sd.zero(DataType::FLOAT, {2}), 1);
  const SDVariable y = sd.sum(sd.nn().dropout(normalized, DropRate(0.25)), 1);
  const SDVariable spoiler = 0 * log(sd.nn().dropout(sd.one(DataType::FLOAT, {}), DropRate(0.2)));
  (sd.mean(square(y - sd.placeHolder("y", DataType::FLOAT, {-1}))) + spoiler).markAsLoss();
  sd.setTrainingConfig({.updater = Adam(0.4), .skipNonFinite = true});
  return sd;
}

ArrayDataSet noiseToFit(uint64_t seed, int64_t batch) {
  return ArrayDataSet({{"x", normalArray({12, 3}, seed, DataType::FLOAT)},
                       {"y", normalArray({12}, seed + 1, DataType::FLOAT)}},
                      {.batch = batch});
}

/// A listener of a user's, with state of its own.
struct LossTotal : Listener {
  void iterationDone(const FitProgress& progress, const StepResult& step) override {
    auto& state = progress.trainer.listenerState("total");
    const double before = state.contains("sum") ? state["sum"].item() : 0;
    state["sum"] = NDArray::scalarOf(before + (step.applied ? step.loss : 1000));
  }
  void fitEnd(const FitProgress& progress) override {
    total = progress.trainer.listenerState("total").at("sum").item();
  }

  double total = 0;
};

/// Throws from the call of that number, from 1.
struct Cutter : Listener {
  Response count() {
    if (++calls == cut) throw CancelledError("cut");
    return Response::Continue;
  }
  void epochStart(const FitProgress& /*progress*/) override { count(); }
  void iterationDone(const FitProgress& /*progress*/, const StepResult& /*step*/) override {
    count();
  }
  Response epochEnd(const FitProgress& /*progress*/) override { return count(); }
  Response validationDone(const FitProgress& /*progress*/, const Metrics& /*metrics*/) override {
    return count();
  }

  uint64_t cut = 0;
  uint64_t calls = 0;
};

/// All that the seed chooses about a run.
struct Scenario {
  /// Goes on to epoch 8, and gives what the listeners have found.
  std::vector<double> run(const SameDiff& sd, const std::filesystem::path& folder,
                          const std::shared_ptr<Cutter>& cutter) const {
    const auto stopper =
        std::make_shared<EarlyStoppingListener>(EarlyStoppingOptions{.patience = 2});
    const auto total = std::make_shared<LossTotal>();
    const CheckpointOptions when{.everySteps = static_cast<int64_t>(random.bits(1) % 3),
                                 .keepLast = 1};
    Listeners listeners = {std::make_shared<CheckpointListener>(folder, when), stopper, total,
                           cutter};
    for (size_t i = 1; i < listeners.size(); ++i) {
      std::swap(listeners[i], listeners[random.bits(10 + i) % (i + 1)]);
    }
    ArrayDataSet heldOut = noiseToFit(7, 5);
    const Trainer trainer = sd.trainer("default");
    sd.fit(noiseToFit(1, random.bits(2) % 3 == 0 ? 12 : 4), 8 - trainer.epochCount(),
           {.validation = random.bits(3) % 2 == 0 ? &heldOut : nullptr,
            .listeners = listeners,
            .showProgress = false});
    return {stopper->bestValue(), static_cast<double>(stopper->bestEpoch().value_or(-1)),
            total->total, static_cast<double>(trainer.stepCount()),
            static_cast<double>(trainer.epochCount())};
  }

  RandomStream random;
  DataType dtype = random.bits(0) % 2 == 0 ? DataType::BFLOAT16 : DataType::HALF;
};

void checkSameVariables(const SameDiff& sd, const SameDiff& expected) {
  for (const char* name : {"w", "gamma", "bn/running_mean", "bn/running_variance"}) {
    CHECK(sd.getArrForVarName(name) == expected.getArrForVarName(name));
  }
}

/// The loss is the mean of (w - y)^2.
SameDiff meanFinder(double rate) {
  SameDiff sd;
  const SDVariable w = sd.var("w", NDArray::scalarOf(0.0));
  sd.mean("loss", square(w - sd.placeHolder("y", DataType::DOUBLE, {-1}))).markAsLoss();
  sd.setTrainingConfig({.updater = Sgd(rate)});
  return sd;
}

ArrayDataSet oneByOne(const std::vector<double>& targets) {
  return ArrayDataSet({{"y", NDArray::vectorOf(targets)}}, {.batch = 1, .shuffle = false});
}

/// A graph that stands after the third batch of its first epoch.
SameDiff cutAfterThree(DataSetIterator& data) {
  const SameDiff sd = meanFinder(0.1);
  const auto cutter = std::make_shared<Cutter>();
  cutter->cut = 4;
  CHECK_THROWS_AS(sd.fit(data, 1, {.listeners = {cutter}, .showProgress = false}), CancelledError);
  return reloaded(sd);
}

}  // namespace

TEST_CASE(
    "a run with listeners, skipped steps, dropout and half weights resumes wherever it is cut") {
  for (uint64_t seed = 0; seed < 40; ++seed) {
    CAPTURE(seed);
    const Scenario scenario{RandomStream(seed)};
    const TemporaryFolder folder;
    const SameDiff unbroken = eventfulModel(scenario.dtype);
    const auto counter = std::make_shared<Cutter>();
    const std::vector<double> expected = scenario.run(unbroken, folder.path() / "whole", counter);

    SameDiff sd = eventfulModel(scenario.dtype);
    const auto cutter = std::make_shared<Cutter>();
    cutter->cut = 1 + scenario.random.bits(4) % counter->calls;
    const std::filesystem::path cut = folder.path() / "cut";
    CHECK_THROWS_AS(scenario.run(sd, cut, cutter), CancelledError);
    // It goes on as it is, from a file that is saved now, or from its last checkpoint.
    if (seed % 4 == 1) sd = reloaded(sd);
    if (seed % 4 > 1) {
      const auto last = CheckpointListener::lastCheckpoint(cut);
      sd = last ? SameDiff::load(*last) : eventfulModel(scenario.dtype);
    }
    CHECK(scenario.run(sd, cut, cutter) == expected);
    checkSameVariables(sd, unbroken);
    checkSameVariables(SameDiff::load(cut / "best.tlg"), unbroken);

    const SameDiff again = SameDiff::load(CheckpointListener::lastCheckpoint(cut).value());
    CHECK(scenario.run(again, cut, cutter) == expected);
    checkSameVariables(again, unbroken);
  }
}

TEST_CASE("early stopping starts afresh on a checkpoint that is given other data") {
  const TemporaryFolder folder;
  const auto fitTo = [&](const SameDiff& sd, double heldOutTarget) {
    ArrayDataSet heldOut = oneByOne({heldOutTarget});
    sd.fit(oneByOne({64}), 10,
           {.validation = &heldOut,
            .listeners = {std::make_shared<CheckpointListener>(folder.path()),
                          std::make_shared<EarlyStoppingListener>()},
            .showProgress = false});
    return sd.getArrForVarName("w").item();
  };
  CHECK(fitTo(meanFinder(0.25), 32) == 32);  // w goes 32, 48, 56, 60, 62, 63.
  CHECK(fitTo(SameDiff::load(*CheckpointListener::lastCheckpoint(folder.path())), 63) == 63);
}

TEST_CASE("early stopping on the training loss restores weights that have that loss") {
  const SameDiff sd = meanFinder(0);
  // The last step of the second epoch overshoots.
  const std::vector<double> targets = GENERATE(std::vector{1.0}, std::vector{1.0, 2.0, 3.0});
  sd.setTrainingConfig(
      {.updater = Sgd(
           MapSchedule(ScheduleType::ITERATION, {{0, 0.375}, {2 * std::ssize(targets) - 1, 10}}))});
  const auto stopper = std::make_shared<EarlyStoppingListener>();
  CHECK(
      sd.fit(oneByOne(targets), 10, {.listeners = {stopper}, .showProgress = false}).stoppedEarly);
  CHECK(sd.getArrForVarName("w").item() == (targets.size() == 1 ? 0.75 : 2.671875));
  CHECK(stopper->bestValue() == sd.evaluate(oneByOne(targets)).at("loss"));
}

TEST_CASE("fit passes over only the batches that it has trained on") {
  ArrayDataSet first = oneByOne({1, 2, 3, 4, 5});
  const auto [targets, steps] = GENERATE(table<std::vector<double>, size_t>({
      {{1, 2, 3, 4, 5}, 2},
      {{1, 2, 3, 9, 9, 9}, 3},
      {{9, 2, 3, 4, 5}, 5},
      {{1, 9, 3, 4, 5}, 5},
      {{1, 2}, 2},
  }));
  const History history = cutAfterThree(first).fit(oneByOne(targets), 1, kQuiet);
  CHECK(history.stepLosses.size() == steps);
  if (steps == targets.size()) {
    CHECK(history.epochLosses.at(0) ==
          std::accumulate(history.stepLosses.begin(), history.stepLosses.end(), 0.0) /
              static_cast<double>(steps));
  }
}

TEST_CASE("an iterator that skips by itself is known by its first batch and its length") {
  struct Jumping : DataSetIterator {
    Jumping(int from, int to) : start(from), end(to) {}
    void reset(int64_t /*epoch*/) override { position = start; }
    std::optional<Feeds> next() override {
      if (position >= end) return std::nullopt;
      return Feeds{{"y", NDArray::full({1}, DataType::DOUBLE, position++)}};
    }
    void skip(int64_t batches) override { position += batches; }
    std::optional<int64_t> batchCount() const override { return end - start; }

    int64_t start;
    int64_t end;
    int64_t position = 0;
  };
  Jumping first(0, 5);
  CHECK(cutAfterThree(first).fit(Jumping(0, 5), 1, kQuiet).stepLosses.size() == 2);
  CHECK(cutAfterThree(first).fit(Jumping(1, 6), 1, kQuiet).stepLosses.size() == 5);
  CHECK(cutAfterThree(first).fit(Jumping(0, 3), 1, kQuiet).stepLosses.size() == 3);
}

TEST_CASE("a listener may read the training data in the middle of an epoch") {
  struct Reader : Listener {
    explicit Reader(std::function<void()> action) : read(std::move(action)) {}
    void iterationDone(const FitProgress& /*progress*/, const StepResult& /*step*/) override {
      read();
    }
    std::function<void()> read;
  };
  const SameDiff sd = smallClassifier();
  ArrayDataSet data = signOfFirstFeature();
  const bool evaluates = GENERATE(true, false);
  sd.setListeners({std::make_shared<Reader>([&] {
    if (evaluates) {
      sd.evaluate(data);
    } else {
      data.reset(9);
    }
  })});
  CHECK(sd.fit(data, 2, kQuiet).stepLosses ==
        smallClassifier().fit(signOfFirstFeature(), 2, kQuiet).stepLosses);
}

}  // namespace tapeless
