#include <cmath>
#include <set>
#include <thread>

#include "tests/support/temporary_folder.h"
#include "tests/training/small_classifier.h"
#include "tests/training/thread_ranks.h"

namespace tapeless {
namespace {

/// The rows from `first` on of one fixed data set.
Feeds rowsFrom(int64_t first, int64_t count) {
  const NDArray x =
      normalArray({128, 40}, 1, DataType::FLOAT).slice({indices::range(first, first + count)});
  return {{"x", x}, {"y", x.slice({indices::all(), indices::at(0)}).gt(0).castTo(DataType::INT64)}};
}

/// With this epsilon, Adam is smooth where a gradient is near 0.
Trainer accumulating(const SameDiff& sd, int64_t steps) {
  sd.setThreads(1);
  return sd.trainer("default", {.updater = Adam(0.1, 0.9, 0.999, 1e-2),
                                .weightDecay = 0.01,
                                .clipNorm = 0.5,
                                .accumulate = steps});
}

/// After two updates on 64 rows each.
NDArray weightsOfLargeBatches() {
  const SameDiff sd = smallClassifier();
  const Trainer trainer = accumulating(sd, 1);
  for (const int64_t first : {0, 64}) trainer.step(rowsFrom(first, 64));
  return sd.getArrForVarName("w1");
}

template <class Body>
std::vector<NDArray> onTwoRanks(Meeting& meeting, const Body& body) {
  std::vector<NDArray> results(2);
  std::vector<std::jthread> threads(2);
  for (int rank = 0; rank < 2; ++rank) {
    threads[rank] = std::jthread(
        [&, rank] { results[rank] = body(std::make_shared<ThreadRank>(meeting, rank)); });
  }
  threads.clear();
  return results;
}

}  // namespace

TEST_CASE("Four accumulated batches equal one of four times the size, also across a save") {
  SameDiff sd = smallClassifier();
  accumulating(sd, 4);
  const int64_t saveAfter = GENERATE(-1, 1, 3, 6);
  const NDArray start = sd.getArrForVarName("w1");
  for (int64_t step = 0; step < 8; ++step) {
    const Feeds batch = rowsFrom(16 * step, 16);
    const double loss = sd.outputSingle(batch, "loss").item();
    const StepResult result = sd.trainer("default").step(batch, {"logits"});
    CHECK(result.applied);
    CHECK(result.updated == (step % 4 == 3));
    CHECK(std::abs(result.loss - loss) < 1e-5);
    CHECK(result.values.at("logits").shape() == Shape{16, 2});
    CHECK((sd.getArrForVarName("w1") == start) == (step < 3));
    if (step == saveAfter) sd = reloaded(sd);
  }
  CHECK(sd.trainer("default").stepCount() == 2);
  CHECK_CLOSE(sd.getArrForVarName("w1"), weightsOfLargeBatches(), 1e-5);
}

TEST_CASE("Two ranks that accumulate equal one large batch, and exchange once for each update") {
  const bool splits = GENERATE(true, false);
  Meeting meeting(2);
  std::vector<int> sumsAfterStep;
  const std::vector<NDArray> weights =
      onTwoRanks(meeting, [&](const std::shared_ptr<ThreadRank>& group) {
        const SameDiff sd = smallClassifier();
        sd.distribute(group, {splits});
        const Trainer trainer = accumulating(sd, 4);
        for (int64_t first = 0; first < 128; first += 16) {
          trainer.step(splits               ? rowsFrom(first, 16)
                       : group->rank() == 0 ? rowsFrom(first, 5)
                                            : rowsFrom(first + 5, 11));
          if (group->rank() == 0) sumsAfterStep.push_back(meeting.sums);
        }
        return sd.getArrForVarName("w1");
      });
  CHECK(weights[0] == weights[1]);
  CHECK_CLOSE(weights[0], weightsOfLargeBatches(), 1e-5);
  CHECK(sumsAfterStep[6] == sumsAfterStep[3]);
  CHECK(sumsAfterStep[7] == sumsAfterStep[6] + 2);  // One bucket for each dtype.
}

TEST_CASE("A checkpoint of ranks at an epoch's end holds what all of them have accumulated") {
  const TemporaryFolder folder;
  const auto trained = [&](int64_t epochs, bool resumes) {
    Meeting meeting(2);
    const auto last = CheckpointListener::lastCheckpoint(folder.path());
    return onTwoRanks(meeting, [&](const std::shared_ptr<ThreadRank>& group) {
      const SameDiff sd = resumes ? SameDiff::load(last.value()) : smallClassifier();
      sd.distribute(group);
      accumulating(sd, 3);
      sd.fit(signOfFirstFeature(), epochs,
             {.listeners = {std::make_shared<CheckpointListener>(folder.path())},
              .showProgress = false});
      return sd.getArrForVarName("w1");
    });
  };
  const std::vector<NDArray> unbroken = trained(3, false);
  trained(1, false);
  CHECK(trained(2, true) == unbroken);
}

TEST_CASE("A batch that is not finite is left out of what is accumulated") {
  const SameDiff sd;
  const SDVariable w = sd.var("w", NDArray::scalarOf(0.0));
  (w * sd.placeHolder("slope", DataType::DOUBLE, {})).markAsLoss();
  const bool skips = GENERATE(false, true);
  const Trainer trainer =
      sd.trainer("t", {.updater = Sgd(1), .skipNonFinite = skips, .accumulate = 3});
  for (const double slope : {1.0, 2.0, 6.0}) {
    const Feeds bad = {{"slope", NDArray::scalarOf<double>(NAN)}};
    if (skips) {
      CHECK_FALSE(trainer.step(bad).applied);
    } else {
      CHECK_ERROR(NonFiniteError, trainer.step(bad), "the feed for 'slope'");
    }
    trainer.step({{"slope", NDArray::scalarOf(slope)}});
  }
  CHECK(w.getArr().item() == -3);
  CHECK_ERROR(ValueError, sd.trainer("t", {.accumulate = 0}), "accumulate");
}

TEST_CASE("Each accumulated step draws numbers of its own") {
  const SameDiff sd;
  const SDVariable noise = sd.random().normal(0, 1, DataType::FLOAT, {});
  const Trainer trainer =
      sd.trainer("t", {.losses = {noise * sd.var(NDArray::ones({}))}, .accumulate = 3});
  std::set<double> drawn;
  for (int step = 0; step < 7; ++step) {
    drawn.insert(trainer.step({}, {noise}).values.at(noise).item());
  }
  CHECK(drawn.size() == 7);
}

}  // namespace tapeless
