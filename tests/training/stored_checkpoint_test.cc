// That a checkpoint which an earlier release stored goes on as it would have.

#include <cmath>

#include "graph/weights.h"
#include "tests/support/checks.h"
#include "tests/support/stored_files.h"
#include "training/step_runner.h"

namespace tapeless {
namespace {

const std::filesystem::path kStoredCheckpoint = kStoredFiles / "checkpoint-v2-1.tlg";

/// The first batch of each epoch is skipped, and each of the others adds 2^-10 to the weight. The
/// validation is best after the first epoch.
History fitStoredRun(const SameDiff& sd, Listeners listeners) {
  ArrayDataSet data({{"slope", NDArray::vectorOf<float>({NAN, -1, -1, -1, -1, -1, -1, -1, -1})}},
                    {.batch = 1, .shuffle = false});
  ArrayDataSet heldOut({{"slope", NDArray::ones({1})}});
  listeners.push_back(std::make_shared<EarlyStoppingListener>());
  return sd.fit(data, 9, {.validation = &heldOut, .listeners = listeners, .showProgress = false});
}

}  // namespace

TEST_CASE("a stored checkpoint of version 2 has all that was saved, and goes on from there") {
  const SameDiff sd = SameDiff::load(kStoredCheckpoint);
  CHECK(sd.graph().annotations.at("author") == "Zo\u00EB");
  const Trainer trainer = sd.trainer("default");
  CHECK(trainer.runner().state().skipped == 3);
  CHECK(trainer.listenerState("user").at("note") == NDArray::vectorOf({1, 2}));
  CHECK(sd.graph().weights().masterOf(sd.getVariable("w").id()).item() == 1 + 19 * 0x1p-10);

  const History rest = fitStoredRun(sd, {});
  CHECK(rest.stepLosses.size() == 5 + 8);
  CHECK(rest.stoppedEarly);
  CHECK(sd.getArrForVarName("w").item() == 1 + 8 * 0x1p-10);

  sd.trainer("tiny").step({});  // Its second.
  CHECK_CLOSE(sd.getArrForVarName("u"), NDArray::scalarOf(-2.0F), 1e-6);
  sd.setLossVariables({"bn"});
  sd.minimize({}, {.maxIterations = 0});
  CHECK(sd.getArrForVarName("bn/running_mean").item() == 2);
}

TEST_CASE("Store a checkpoint if there is none", "[.][store]") {
  struct Storer : Listener {
    void resumePoint(const FitProgress& progress) override {
      progress.trainer.listenerState("user")["note"] = NDArray::vectorOf({1, 2});
      if (progress.trainer.stepCount() == 19) progress.trainer.save(kStoredCheckpoint);
    }
  };
  if (std::filesystem::exists(kStoredCheckpoint)) return;
  const SameDiff sd;
  sd.graph().annotations["author"] = "Zo\u00EB";
  const SDVariable w = sd.var("w", NDArray::ones({}, DataType::BFLOAT16));
  sd.sum(w.castTo(DataType::FLOAT) * sd.placeHolder("slope", DataType::FLOAT, {-1})).markAsLoss();
  sd.setTrainingConfig({.updater = Sgd(0x1p-10), .skipNonFinite = true});
  const SDVariable tiny = sd.var("u", DataType::FLOAT, {}) * 1e-25;
  sd.trainer("tiny", {.updater = Adam(1, 0.9, 0.999, 1e-35), .losses = {tiny}}).step({});
  sd.nn().batchNormLayer("bn", sd.constant(NDArray::of<float>({{1}, {3}})),
                         sd.var(NDArray::ones({1})), sd.zero(DataType::FLOAT, {1}), 1);
  fitStoredRun(sd, {std::make_shared<Storer>()});
  CHECK(std::filesystem::exists(kStoredCheckpoint));
}

}  // namespace tapeless
