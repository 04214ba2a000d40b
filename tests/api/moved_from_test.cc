// An object that was moved from still works, or throws an Error. It never crashes.

#include "tests/support/checks.h"
#include "tests/support/temporary_folder.h"

namespace tapeless {
namespace {

/// Moves from `object`, and gives what is left.
template <class T>
T& spent(T&& object) {  // NOLINT(*-missing-std-forward)
  [[maybe_unused]] const std::remove_reference_t<T> taker = std::move(object);  // NOLINT(*-move*)
  return object;  // NOLINT(*-use-after-move)
}

}  // namespace

TEST_CASE("handles that were moved from keep what they refer to") {
  SameDiff sd;
  sd.var("w", NDArray::scalarOf(3.0)).markAsLoss();
  CHECK(spent(sd).hasVariable("w"));
  Trainer trainer = sd.trainer("default", {});
  CHECK(spent(trainer).step({}).loss == 3);
  StopToken stop;
  spent(stop).cancel();
  CHECK_THROWS_AS(stop.check(), CancelledError);
  CsvTable table = readCsv(TemporaryFolder().write("a.csv", "a\n1\n"));
  CHECK(spent(table).rowCount() == 1);
  ProfilingListener profiler;
  CHECK(spent(profiler).profile().runs() == 0);
  EvaluationCalibration calibration;
  spent(calibration).eval(NDArray::ones({1}), NDArray::full({1}, 0.5F));
  CHECK(calibration.brierScore() == 0.25);
  SparseNDArray sparse = SparseNDArray::fromDense(NDArray::ones({2}));
  CHECK(spent(sparse).size() == 2);
}

TEST_CASE("the others that were moved from are empty, or throw") {
  const SameDiff sd;
  SDVariable w = sd.var("w", NDArray::ones({2}));
  Function f = sd.compile({}, {w});
  CHECK_ERROR(ValueError, spent(f).run({}), "moved");
  Schedule rate = StepSchedule(ScheduleType::ITERATION, 8, 0.5, 1);
  CHECK_ERROR(ValueError, spent(rate).valueAt(2, 0), "moved");
  Adam adam(0.25);
  CHECK_ERROR(ValueError, sd.trainer("t", {.updater = spent(adam)}), "moved");
  Dense layer(sd, "layer", 2, 2);
  CHECK_ERROR(ValueError, spent(layer)(w), "refers to nothing");
  VarRef name(w);
  CHECK_THROWS_AS(sd.getVariable(spent(name)), ValueError);
  CHECK_ERROR(ValueError, spent(w).eval(), "refers to nothing");
  NDArray array = NDArray::ones({2});
  DataBuffer buffer = array.buffer();
  auto scalars = array.scalars();
  ArrayDataSet data({{"x", array}});
  CHECK(spent(buffer).size() == 0);
  CHECK(spent(array).size() == 0);
  CHECK(spent(scalars)[0].size() == 0);
  data.next();
  CHECK_FALSE(spent(data).next());
  Profile profile = sd.profile({}, {"w"});
  CHECK(spent(profile).rows().empty());
  Evaluation evaluation;
  evaluation.eval(NDArray::ones({1}), NDArray::ones({1}));
  spent(evaluation).reset();
  CHECK(evaluation.count() == 0);
}

}  // namespace tapeless
