#include <cmath>

#include "tests/support/checks.h"
#include "tests/support/plans.h"

namespace tapeless {

TEST_CASE("a stencil and its gradient read their slices and pads where they lie") {
  const SameDiff sd;
  const SDVariable u = sd.placeHolder(DataType::DOUBLE, {60, 70});
  const auto at = [&](int64_t i, int64_t j) { return sd.slice(u, {i, j}, {58, 68}); };
  const SDVariable inner = at(0, 1) + at(2, 1) + at(1, 0) + at(1, 2) - 4 * at(1, 1);
  const SDVariable next = u + sd.nn().pad(inner, {{1, 1}, {1, 1}});
  const SDVariable slope = sd.gradients(square(inner).sum(), {u})[0];
  for (const SDVariable& result : {next, slope}) {
    CHECK(kindsOf(scheduleOf({result})) == StepKinds{StepKind::Tiles, StepKind::Tiles});
  }

  std::vector<double> bowl;  // Its Laplacian is 2 + 6.
  for (int i = 0; i < 60; ++i) {
    for (int j = 0; j < 70; ++j) bowl.push_back(i * i + 3 * j * j);
  }
  const Feeds feeds = {{u, NDArray::fromFlat({60, 70}, bowl)}};
  const NDArray change = (next - u).eval(feeds);
  CHECK(change.get({0, 5}).item() == 0);
  CHECK(change.get({58, 68}).item() == 8);
  CHECK(slope.eval(feeds).get({0, 5}).item() == 16);
  CHECK(slope.eval(feeds).get({1, 1}).item() == -32);
}

TEST_CASE("messages along edges are never stored, and a bad index is still an error") {
  constexpr int64_t kEdges = 20000;
  const SameDiff sd;
  const SDVariable nodes = sd.placeHolder(DataType::FLOAT, {50, 32});
  const SDVariable from = sd.placeHolder(DataType::INT64, {kEdges});
  const SDVariable to = sd.placeHolder(DataType::INT64, {kEdges});
  const SDVariable sums =
      sd.scatterAdd("sums", nodes, to, square(sd.gather("senders", nodes, from, 0) + 1));
  CHECK(planOf({sums}).arenaBytes < kEdges * 32 * sizeof(float) / 4);

  const auto run = [&](int64_t sender, int64_t receiver) {
    return sums.eval({{nodes, NDArray::ones({50, 32})},
                      {from, NDArray::full({kEdges}, sender)},
                      {to, NDArray::full({kEdges}, receiver)}});
  };
  CHECK(run(3, 49).get({49, 31}).item() == 1 + 4 * kEdges);
  CHECK(run(3, 49).get({48, 0}).item() == 1);
  for (const int64_t bad : {int64_t{50}, int64_t{-1}, INT64_MIN, INT64_MAX}) {
    CHECK_ERROR(IndexError, run(bad, 0), "gather 'senders'", "outside");
    CHECK_ERROR(IndexError, run(0, bad), "scatterAdd 'sums'", "outside");
  }
}

TEST_CASE("indices that a loop does not change are checked before it, and only if it runs") {
  constexpr int64_t kCount = 50'000;
  const SameDiff sd;
  const NDArray picks = NDArray::zeros({kCount}, DataType::INT64);
  const SDVariable indices =
      GENERATE(true, false) ? sd.constant(picks) : sd.placeHolder(DataType::INT64, {kCount});
  const SDVariable flags = sd.placeHolder(DataType::BOOL, {-1});
  const auto doubled = [&](const SDVariable& x) { return sd.gather("picked", x, indices, 0) + x; };
  const bool isInBranch = GENERATE(false, true);
  const auto step = [&](const Vars& x, const Vars& flag) {
    return ScanResult{
        .carry = {isInBranch ? sd.ifCond(
                                   flag[0], [&] { return doubled(x[0]); }, [&] { return x[0]; })
                             : doubled(x[0])}};
  };
  const SDVariable mean = sd.scan({sd.var(NDArray::ones({kCount}))}, {flags}, step).carry[0].mean();
  const auto run = [&](int64_t lastIndex, int64_t steps, bool flag) {
    picks.data<int64_t>().back() = lastIndex;
    Feeds feeds = {{flags, NDArray::full({steps}, DataType::BOOL, flag)}};
    if (indices.isConstant()) {
      sd.setArrayForVariable(indices, picks);
    } else {
      feeds.set(indices, picks);
    }
    return mean.eval(feeds).item();
  };
  CHECK(run(7, 3, true) == 8);
  for (int again = 0; again < 2; ++again) {
    CHECK_ERROR(IndexError, run(kCount, 3, true), "'picked'", "outside");
  }
  CHECK(run(kCount, 0, true) == 1);
  if (isInBranch) CHECK(run(kCount, 3, false) == 1);
  CHECK(run(0, 3, true) == 8);
}

TEST_CASE("the differences of all pairs of points are never stored") {
  constexpr int64_t kPoints = 300;
  const SameDiff sd;
  const SDVariable x = sd.placeHolder(DataType::DOUBLE, {kPoints, 3});
  const SDVariable energy = square(sd.expandDims(x, 0) - sd.expandDims(x, 1)).sum(2).sum();
  const SDVariable slope = sd.gradients(energy, {x})[0];
  CHECK(planOf({energy, slope}).arenaBytes < kPoints * kPoints * sizeof(double));
  const Feeds feeds = {{x, normalArray({kPoints, 3}, 1)}};
  CHECK_CLOSE(slope.eval(feeds), (4 * (kPoints * x - x.sum(0))).eval(feeds), 1e-10);
}

}  // namespace tapeless
