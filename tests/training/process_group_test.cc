// Data-parallel training on a group of threads, which needs no MPI. See also tests/mpi.

#include <thread>

#include "tests/training/small_classifier.h"
#include "tests/training/thread_ranks.h"

namespace tapeless {
namespace {

History trainedWithValidation(const SameDiff& sd) {
  sd.setThreads(1);
  sd.setTrainingConfig({.updater = Nesterovs(0.01), .clipNorm = 1});
  ArrayDataSet heldOut = signOfFirstFeature(2);
  return sd.fit(signOfFirstFeature(), 5, {.validation = &heldOut, .showProgress = false});
}

}  // namespace

TEST_CASE("the ranks of a user's own group follow one process") {
  const int ranks = GENERATE(3, 5);  // The last batch has 4 rows.
  Meeting meeting(ranks);
  std::vector<History> histories(ranks);
  std::vector<NDArray> weights(ranks);
  std::vector<std::jthread> threads(ranks);
  for (int rank = 0; rank < ranks; ++rank) {
    threads[rank] = std::jthread([&, rank] {
      const SameDiff sd = smallClassifier();
      sd.setArrayForVariable("w2", sd.getArrForVarName("w2") + rank);
      sd.distribute(std::make_shared<ThreadRank>(meeting, rank));
      histories[rank] = trainedWithValidation(sd);
      weights[rank] = sd.getArrForVarName("w2");
    });
  }
  threads.clear();

  const SameDiff alone = smallClassifier();
  const History expected = trainedWithValidation(alone);
  CHECK_CLOSE(NDArray::vectorOf(histories.back().stepLosses),
              NDArray::vectorOf(expected.stepLosses), 1e-5);
  CHECK_CLOSE(NDArray::vectorOf(histories.back().validation()),
              NDArray::vectorOf(expected.validation()), 1e-5);
  CHECK_CLOSE(weights.back(), alone.getArrForVarName("w2"), 1e-5);
  CHECK(weights.back() == weights.front());
}

TEST_CASE("ranks with unequal numbers of threads keep equal bits") {
  Meeting meeting(2);
  std::vector<NDArray> weights(2);
  std::vector<std::jthread> threads(2);
  const double scale = GENERATE(1.0, 1e200);
  for (int rank = 0; rank < 2; ++rank) {
    threads[rank] = std::jthread([&, rank] {
      const SameDiff sd;
      const SDVariable w = sd.var("w", normalArray({300000}, 1));
      (sd.sum(sin(w)) * sd.mean(sd.placeHolder("x", DataType::DOUBLE, {-1}))).markAsLoss();
      sd.setThreads(1 + rank);
      sd.distribute(std::make_shared<ThreadRank>(meeting, rank));
      const Trainer trainer = sd.trainer("t", {.updater = Sgd(100), .clipNorm = 1});
      for (int i = 0; i < 4; ++i) trainer.step({{"x", NDArray::full({2}, scale)}});
      weights[rank] = w.getArr();
    });
  }
  threads.clear();
  CHECK(weights[0] == weights[1]);
  CHECK(weights[0] != normalArray({300000}, 1));
}

}  // namespace tapeless
