#include <cmath>
#include <set>

#include "tests/support/checks.h"
#include "tests/support/plans.h"
#include "tests/training/updater_cases.h"
#include "training/training_step.h"

namespace tapeless {
namespace {

constexpr ScheduleType kEachStep = ScheduleType::ITERATION;

SameDiff waveModel(const TrainingConfig& config, bool optimize = true) {
  SameDiff sd;
  sd.setOptimize(optimize);
  const SDVariable t = sd.placeHolder("t", DataType::DOUBLE, {});
  sd.sum(sin(t * sd.var("w", NDArray::vectorOf({1.0, -0.5}))) / t).markAsLoss();
  sd.setTrainingConfig(config);
  return sd;
}

NDArray afterWaveStep(const SameDiff& sd, double t) {
  sd.trainer("default").step({{"t", NDArray::scalarOf(t)}});
  return sd.getArrForVarName("w");
}

}  // namespace

TEST_CASE("each updater follows its reference for ten steps, and resumes bit for bit") {
  const bool optimize = GENERATE(true, false);
  for (const auto& [config, visited] : kUpdaterCases) {
    CAPTURE(nameOf(config.updater));
    const SameDiff sd = waveModel(config, optimize);
    const NDArray expected = NDArray::fromFlat({10, 2}, visited);
    std::optional<SameDiff> resumed;
    for (int t = 1; t <= 10; ++t) {
      if (t == 5) resumed = sd.dup();
      const NDArray w = afterWaveStep(sd, t);
      CHECK_CLOSE(w, expected.get({t - 1}), 1e-11);
      if (resumed) CHECK(afterWaveStep(*resumed, t) == w);
    }
  }
}

TEST_CASE("every updater has a reference") {
  std::set<size_t> kinds;
  for (const auto& entry : kUpdaterCases) kinds.insert(entry.first.updater.index());
  CHECK(kinds.size() == std::variant_size_v<Updater>);
}

TEST_CASE("each updater is one pass over each weight, in place") {
  const SameDiff sd;
  const SDVariable w = sd.var("w", NDArray::ones({100, 100}));
  const SDVariable loss = sd.sum(sd.mmul(sd.placeHolder(DataType::FLOAT, {8, 100}), w));
  for (const auto& entry : kUpdaterCases) {
    TrainerState state;
    state.configure(sd.graph(), entry.first);
    const Plan plan = planOf(*buildTrainingStep(sd.graph(), state, {{loss.id()}}).query.program);
    const auto touchesState = [](const Plan::Step& step) {
      return std::ranges::any_of(std::span(step.operands).subspan(step.inputCount),
                                 [](const Plan::Address& a) { return a.space == Plan::kInput; });
    };
    CAPTURE(nameOf(entry.first.updater));
    CHECK(std::ranges::count_if(plan.steps, touchesState) == 1);
    CHECK(plan.arenaBytes < 2 * w.getArr().byteSize() + 32768);
  }
}

TEST_CASE("each schedule has its documented values, and keeps them as text") {
  const auto [schedule, values] = GENERATE(table<Schedule, std::vector<double>>({
      {FixedSchedule(0.3), {0.3, 0.3}},
      {ExponentialSchedule(kEachStep, 8, 0.5), {8, 4, 2, 1}},
      {InverseSchedule(kEachStep, 36, 1, 2), {36, 9, 4, 2.25}},
      {PolySchedule(kEachStep, 16, 2, 4), {16, 9, 4, 1, 0, 0}},
      {SigmoidSchedule(kEachStep, 4, -std::log(3), 1), {3, 2, 1, 0.4}},
      {StepSchedule(kEachStep, 1, 0.1, 2), {1, 1, 0.1, 0.1, 0.01}},
      {MapSchedule(kEachStep, {{0, 5}, {2, 7}, {3, 1}}), {5, 5, 7, 1, 1}},
      {RampSchedule(ExponentialSchedule(kEachStep, 3, 2), 3), {1, 4, 12, 24}},
      {CycleSchedule(kEachStep, 1, 3, 6, 2, 0.5), {1, 2, 3, 2, 1, 0.5, 1, 2}},
      {CosineSchedule(kEachStep, 5, 3, 1), {5, 4, 2, 1, 1}},
  }));
  CAPTURE(toString(schedule));
  const Schedule parsed = Schedule::parse(toString(schedule));
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    CHECK(std::abs(schedule.valueAt(i, 99) - values[i]) < 1e-14);
    CHECK(parsed.valueAt(i, 99) == schedule.valueAt(i, 99));
  }
}

TEST_CASE("a schedule by epochs moves with the trainer's epochs, also after loading") {
  const SameDiff sd;
  sd.var("w", NDArray::scalarOf(0.0)).markAsLoss();
  const Trainer trainer =
      sd.trainer("t", {.updater = Sgd(ExponentialSchedule(ScheduleType::EPOCH, 1, 10))});
  trainer.step({});
  trainer.step({});
  trainer.finishEpoch();
  const SameDiff loaded = reloaded(sd);
  CHECK(loaded.trainer("t").learningRate() == 10);
  loaded.trainer("t").step({});
  CHECK(loaded.getArrForVarName("w").item() == -12);
}

TEST_CASE("a bad schedule is refused, at the latest before the step that it would spoil") {
  CHECK_ERROR(ValueError, CosineSchedule(kEachStep, 1, 0), "cosine", "length 0");
  CHECK_ERROR(ValueError, MapSchedule(kEachStep, {{1, 1}}), "key 0");
  CHECK_ERROR(ValueError, CycleSchedule(kEachStep, 1, 2, 5, 5, 0.1), "anneal");
  CHECK_ERROR(ValueError, RampSchedule(1, 0), "ramp");
  for (const char* text : {"", "cosine", "cosine epoch 1", "map epoch 0", "fixed epoch x"}) {
    CHECK_THROWS_AS(Schedule::parse(text), ValueError);
  }
  const SameDiff sd = waveModel({.updater = Adam(0.1, MapSchedule(kEachStep, {{0, 0.9}, {1, 1}}))});
  const NDArray before = afterWaveStep(sd, 1);
  CHECK_ERROR(ValueError, afterWaveStep(sd, 2), "beta1", "iteration 1");
  CHECK(reloaded(sd).getArrForVarName("w") == before);
}

}  // namespace tapeless
