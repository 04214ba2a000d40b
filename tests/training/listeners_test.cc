#include <algorithm>
#include <iterator>

#include "serialization/raw_bytes.h"
#include "tests/support/temporary_folder.h"
#include "tests/training/small_classifier.h"

namespace tapeless {
namespace {

FitOptions quietlyWith(std::shared_ptr<Listener> listener) {
  return {.listeners = {std::move(listener)}, .showProgress = false};
}

struct CallLog : Listener {
  Names requiredVariables() const override { return {"loss"}; }
  void fitStart(const FitProgress& /*progress*/) override { calls += "<"; }
  void epochStart(const FitProgress& /*progress*/) override { calls += "["; }
  void iterationStart(const FitProgress& /*progress*/, const Feeds& /*batch*/) override {
    calls += "(";
  }
  void iterationDone(const FitProgress& /*progress*/, const StepResult& step) override {
    calls += step.values.at("loss").item() == step.loss ? ")" : "?";
  }
  Response epochEnd(const FitProgress& /*progress*/) override {
    calls += "]";
    return Response::Continue;
  }
  Response validationDone(const FitProgress& /*progress*/, const Metrics& /*metrics*/) override {
    calls += "v";
    return Response::Stop;
  }
  void fitEnd(const FitProgress& /*progress*/) override { calls += ">"; }
  void fitFailed(const FitProgress& /*progress*/) override { calls += "!"; }

  std::string calls;
};

}  // namespace

TEST_CASE("a graph's listeners are called in order, with the values that they ask for") {
  const SameDiff sd = smallClassifier();
  const auto log = std::make_shared<CallLog>();
  sd.addListeners({log});
  ArrayDataSet data = signOfFirstFeature();
  CHECK(sd.fit(data, 5, {.validation = &data, .showProgress = false}).stoppedEarly);
  CHECK_THROWS(sd.fit(ArrayDataSet({{"x", NDArray::zeros({1, 40})}}), 1, kQuiet));
  sd.setListeners({});
  sd.fit(data, 1, kQuiet);
  CHECK(log->calls == "<[()()()()]v><[(!");
  CHECK_ERROR(ValueError, sd.addListeners({nullptr}), "null");
}

TEST_CASE("training resumes bit for bit from a checkpoint after any step") {
  const TemporaryFolder folder;
  const SameDiff sd = smallClassifier();
  const SDVariable noise = sd.random().normal(0, 1, DataType::FLOAT, {2});
  sd.addLossVariable(sd.mean(square(sd.getVariable("logits") + noise)));
  sd.setTrainingConfig({.updater = Nadam(CosineSchedule(ScheduleType::ITERATION, 0.01, 8))});
  const CheckpointOptions always{.everyEpochs = 0, .everySteps = 1, .keepLast = 0};
  const History whole =
      sd.fit(signOfFirstFeature(), 2,
             quietlyWith(std::make_shared<CheckpointListener>(folder.path(), always)));
  for (int step = 1; step <= 8; ++step) {
    const SameDiff resumed =
        SameDiff::load(folder.path() / message("checkpoint-00000", step, ".tlg"));
    const History rest =
        resumed.fit(signOfFirstFeature(), 2 - resumed.trainer("default").epochCount(), kQuiet);
    CHECK(rest.stepLosses == std::vector(whole.stepLosses.begin() + step, whole.stepLosses.end()));
    CHECK(rest.epochLosses.back() == whole.epochLosses.back());
    CHECK(resumed.getArrForVarName("w1") == sd.getArrForVarName("w1"));
  }
}

TEST_CASE("only the last checkpoints are kept, and other files are left alone") {
  const TemporaryFolder folder;
  CHECK_FALSE(CheckpointListener::lastCheckpoint(folder.path() / "missing"));
  const auto mine = folder.write("checkpoint-1.tlg", "");
  const auto listener =
      std::make_shared<CheckpointListener>(folder.path(), CheckpointOptions{.keepLast = 2});
  const SameDiff sd = smallClassifier();
  sd.fit(signOfFirstFeature(), 3, quietlyWith(listener));
  sd.fit(signOfFirstFeature(), 2, quietlyWith(listener));
  CHECK(CheckpointListener::lastCheckpoint(folder.path()) ==
        folder.path() / "checkpoint-000005.tlg");
  CHECK(std::distance(std::filesystem::directory_iterator(folder.path()), {}) == 3);
  CHECK_ERROR(
      FileError,
      sd.fit(signOfFirstFeature(), 1, quietlyWith(std::make_shared<CheckpointListener>(mine))),
      "checkpoint-1.tlg");
  CHECK(sd.trainer("default").stepCount() == 20);
}

TEST_CASE("early stopping waits for its patience, and brings the best weights back") {
  const SameDiff sd;
  const SDVariable w = sd.var("w", NDArray::scalarOf(0.0));
  sd.sum(abs(w - sd.placeHolder("target", DataType::DOUBLE, {-1}))).markAsLoss();
  sd.setTrainingConfig({.updater = Sgd(1)});  // w is 1, 2, 3 and so on after each epoch.
  ArrayDataSet far({{"target", NDArray::vectorOf({100.0})}});
  ArrayDataSet near({{"target", NDArray::vectorOf({3.25})}});
  const auto stopper = std::make_shared<EarlyStoppingListener>(EarlyStoppingOptions{.patience = 2});
  const History history =
      sd.fit(far, 50, {.validation = &near, .listeners = {stopper}, .showProgress = false});
  CHECK(history.validation() == std::vector{2.25, 1.25, 0.25, 0.75, 1.75});
  CHECK(stopper->bestEpoch() == 2);
  CHECK(w.getArr().item() == 3);

  const auto demanding =
      std::make_shared<EarlyStoppingListener>(EarlyStoppingOptions{.minDelta = 5});
  CHECK(sd.fit(far, 50, quietlyWith(demanding)).epochLosses.size() == 4);
  const auto byAccuracy = std::make_shared<EarlyStoppingListener>(EarlyStoppingOptions{"accuracy"});
  CHECK_ERROR(ValueError, sd.fit(far, 1, quietlyWith(byAccuracy)), "'accuracy'", "validation");
}

TEST_CASE("an event file is a run of records that hold the tags and the values") {
  const TemporaryFolder folder;
  ArrayDataSet data = signOfFirstFeature();
  const auto listener =
      std::make_shared<TensorBoardListener>(folder.path() / "run", TensorBoardOptions{2, {"w2"}});
  const History history = smallClassifier().fit(
      data, 1, {.validation = &data, .listeners = {listener}, .showProgress = false});
  const std::string bytes =
      readWholeFile(*std::filesystem::directory_iterator(folder.path() / "run"));
  // The first record's length and its checksum, as TensorBoard's own writer makes them.
  CHECK(bytes.starts_with(std::string("\x1a\0\0\0\0\0\0\0\x12\x9b\xd8\x2d", 12)));
  const auto holds = [&](const std::string& tag, double value) {
    const auto single = static_cast<float>(value);
    return bytes.find(tag + '\x15' + std::string(reinterpret_cast<const char*>(&single), 4)) !=
           std::string::npos;
  };
  CHECK(holds("train/loss", history.stepLosses[1]));
  CHECK_FALSE(holds("train/loss", history.stepLosses[2]));
  CHECK(holds("train/learning_rate", 1e-2));
  CHECK(holds("validation/loss", history.validation()[0]));
  CHECK(bytes.find("variables/w2") != std::string::npos);
}

TEST_CASE("a profile counts each kernel of the steps that it was asked for") {
  const TemporaryFolder folder;
  const auto listener =
      std::make_shared<ProfilingListener>(folder.path() / "trace.json", ProfilingOptions{1, 2});
  smallClassifier().fit(signOfFirstFeature(), 2, quietlyWith(listener));
  CHECK(listener->profile().runs() == 2);
  const std::string table = listener->profile().table(100);
  CAPTURE(table);
  CHECK(table.find("adam 'w1'") != std::string::npos);
  CHECK(readWholeFile(folder.path() / "trace.json").find(R"("from":"mmul 'logits'")") !=
        std::string::npos);
}

TEST_CASE("a plain run can be profiled, and names stay text in its trace") {
  const TemporaryFolder folder;
  const SameDiff sd = eachWayToRun();
  const SDVariable x = sd.placeHolder("x", DataType::FLOAT, {-1, 8});
  const SDVariable y = sd.mmul("say \"hi\"", x, x);
  const Profile profile = sd.profile({{x, NDArray::ones({8, 8})}}, {y}, 3);
  REQUIRE(profile.rows().size() == 1);
  CHECK(profile.rows()[0].calls == 3);
  CHECK(profile.table().find("100.0%") != std::string::npos);
  profile.writeChromeTrace(folder.path() / "trace.json");
  CHECK(readWholeFile(folder.path() / "trace.json").find(R"(mmul 'say \"hi\"')") !=
        std::string::npos);
}

}  // namespace tapeless
