// That trainers which earlier releases stored go on as they would have.

#include <variant>

#include "tests/support/checks.h"
#include "tests/support/stored_files.h"
#include "training/session.h"

namespace tapeless::testing {
namespace {

template <class... Each>
std::vector<Updater> oneOfEach(const std::variant<Each...>& /*any*/) {
  return {Each()...};
}

std::vector<Updater> updatersNotStored() {
  std::vector<Updater> missing = oneOfEach(Updater());
  for (const auto& path : storedFiles("trainers")) {
    const SameDiff sd = SameDiff::load(path);
    for (const auto& [name, runner] : Session::of(sd.graph()).trainers) {
      const size_t kind = runner->state().config.updater.index();
      std::erase_if(missing, [&](const Updater& each) { return each.index() == kind; });
    }
  }
  return missing;
}

/// A trainer with a variable of its own, after three steps, in the last of which another joined.
void addTrainer(const SameDiff& sd, const std::string& name, TrainingConfig config,
                DataType dtype = DataType::DOUBLE) {
  const SDVariable w = sd.var(name + "/result", NDArray::vectorOf({0.5, -1.0, 2.0}).castTo(dtype));
  const SDVariable late = sd.var(name + "/late/result", NDArray::ones({}, dtype));
  config.losses = {square(w * late - sd.random().uniform(0, 1, dtype, {3})).sum()};
  config.variables = {w};
  config.noDecay = {late};
  sd.trainer(name, config).step({});
  sd.trainer(name).step({});
  config.variables = {w, late};
  sd.trainer(name, config).step({});
}

void stepEachTrainer(const SameDiff& sd) {
  for (const auto& [name, runner] : Session::of(sd.graph()).trainers) sd.trainer(name).step({});
}

void addSchedulesAndRegularizers(const SameDiff& sd) {
  using enum ScheduleType;
  const std::vector<Schedule> rates = {ExponentialSchedule(ITERATION, 0.1, 0.9),
                                       InverseSchedule(ITERATION, 0.1, 0.5, 2),
                                       PolySchedule(ITERATION, 0.1, 2, 10),
                                       SigmoidSchedule(EPOCH, 0.1, 0.5, 2),
                                       StepSchedule(ITERATION, 0.1, 0.5, 2),
                                       MapSchedule(ITERATION, {{0, 0.1}, {3, 0.05}}),
                                       RampSchedule(0.1, 8),
                                       CycleSchedule(ITERATION, 0.1, 20),
                                       CosineSchedule(ITERATION, 0.1, 10, 0.01)};
  for (size_t i = 0; i < rates.size(); ++i) {
    addTrainer(sd, message("schedule", i), {.updater = Sgd(rates[i], 0.5)});
  }
  addTrainer(sd, "regularized",
             {.updater = Sgd(0.1),
              .l1 = 0.01,
              .l2 = 0.02,
              .weightDecay = {0.03, false},
              .clipValue = 2,
              .clipNorm = 2.5,
              .skipNonFinite = true});
  addTrainer(sd, "float", {.updater = Adam(0.1), .weightDecay = 0.1}, DataType::FLOAT);
}

}  // namespace

TEST_CASE("Stored files hold every updater, and their trainers take the step that was expected") {
  for (const auto& path : storedFiles("trainers")) {
    const SameDiff sd = SameDiff::load(path);
    stepEachTrainer(sd);
    for (const SDVariable& w : sd.trainableVariables()) {
      CAPTURE(w.name());
      CHECK_CLOSE(w.getArr(), sd.getArrForVarName(expectedName(w.name())),
                  w.dataType() == DataType::DOUBLE ? 1e-12 : 1e-5);
    }
  }
  CHECK(updatersNotStored().empty());
}

TEST_CASE("Store the updaters that no file has yet", "[.][store]") {
  const std::vector<Updater> missing = updatersNotStored();
  if (missing.empty()) return;
  const SameDiff sd(Seed{5});
  const size_t earlier = storedFiles("trainers").size();
  for (const Updater& updater : missing) {
    addTrainer(sd, std::string(nameOf(updater)), {.updater = updater});
  }
  if (earlier == 0) addSchedulesAndRegularizers(sd);
  const SameDiff stored = sd.dup();
  stepEachTrainer(sd);
  for (const SDVariable& w : sd.trainableVariables()) {
    stored.constant(expectedName(w.name()), w.getArr());
  }
  stored.save(kStoredFiles / message("trainers-v2-", earlier + 1, ".tlg"));
  CHECK(updatersNotStored().empty());
}

}  // namespace tapeless::testing
