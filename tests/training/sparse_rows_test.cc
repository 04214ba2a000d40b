#include <algorithm>
#include <cmath>

#include "tests/support/checks.h"
#include "tests/support/plans.h"
#include "training/training_step.h"

namespace tapeless {
namespace {

/// Its loss is half the sum of the squares of the rows that two lists pick, the second times 3.
struct Lookups {
  static constexpr int64_t kRows = 20000;

  explicit Lookups(DataType dtype) : table(sd.var("table", normalArray({kRows, 2}, 1, dtype))) {}

  ProgramSchedule scheduleOfStep(const TrainingConfig& config) const {
    TrainerState state;
    state.configure(sd.graph(), config);
    return scheduleOf(*buildTrainingStep(sd.graph(), state, {{loss.id()}}).query.program);
  }

  SameDiff sd;
  SDVariable table;
  SDVariable first = sd.placeHolder(DataType::INT64, {2, 3});
  SDVariable second = sd.placeHolder(DataType::INT32, {4});
  SDVariable loss = (0.5 * square(sd.gather(table, first, 0)).sum() +
                     1.5 * square(sd.gather(table, second, -2)).sum())
                        .markAsLoss();
};

}  // namespace

TEST_CASE("rows that are read several times get one step for their whole gradient") {
  const bool isAdaGrad = GENERATE(false, true);
  const double clipNorm = GENERATE(0.0, 0.7);
  const double l2 = GENERATE(0.0, 0.25);
  CAPTURE(isAdaGrad, clipNorm, l2);
  const Lookups model(DataType::DOUBLE);
  TrainingConfig config{.updater = isAdaGrad ? Updater(AdaGrad(0.1, 1e-6)) : Updater(Sgd(0.1))};
  config.clipNorm = clipNorm;
  config.l2 = {l2};
  const Trainer trainer = model.sd.trainer("rows", config);
  std::vector<double> weights = model.table.getArr().toVector<double>();
  std::vector<double> squares(weights.size());
  for (uint64_t step = 0; step < 6; ++step) {
    std::vector<int64_t> picks(10);
    std::vector<double> gradient(weights.size());
    for (size_t i = 0; i < picks.size(); ++i) {
      picks[i] = static_cast<int64_t>(RandomStream(step).bits(i) % (1 + 3 * step)) * 1111;
      for (const int64_t at : {2 * picks[i], 2 * picks[i] + 1}) {
        gradient[at] += (i < 6 ? 1 : 3) * weights[at];
      }
    }
    double norm = 0;
    for (const double g : gradient) norm = std::hypot(norm, g);
    for (size_t i = 0; i < weights.size(); ++i) {
      const double g =
          gradient[i] * (clipNorm > 0 ? std::min(1.0, clipNorm / norm) : 1) + l2 * weights[i];
      squares[i] += g * g;
      weights[i] -= 0.1 * (isAdaGrad ? g / (std::sqrt(squares[i]) + 1e-6) : g);
    }
    const NDArray all = NDArray::vectorOf(picks);
    trainer.step({{model.first, all.slice({indices::range(0, 6)}).withShape({2, 3})},
                  {model.second, all.slice({indices::range(6, 10)}).castTo(DataType::INT32)}});
    CHECK(model.table.getArr().allClose(NDArray::fromFlat({Lookups::kRows, 2}, weights), 1e-12,
                                        1e-12));
  }
}

TEST_CASE("a step that may leave the other rows alone neither makes nor copies a whole table") {
  const Lookups model(DataType::FLOAT);
  for (const Updater& updater : {Updater(Sgd(0.1)), Updater(AdaGrad()), Updater(LazyAdam()),
                                 Updater(Sgd(0.1, 0.9)), Updater(Adam())}) {
    TrainingConfig config{.updater = updater};
    config.clipNorm = 1;
    const Plan plan = makePlan(model.scheduleOfStep(config), {});
    const Sgd* sgd = std::get_if<Sgd>(&updater);
    const bool movesAll =
        sgd != nullptr ? !sgd->momentum.isZero() : std::holds_alternative<Adam>(updater);
    CHECK((plan.arenaBytes >= model.table.getArr().byteSize()) == movesAll);
  }
}

TEST_CASE("LazyAdam moves the rows that are read, as PyTorch's SparseAdam, and no others") {
  const int64_t rows = GENERATE(4, 40000);
  const SameDiff sd = eachWayToRun();
  const SDVariable table = sd.var(NDArray::ones({rows, 1}, DataType::DOUBLE));
  const SDVariable picks = sd.placeHolder(DataType::INT64, {2});
  const SDVariable slopes = sd.placeHolder(DataType::DOUBLE, {2, 1});
  const SDVariable loss = (sd.gather(table, picks, 0) * slopes).sum();
  const Trainer trainer = sd.trainer("t", {.updater = LazyAdam(0.1), .losses = {loss}});
  const auto step = [&](const std::vector<int64_t>& read, const std::vector<double>& by) {
    trainer.step({{picks, NDArray::vectorOf(read)}, {slopes, NDArray::fromFlat({2, 1}, by)}});
  };
  step({0, 1}, {1, -2});
  step({2, 2}, {0.5, 3});
  step({0, 2}, {0, -1});  // A row that is read moves on, though its gradient is 0.
  CHECK_CLOSE(table.getArr().slice({indices::range(0, 4)}),
              NDArray::fromFlat({4, 1}, std::vector{0.8424780576861332, 1.099999984188614,
                                                    0.8878373212033082, 1.0}),
              1e-12);
}

TEST_CASE("batches of no rows, or of more than the table has, are right too") {
  const SameDiff sd = eachWayToRun();
  const SDVariable table = sd.var(NDArray::zeros({4, 10000}));
  const SDVariable picks = sd.placeHolder(DataType::INT64, {-1});
  const Trainer trainer =
      sd.trainer("rows", {.updater = Sgd(1), .losses = {sd.gather(table, picks, 0).sum()}});
  for (const std::vector<int64_t>& batch :
       {std::vector<int64_t>{}, {3, 1, 1, 0, 3, 2, 1}, {1, 1}}) {
    trainer.step({{picks, NDArray::vectorOf(batch)}});
  }
  CHECK(sd.min(table, 1).eval() == NDArray::vectorOf({-1.0F, -5.0F, -1.0F, -2.0F}));
  CHECK(sd.max(table, 1).eval() == sd.min(table, 1).eval());
}

TEST_CASE("a step through some rows that fails changes no row, and one that is huge is made") {
  const SameDiff sd;
  const SDVariable table = sd.var("table", NDArray::zeros({40000}));
  const SDVariable picks = sd.placeHolder(DataType::INT64, {2});
  const SDVariable factor = sd.placeHolder(DataType::FLOAT, {});
  const Trainer trainer = sd.trainer(
      "rows", {.updater = Sgd(1), .losses = {(sd.gather("read", table, picks, 0) * factor).sum()}});
  const auto step = [&](int64_t pick, float by) {
    trainer.step({{picks, NDArray::vectorOf<int64_t>({5, pick})}, {factor, NDArray::scalarOf(by)}});
  };
  CHECK_ERROR(IndexError, step(40000, 1), "gather 'read'", "40000");
  CHECK_ERROR(NonFiniteError, step(6, NAN), "changed nothing");
  CHECK_ERROR(NonFiniteError, step(5, 3e38F), "a gradient");  // The two terms overflow.
  CHECK(table.getArr() == NDArray::zeros({40000}));
  step(6, 3e38F);
  const std::vector<float> values = table.getArr().toVector<float>();
  CHECK(std::vector(&values[4], &values[8]) == std::vector{0.0F, -3e38F, -3e38F, 0.0F});
}

}  // namespace tapeless
