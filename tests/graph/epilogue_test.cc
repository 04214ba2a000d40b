#include <cmath>

#include "tests/support/checks.h"
#include "tests/support/plain_product.h"
#include "tests/support/plans.h"

namespace tapeless {

TEST_CASE("a layer's bias and activation are its product's epilogue, forward and backward") {
  const SameDiff sd;
  const SDVariable x = sd.placeHolder(DataType::FLOAT, {32, 20});
  const Vars w = {sd.var(DataType::FLOAT, {20, 30}), sd.var(DataType::FLOAT, {30}),
                  sd.var(DataType::FLOAT, {30, 10})};
  const SDVariable hidden = tanh(sd.nn().linear(x, w[0], w[1]));
  const ProgramSchedule forward = scheduleOf({hidden});
  CHECK(kindsOf(forward) == StepKinds{StepKind::Product});
  CHECK(routinesOf(forward) == Routines{Routine::Add, Routine::Tanh});

  const ProgramSchedule backward = scheduleOf(sd.gradients(square(sd.mmul(hidden, w[2])), w));
  CAPTURE(toString(backward));
  CHECK(kindsOf(backward) == StepKinds(5, StepKind::Product));
}

TEST_CASE("a product that is also read by itself has no epilogue") {
  const SameDiff sd;
  const SDVariable x = sd.placeHolder(DataType::FLOAT, {8, 8});
  const SDVariable y = sd.mmul(x, x);
  CHECK(kindsOf(scheduleOf({y, exp(y)})) == StepKinds{StepKind::Product, StepKind::Tiles});
}

TEST_CASE("epilogues with totals along rows, columns and both are right however work is split") {
  const auto [rows, terms, columns] = GENERATE(table<int64_t, int64_t, int64_t>({{1, 300, 700},
                                                                                 {3, 5, 2},
                                                                                 {130, 64, 67},
                                                                                 {1030, 140, 250},
                                                                                 {9, 3000, 9},
                                                                                 {70, 30, 5000},
                                                                                 {4, 0, 6}}));
  const bool isWeight = GENERATE(false, true);
  CAPTURE(rows, terms, columns, isWeight);
  const NDArray a = normalArray({rows, terms}, 1);
  const NDArray b = normalArray({terms, columns}, 2) * 0.1;
  const std::vector<double> bias = normalArray({columns}, 3).toVector<double>();
  const NDArray each = plainProduct(a, b);
  std::vector<double> rowSums(rows);
  std::vector<double> columnSums(columns);
  double total = 0;
  for (int64_t i = 0; double& value : each.data<double>()) {
    value = std::tanh(value + bias[i % columns]);
    rowSums[i / columns] += value;
    columnSums[i++ % columns] += value;
    total += value;
  }

  const SameDiff sd;
  const SDVariable x = sd.placeHolder(DataType::DOUBLE, a.shape());
  const SDVariable w = isWeight ? sd.var(b) : sd.placeHolder(DataType::DOUBLE, b.shape());
  const SDVariable y = tanh(sd.mmul(x, w) + sd.var(NDArray::vectorOf(bias)));
  Feeds feeds = {{x, a}};
  if (!isWeight) feeds.set(w, b);
  const std::vector<Values::Entry> wanted = {{y, each},
                                             {sd.sum(y, 1), NDArray::vectorOf(rowSums)},
                                             {sd.sum(y, 0), NDArray::vectorOf(columnSums)},
                                             {sd.sum(y), NDArray::scalarOf(total)}};
  for (const auto& [variable, array] : wanted) {
    CHECK(variable.eval(feeds).allClose(array, 1e-10, 1e-10));
    const Values both = sd.output(feeds, {variable, y});
    CHECK(both.at(variable).allClose(array, 1e-10, 1e-10));
    CHECK(both.at(y).allClose(each, 1e-10, 1e-10));
  }
}

}  // namespace tapeless
