#include <algorithm>
#include <cmath>

#include "graph/dependencies.h"
#include "graph/passes/passes.h"
#include "ops/queries/query.h"
#include "tests/support/checks.h"
#include "training/session.h"

namespace tapeless {
namespace {

/// Residual blocks of 30 nodes. Each adds a row of its own `table`, as `picks` says.
struct DeepModel {
  explicit DeepModel(int blocks) {
    for (int block = 0; block < blocks; ++block) {
      SDVariable h = sd.mmul(y, sd.var(NDArray::full({8, 8}, 1.0 / (8 + block))));
      for (int i = 0; i < 26; ++i) h = sin(h);
      const SDVariable table = sd.var(NDArray::full({blocks + 1 - (block == 7 ? 1 : 0), 8}, 0.125));
      y = y + h + sd.gather(message("row", block), table, pick, 0);
    }
  }

  static double expected(int blocks, double value) {
    for (int block = 0; block < blocks; ++block) {
      double h = value * 8 / (8 + block);
      for (int i = 0; i < 26; ++i) h = std::sin(h);
      value += h + 0.125;
    }
    return value;
  }

  NDArray run(int64_t rows, int64_t row = 0) const {
    return y.eval({{x, NDArray::full({rows, 8}, 0.5)}, {pick, NDArray::scalarOf(row)}});
  }

  SameDiff sd;
  SDVariable x = sd.placeHolder("x", DataType::DOUBLE, {-1, 8});
  SDVariable pick = sd.placeHolder("pick", DataType::INT64, {});
  SDVariable y = x;
};

}  // namespace

TEST_CASE("a new shape makes as few plans for 100 like blocks as for 20") {
  const auto newPlans = [](int blocks) {
    const DeepModel model(blocks);
    const PlanCache& cache = *Session::of(model.sd.graph()).cache;
    model.run(2);
    const size_t before = cache.entryCount();
    CHECK_CLOSE(model.run(3), NDArray::full({3, 8}, DeepModel::expected(blocks, 0.5)), 1e-12);
    return cache.entryCount() - before;
  };
  const size_t plans = newPlans(20);
  CHECK(plans > 1);
  CHECK(plans < 7);
  CHECK(newPlans(100) == plans);
}

TEST_CASE(
    "equal nodes and those that only hand on a value are left out before any shape is known") {
  const SameDiff sd;
  const SDVariable x = sd.placeHolder("x", DataType::DOUBLE, {-1});
  const SDVariable guided = sd.customGradient(
      {exp(x)}, [&](const Vars& /*path*/) { return x * 2; },
      [](const Vars& /*path*/, const Vars& /*y*/, const Vars& dy) { return dy; })[0];
  const SDVariable y = sd.identity(guided) + sd.stopGradient(x * 2);
  QueryBuilder builder(sd.graph(), Mode::Inference);
  const Vars copies = builder.copy({y.id()});
  const Program shared = normalize(*std::move(builder).finish(copies).program);
  CHECK(neededNodes(*shared.graph, shared.roots()).size() == 2);
  CHECK(y.eval({{x, NDArray::vectorOf({1.5})}}) == NDArray::vectorOf({6.0}));
}

TEST_CASE("errors and profiles name the block that runs, not the one that was planned") {
  const DeepModel model(20);
  CHECK_ERROR(IndexError, model.run(2, 20), "gather 'row7'");
  const Profile profile = model.sd.profile(
      {{model.x, NDArray::full({2, 8}, 0.5)}, {model.pick, NDArray::scalarOf(int64_t{0})}},
      {model.y});
  for (int block = 0; block < 20; ++block) {
    CHECK(std::ranges::count_if(profile.rows(), [&](const Profile::Row& row) {
            return row.origin == message("gather 'row", block, "'") && row.ops != "check_indices";
          }) == 1);
  }
}

TEST_CASE("a printed schedule shows where a size depends on data") {
  const SameDiff sd;
  const SDVariable x = sd.placeHolder("x", DataType::FLOAT, {-1});
  const SDVariable y = sd.sum("total", exp(sd.where(x, x > 0)));
  const Feeds feeds = {{x, NDArray::vectorOf({1.0F, -1.0F, 2.0F})}};
  const std::string text = sd.schedule(feeds, {y});
  CAPTURE(text);
  CHECK(text.find("end of stage") < text.find("total float32[] = tiles"));
  CHECK(text.find("total float32[] = tiles") != std::string::npos);
  sd.setOptimize(false);
  CHECK_ERROR(ValueError, sd.schedule(feeds, {y}), "setOptimize");
}

}  // namespace tapeless
