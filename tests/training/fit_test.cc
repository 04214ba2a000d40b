#include <algorithm>
#include <cmath>
#include <numeric>
#include <sstream>

#include "tests/training/small_classifier.h"

namespace tapeless {
namespace {

std::vector<std::vector<int>> batchesOf(ArrayDataSet& data, int64_t epoch) {
  data.reset(epoch);
  std::vector<std::vector<int>> batches;
  while (const std::optional<Feeds> batch = data.next()) {
    CHECK(batch->at("twice") == batch->at("id") * 2);
    batches.push_back(batch->at("id").toVector<int>());
  }
  CHECK(data.batchCount() == std::ssize(batches));
  return batches;
}

}  // namespace

TEST_CASE("ArrayDataSet gives each row once, in an order that the seed and epoch fix") {
  const NDArray ids = NDArray::vectorOf({0, 1, 2, 3, 4, 5, 6});
  const NDArray reversedTwice = NDArray::vectorOf({12, 10, 8, 6, 4, 2, 0});
  const Feeds arrays = {{"id", ids}, {"twice", reversedTwice.slice({indices::flip()})}};
  ArrayDataSet inOrder(arrays, {.batch = 3, .shuffle = false});
  CHECK(batchesOf(inOrder, 4) == std::vector<std::vector<int>>{{0, 1, 2}, {3, 4, 5}, {6}});
  ArrayDataSet whole(arrays, {.batch = 3, .shuffle = false, .dropLast = true});
  CHECK(batchesOf(whole, 0).size() == 2);

  ArrayDataSet shuffled(arrays, {.batch = 100});
  ArrayDataSet reseeded(arrays, {.batch = 100, .seed = 1});
  const auto second = batchesOf(shuffled, 1);
  CHECK(std::ranges::is_permutation(second.at(0), ids.toVector<int>()));
  CHECK(batchesOf(shuffled, 0) != second);
  CHECK(batchesOf(reseeded, 1) != second);
  CHECK(batchesOf(shuffled, 1) == second);
}

TEST_CASE("ArrayDataSet refuses arrays that make no batches") {
  const Feeds uneven = {{"x", NDArray::zeros({5, 2})}, {"y", NDArray::zeros({4})}};
  CHECK_ERROR(ShapeError, ArrayDataSet(uneven), "'x' has 5 rows", "'y' has 4");
  const Feeds few = {{"x", NDArray::zeros({5})}};
  CHECK_ERROR(ShapeError, ArrayDataSet(few, {.batch = 8, .dropLast = true}), "no batch");
  CHECK_ERROR(ValueError, ArrayDataSet(few, {.batch = 0}), "0 rows");
}

TEST_CASE("fit learns, and reports the loss of each step and epoch") {
  const History history = smallClassifier().fit(signOfFirstFeature(), 15, kQuiet);
  REQUIRE(history.stepLosses.size() == 60);
  CHECK(history.epochLosses.at(0) ==
        std::accumulate(history.stepLosses.begin(), history.stepLosses.begin() + 4, 0.0) / 4);
  CHECK(history.epochLosses.at(14) < history.epochLosses.at(0) / 10);
}

TEST_CASE("training that is saved, loaded and resumed matches an unbroken run bit for bit") {
  const SameDiff unbroken = smallClassifier();
  const History whole = unbroken.fit(signOfFirstFeature(), 5, kQuiet);
  const SameDiff first = smallClassifier();
  first.fit(signOfFirstFeature(), 2, kQuiet);
  const SameDiff resumed = reloaded(first);
  const History rest = resumed.fit(signOfFirstFeature(), 3, kQuiet);
  CHECK(rest.stepLosses == std::vector(whole.stepLosses.begin() + 8, whole.stepLosses.end()));
  for (const char* name : {"w1", "w2"}) {
    CHECK(resumed.getArrForVarName(name) == unbroken.getArrForVarName(name));
  }
}

TEST_CASE("validation weights each batch by its examples, and fills the evaluations afresh") {
  const SameDiff sd = smallClassifier();
  ArrayDataSet heldOut = signOfFirstFeature(2);
  Evaluation evaluation;
  const History history = sd.fit(signOfFirstFeature(), 4,
                                 {.validation = &heldOut,
                                  .evaluations = {{"y", "logits", evaluation}},
                                  .validationFrequency = 2,
                                  .showProgress = false});
  REQUIRE(history.validations.size() == 2);
  CHECK(history.validations[1].epoch == 3);
  CHECK(evaluation.count() == 100);

  const NDArray x = normalArray({100, 40}, 2, DataType::FLOAT);
  const NDArray y = x.slice({indices::all(), indices::at(0)}).gt(0).castTo(DataType::INT64);
  const SDVariable isRight = sd.eq(sd.argmax(sd.getVariable("logits"), -1), sd.getVariable("y"));
  const Values whole = sd.output({{"x", x}, {"y", y}}, {"loss", isRight});
  CHECK(std::abs(history.validation().back() - whole.at("loss").item()) < 1e-5);
  CHECK(history.validation("accuracy").back() ==
        std::ranges::count(whole.at(isRight).toVector<int>(), 1) / 100.0);
  CHECK(sd.evaluate(heldOut).at("loss") == history.validation().back());
  CHECK_ERROR(ValueError, history.validation("auc"), "'auc'", "'accuracy'");
  CHECK_ERROR(ShapeError, sd.evaluate(heldOut, {{"x", "logits", evaluation}}), "'logits'", "'x'",
              "do not suit");
  CHECK_ERROR(ValueError, sd.fit(heldOut, 1, {.evaluations = {{"y", "logits", evaluation}}}),
              "no validation data");
}

TEST_CASE("fit goes on with the next batch of a user's iterator after an exception") {
  struct Counting : DataSetIterator {
    void reset(int64_t /*epoch*/) override { position = 0; }
    std::optional<Feeds> next() override {
      if (position == 2 && std::exchange(fails, false)) throw FileError("the disk is gone");
      if (position == 4) return std::nullopt;
      return Feeds{{"x", NDArray::scalarOf(std::pow(10, position++))}};
    }
    int position = 0;
    bool fails = true;
  };
  const SameDiff sd;
  const SDVariable w = sd.var("w", NDArray::scalarOf(0.0));
  (w * sd.placeHolder("x", DataType::DOUBLE, {})).markAsLoss();
  sd.setTrainingConfig({.updater = Sgd(1)});
  Counting data;
  CHECK_ERROR(FileError, sd.fit(data, 1, kQuiet), "disk");
  CHECK(w.getArr().item() == -11);
  CHECK(sd.fit(data, 1, kQuiet).epochLosses == std::vector{(0 - 10 - 1100 - 111000) / 4.0});
  CHECK(w.getArr().item() == -1111);
}

TEST_CASE("a listener can stop fit at the end of an epoch") {
  struct StopAfterTwo : Listener {
    Response epochEnd(const FitProgress& progress) override {
      return progress.trainer.epochCount() == 2 ? Response::Stop : Response::Continue;
    }
  };
  const FitOptions options{.listeners = {std::make_shared<StopAfterTwo>()}, .showProgress = false};
  CHECK(smallClassifier().fit(signOfFirstFeature(), 9, options).epochLosses.size() == 2);
}

TEST_CASE("progress is a bar on a terminal, and plain lines anywhere else") {
  const bool isTerminal = GENERATE(false, true);
  std::ostringstream out;
  const auto listener = std::make_shared<ProgressListener>(out, isTerminal);
  smallClassifier().fit(signOfFirstFeature(), 2, {.listeners = {listener}, .showProgress = false});
  const std::string text = out.str();
  CAPTURE(text);
  CHECK(std::ranges::count(text, '\n') == 2);
  CHECK(text.find(isTerminal ? "epoch 2/2 [================]  loss 0." : "\nepoch 2/2  loss 0.") !=
        std::string::npos);
  CHECK((text.find_first_of("\r\x1b") != std::string::npos) == isTerminal);
}

}  // namespace tapeless
