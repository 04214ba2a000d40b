// Every rank runs each test. What it is compared with is a graph that is not distributed.

#include <cmath>
#include <csignal>
#include <cstdlib>
#include <filesystem>

#include <sys/wait.h>
#include <tapeless/mpi/mpi_group.h>
#include <unistd.h>

#include "tests/support/checks.h"
#include "tests/support/temporary_folder.h"

namespace tapeless {
namespace {

const FitOptions kQuiet{.showProgress = false};

int ownRank() { return mpiGroup()->rank(); }
int rankCount() { return mpiGroup()->size(); }

SameDiff classifier(uint64_t seed = 0) {
  SameDiff sd(Seed{seed});
  const SDVariable x = sd.placeHolder("x", DataType::FLOAT, {-1, 6});
  const SDVariable hidden =
      tanh(sd.mmul(x, sd.var("w1", WeightInit::Xavier, DataType::FLOAT, {6, 9})));
  const SDVariable logits =
      sd.mmul("logits", hidden, sd.var("w2", WeightInit::Xavier, DataType::FLOAT, {9, 2}));
  const SDVariable labels = sd.placeHolder("y", DataType::INT64, {-1});
  sd.mean("loss", sd.loss().sparseSoftmaxCrossEntropy(logits, labels)).markAsLoss();
  sd.setTrainingConfig({.updater = Adam(CosineSchedule(ScheduleType::ITERATION, 0.05, 30)),
                        .weightDecay = 0.1,
                        .clipNorm = 0.5});
  return sd;
}

/// Each rank starts from other weights.
SameDiff distributedClassifier(const DistributeOptions& options = {}) {
  SameDiff sd = classifier(ownRank());
  sd.distribute(mpiGroup(), options);
  return sd;
}

Feeds examples(int64_t start, int64_t end) {
  const NDArray x = normalArray({end, 6}, 1, DataType::FLOAT).slice({indices::range(start, end)});
  return {{"x", x}, {"y", x.slice({indices::all(), indices::at(0)}).gt(0).castTo(DataType::INT64)}};
}

/// Five batches. The ranks do not divide them, and the last leaves all ranks but one empty.
ArrayDataSet unevenData() { return ArrayDataSet(examples(0, 29), {.batch = 7}); }

void checkSameWeights(const SameDiff& sd, const SameDiff& alone) {
  for (const SDVariable& w : alone.trainableVariables()) {
    CHECK_CLOSE(sd.getArrForVarName(w.name()), w.getArr(), 1e-5);
  }
}

bool isSameOnAllRanks(const NDArray& array) {
  const NDArray first = array.dup();
  mpiGroup()->broadcast(first, 0);
  const NDArray differing = NDArray::scalarOf(first == array ? 0.0 : 1.0);
  mpiGroup()->sum(differing);
  return differing.item() == 0;
}

std::filesystem::path checkpointFolder() {
  const char* folder =
      std::getenv("CHECKPOINTS");  // NOLINT(concurrency-mt-unsafe): it is only read.
  REQUIRE(folder != nullptr);
  return folder;
}

}  // namespace

TEST_CASE("20 steps follow one process, and so does the validation", "[together]") {
  const SameDiff alone = classifier();
  const SameDiff sd = distributedClassifier();
  sd.setOptimize(GENERATE(true, false));
  ArrayDataSet heldOut(examples(30, 53), {.batch = 5});
  Evaluation evaluation;
  const FitOptions options{
      .validation = &heldOut, .evaluations = {{"y", "logits", evaluation}}, .showProgress = false};
  const History expected = alone.fit(unevenData(), 4, options);
  const History history = sd.fit(unevenData(), 4, options);
  REQUIRE(history.stepLosses.size() == 20);
  CHECK_CLOSE(NDArray::vectorOf(history.stepLosses), NDArray::vectorOf(expected.stepLosses), 1e-5);
  CHECK_CLOSE(NDArray::vectorOf(history.validation()), NDArray::vectorOf(expected.validation()),
              1e-5);
  CHECK(history.validation("accuracy") == expected.validation("accuracy"));
  CHECK(evaluation.count() == 23);
  checkSameWeights(sd, alone);
  CHECK(isSameOnAllRanks(sd.getArrForVarName("w1")));
  CHECK(isSameOnAllRanks(NDArray::vectorOf(history.validation())));
}

TEST_CASE("ranks may bring batches of their own, and unequally many", "[together]") {
  const SameDiff sd = distributedClassifier({.splitBatches = false});
  const int64_t last = rankCount() - 1;
  // Each has one batch of 4, and the last rank then one of 3.
  ArrayDataSet own(examples(4 * ownRank(), 4 * ownRank() + (ownRank() == last ? 7 : 4)),
                   {.batch = 4, .shuffle = false});
  sd.fit(own, 2, kQuiet);
  const SameDiff alone = classifier();
  ArrayDataSet whole(examples(0, 4 * last + 7), {.batch = 4 * rankCount(), .shuffle = false});
  alone.fit(whole, 2, kQuiet);
  checkSameWeights(sd, alone);
  CHECK(std::abs(sd.evaluate(own).at("loss") - alone.evaluate(whole).at("loss")) < 1e-5);
}

TEST_CASE("ranks draw different masks, and agree on running statistics", "[together]") {
  const SameDiff sd;
  const SDVariable x = sd.placeHolder("x", DataType::DOUBLE, {-1, 64});
  const SDVariable ones = sd.var(NDArray::ones({64}, DataType::DOUBLE));
  const SDVariable kept = sd.nn().dropout(sd.onesLike(x), DropRate(0.5));
  sd.mean(kept * sd.nn().batchNormLayer("bn", x, ones, ones, -1, 0.75)).markAsLoss();
  sd.distribute(mpiGroup());
  const NDArray batch = normalArray({11, 64}, 2);
  const StepResult step = sd.trainer("t", {}).step({{x, batch}}, {kept});
  CHECK_FALSE(isSameOnAllRanks(step.values.at(kept).get({0})));
  CHECK_CLOSE(sd.getArrForVarName("bn/running_mean"), sd.mean(x, 0).eval({{x, batch}}) * 0.25,
              1e-12);
  CHECK(isSameOnAllRanks(sd.getArrForVarName("bn/running_variance")));
}

TEST_CASE("ranks agree on a step that is not finite on one of them", "[together]") {
  const SameDiff sd = distributedClassifier();
  const NDArray before = sd.getArrForVarName("w1");
  const Feeds batch = examples(0, 6);
  batch.at("x").setScalar(NAN, {5, 0});
  CHECK_ERROR(NonFiniteError, sd.trainer("default").step(batch),
              message("on rank ", rankCount() - 1, ", the feed for 'x'"));
  CHECK_FALSE(sd.trainer("lenient", {.skipNonFinite = true}).step(batch).applied);
  CHECK(sd.getArrForVarName("w1") == before);
}

TEST_CASE("all ranks stop if one asks, and only the first writes", "[together]") {
  struct Impatient : Listener {
    Response epochEnd(const FitProgress& /*progress*/) override {
      return ownRank() == 1 ? Response::Stop : Response::Continue;
    }
  };
  const TemporaryFolder folder;
  const SameDiff sd = distributedClassifier();
  sd.setListeners(
      {std::make_shared<Impatient>(), std::make_shared<CheckpointListener>(folder.path())});
  CHECK(sd.fit(unevenData(), 5, kQuiet).epochLosses.size() == 1);
  CHECK(std::filesystem::is_empty(folder.path()) == (ownRank() > 0));
}

TEST_CASE("a communicator of the user's trains apart from the other ranks", "[together]") {
  const int team = ownRank() / 2;
  MPI_Comm communicator = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, team, 0, &communicator);
  const SameDiff sd = classifier(ownRank());
  sd.distribute(mpiGroup(communicator));
  MPI_Comm_free(&communicator);
  const SameDiff alone = classifier(uint64_t{2} * team);
  for (const SameDiff* graph : {&sd, &alone}) graph->fit(unevenData(), 1 + team, kQuiet);
  checkSameWeights(sd, alone);
}

TEST_CASE("ranks with different variables are refused", "[together]") {
  const SameDiff sd;
  sd.var("w", NDArray::zeros({1 + ownRank()}));
  CHECK_ERROR(ValueError, sd.distribute(mpiGroup()), "different variables");
}

TEST_CASE("a rank's child may exit", "[together]") {
  const SameDiff sd = distributedClassifier();
  if (ownRank() == 1) {
    const pid_t child = fork();
    if (child == 0) std::exit(0);  // NOLINT(concurrency-mt-unsafe): the child has one thread.
    int status = -1;
    waitpid(child, &status, 0);
    CHECK(status == 0);
  }
  CHECK(sd.fit(unevenData(), 1, kQuiet).stepLosses.size() == 5);
}

// These end the job, and CMakeLists.txt checks how.

TEST_CASE("a bad label in the last rank's rows", "[.][error]") {
  const Feeds batch = examples(0, 6);
  batch.at("y").setScalar(77, {5});
  distributedClassifier().trainer("default").step(batch);
}

TEST_CASE("a rank that does not train", "[.][exit]") {
  const SameDiff sd = distributedClassifier();
  if (ownRank() == 0) sd.fit(unevenData(), 1, kQuiet);
}

TEST_CASE("a rank is killed in the second epoch", "[.][killed]") {
  struct Fatal : Listener {
    void iterationDone(const FitProgress& progress, const StepResult& /*step*/) override {
      if (ownRank() == 1 && progress.trainer.stepCount() == 8) CHECK(std::raise(SIGKILL) == 0);
    }
  };
  if (ownRank() == 0) std::filesystem::remove_all(checkpointFolder());
  const SameDiff sd = distributedClassifier();
  sd.setListeners(
      {std::make_shared<Fatal>(), std::make_shared<CheckpointListener>(
                                      checkpointFolder(), CheckpointOptions{.everySteps = 7})});
  sd.fit(unevenData(), 4, kQuiet);
}

TEST_CASE("its last checkpoint goes on as if nothing had happened", "[.][resumed]") {
  const SameDiff sd =
      SameDiff::load(CheckpointListener::lastCheckpoint(checkpointFolder()).value());
  sd.distribute(mpiGroup());
  CHECK(sd.fit(unevenData(), 3, kQuiet).stepLosses.size() == 13);
  const SameDiff alone = classifier();
  alone.fit(unevenData(), 4, kQuiet);
  checkSameWeights(sd, alone);
}

}  // namespace tapeless
