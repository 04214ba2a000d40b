// What the table of cases cannot show of the ops that move data: their shapes while building,
// their cost in a plan, and how they do at sizes that use threads.

#include <algorithm>
#include <limits>
#include <optional>
#include <vector>

#include "tests/support/checks.h"
#include "tests/support/plans.h"

namespace tapeless {
namespace {

NDArray seededIndices(int64_t count, int64_t limit, uint64_t seed) {
  const NDArray indices = NDArray::zeros({count}, DataType::INT64);
  uint64_t position = 0;
  for (int64_t& index : indices.data<int64_t>()) {
    index = static_cast<int64_t>(RandomStream(seed).uniform(position++) * limit);
  }
  return indices;
}

TEST_CASE("Sizes that are known in part give shapes that are known in part", "[movement]") {
  const SameDiff sd;
  const SDVariable x = sd.placeHolder(DataType::FLOAT, {-1, 6});
  const SDVariable rows = sd.sizeAt(x, 0);
  CHECK(sd.reshape(x, {rows, sd.sizeAt(x, 1) / 2, 2}).getShape() == Shape{-1, 3, 2});
  CHECK(sd.fill({sd.shape(x), sd.constant(4)}, DataType::INT8, 1).getShape() == Shape{-1, 6, 4});
  CHECK(sd.create(sd.gather(sd.shape(x), {1, 0}, 0), DataType::BOOL).getShape() == Shape{6, -1});
  CHECK(sd.tile(x, {1, 2}).getShape() == Shape{-1, 12});
  CHECK(sd.repeat(x, {2}, 1).getShape() == Shape{-1, 12});
  CHECK(sd.repeat(x, {0, 1, 2, 0, 1, 0}, 1).getShape() == Shape{-1, 4});
  CHECK(sd.concat(1, {x, x}).getShape() == Shape{-1, 12});
  CHECK(sd.split(x, 3, 1)[2].getShape() == Shape{-1, 2});
  CHECK(sd.splitV(x, {1, -1}, 2, 1)[1].getShape() == Shape{-1, 5});
  CHECK(sd.splitV(x, {2, -1}, 2, 0)[0].getShape() == Shape{2, 6});
  CHECK(sd.unstack(x, 0, 2)[1].getShape() == Shape{6});
  CHECK(
      sd.createView(x, {SDIndex::point(rows - 1), SDIndex::interval(1, 2, -1, true)}).getShape() ==
      Shape{3});
  CHECK(sd.oneHot(sd.argmax(x, 1), 6).getShape() == Shape{-1, 6});
  CHECK(sd.unsortedSegmentMean(x, sd.argmax(x, 1), 5).getShape() == Shape{5, 6});
  CHECK(sd.linspace(DataType::FLOAT, 0, 1, 5).getShape() == Shape{5});
  CHECK(sd.tensorMmul(x, x, {0}, {0}).getShape() == Shape{6, 6});
}

TEST_CASE("oneHot gives no class to an index that is not finite", "[movement]") {
  const SameDiff sd = eachWayToRun();
  const double nan = std::numeric_limits<double>::quiet_NaN();
  const double inf = std::numeric_limits<double>::infinity();
  const DataType dtype = GENERATE(DataType::HALF, DataType::FLOAT, DataType::DOUBLE);
  const SDVariable indices = sd.constant(NDArray::vectorOf({nan, inf, -inf, 1.5}).castTo(dtype));
  CHECK(sd.oneHot(indices, 2).eval().toVector<float>() ==
        std::vector<float>{0, 0, 0, 0, 0, 0, 0, 1});
}

TEST_CASE("Brace lists pick the overload that they seem to", "[movement]") {
  const SameDiff sd;
  const SDVariable x = sd.constant(NDArray::vectorOf({5.0, 6.0}));
  CHECK(sd.gather(x, {}, 0).getShape() == Shape{0});
  CHECK(sd.gather(x, {0}, 0).eval() == NDArray::vectorOf({5.0}));
  CHECK(sd.gather("named", x, {1}, 0).eval() == NDArray::vectorOf({6.0}));
  CHECK(sd.permute(x, {0}).eval() == x.eval());
  CHECK(sd.permute(x, {}).eval() == x.eval());
  CHECK(sd.reverse(x, 0).eval() == NDArray::vectorOf({6.0, 5.0}));
  CHECK(sd.tile(x, {0}).getShape() == Shape{0});
  CHECK(sd.fill({}, DataType::FLOAT, 0).getShape() == Shape::scalar());
  CHECK(sd.createView(x, {}).eval() == x.eval());
  CHECK(sd.split({"a", "b"}, x, 2, 0)[1].name() == "b");
}

TEST_CASE("A variable that cannot serve as a size is refused", "[movement]") {
  const SameDiff sd;
  const SameDiff other;
  const SDVariable x = sd.var("x", NDArray::zeros({4}));
  const SDVariable foreign = other.constant("foreign", 2);
  CHECK_ERROR(ValueError, sd.reshape(x, {foreign, 2}), "reshape", "'foreign'", "another graph");
  CHECK_ERROR(ValueError, sd.createView(x, {SDIndex::point(foreign)}), "'foreign'",
              "another graph");
  CHECK(other.graph().nodeCount() == 0);
  CHECK_ERROR(TypeError, sd.reshape(x, {x}), "'x'", "integer");
  CHECK_ERROR(RankError, sd.reshape(x, {sd.zero("grid", DataType::INT64, {1, 1})}), "'grid'");
  CHECK_ERROR(ValueError, sd.split(x, sd.size("n", x), 0), "'n'", "constant");
  CHECK_ERROR(ShapeError, sd.reshape(x, {UINT64_MAX}), "reshape");
}

TEST_CASE("Slices, reversals and permutations by constants cost no step", "[movement]") {
  const SameDiff sd;
  const SDVariable x = sd.placeHolder(DataType::FLOAT, {4, 6, 8});
  SDVariable y = sd.permute(sd.reverse(sd.slice(x, {1, 0, 2}, {-1, 4, 5}), {1}), {2, 0, 1});
  y = sd.gather(sd.stridedSlice(sd.split(y, 2, 2)[1], {-1}, {0}, {-2}), {1}, 1);
  CHECK(kindsOf(scheduleOf({exp(y)})) == StepKinds{StepKind::Tiles});
}

TEST_CASE("A slice that moves from run to run is planned once", "[movement]") {
  const SameDiff sd;
  const SDVariable x = sd.var(NDArray::of<double>({{1, 2}, {3, 4}, {5, 6}}));
  const SDVariable at = sd.placeHolder(DataType::INT32, {});
  const SDVariable window = sd.slice(x, {at, 0}, {2, -1});
  const SDVariable row = sd.createView(x, {SDIndex::point(at)});
  CHECK(window.getShape() == Shape{2, 2});
  Function f = sd.compile({at}, {row, sd.gradients(window, {x})[0]}, {.realtime = true});
  CHECK(f.run({NDArray::scalarOf(0)})[1] == NDArray::of<double>({{1, 1}, {1, 1}, {0, 0}}));
  CHECK(f.run({NDArray::scalarOf(1)})[1] == NDArray::of<double>({{0, 0}, {1, 1}, {1, 1}}));
  CHECK(f.run({NDArray::scalarOf(1)})[0] == NDArray::vectorOf({3.0, 4.0}));
  CHECK_ERROR(IndexError, f.run({NDArray::scalarOf(2)}), "slice", "size 2 from 2");
}

TEST_CASE("The gradients of gathers and slices of one table share one buffer", "[movement]") {
  const SameDiff sd;
  const SDVariable table = sd.placeHolder(DataType::FLOAT, {10000, 4});
  const SDVariable at = sd.placeHolder(DataType::INT64, {2});
  SDVariable loss = sd.sum(sd.gatherNd(table, at));
  for (int i = 0; i < 4; ++i) {
    loss += sd.sum(sd.gather(table, at + i, 0) * sd.slice(table, {i, 0}, {2, 4}));
  }
  CHECK(planOf(sd.gradients(loss, {table})).arenaBytes < 10000);
}

TEST_CASE("Long sums of float32 rows stay accurate", "[movement]") {
  const SameDiff sd;
  const int64_t width = GENERATE(1, 8);
  const int64_t count = 1000000 / width;
  const SDVariable rows = sd.var(NDArray::full({count, width}, 0.1F));
  const SDVariable ids = sd.zero(DataType::INT64, {count});
  const NDArray total = NDArray::full({1, width}, static_cast<float>(count) / 10);
  CHECK_CLOSE(sd.segmentSum(rows, ids).eval(), total, 1e-6);
  CHECK_CLOSE(sd.unsortedSegmentMean(rows, ids, 1).eval(), NDArray::full({1, width}, 0.1F), 1e-7);
  const SDVariable table = sd.var(NDArray::zeros({1, width}));
  CHECK_CLOSE(sd.gradients(sd.gather(table, ids, 0) * rows, {table})[0].eval(), total, 1e-6);
}

TEST_CASE("Large gathers and scatters match plain loops at any thread count", "[movement]") {
  const auto [outer, width] = GENERATE(std::pair(1, 100), std::pair(1, 3), std::pair(70, 1));
  constexpr int64_t kRows = 150;
  constexpr int64_t kPicks = 2001;
  const SameDiff sd;
  sd.setThreads(GENERATE(1, 2));
  const NDArray table = normalArray({outer, kRows, width}, 1);
  const NDArray updates = normalArray({outer, kPicks, width}, 2);
  const NDArray indices = seededIndices(kPicks, kRows, 3);

  const std::vector<double> old = table.toVector<double>();
  const std::vector<double> given = updates.toVector<double>();
  const std::vector<int64_t> picks = indices.toVector<int64_t>();
  std::vector<double> gathered;
  std::vector<double> added(old.size());
  std::vector<double> replaced = old;
  for (int64_t i = 0; i < std::ssize(given); ++i) {
    const int64_t at = (i / width / kPicks * kRows + picks[i / width % kPicks]) * width + i % width;
    gathered.push_back(old[at]);
    added[at] += given[i];
    replaced[at] = given[i];
  }

  const SDVariable x = sd.var(table);
  const SDVariable u = sd.var(updates);
  const SDVariable rows = sd.gather(x, sd.constant(indices), 1);
  CHECK(rows.eval() == NDArray::fromFlat(updates.shape(), gathered));
  CHECK(sd.gradients(rows * u, {x})[0].eval() == NDArray::fromFlat(table.shape(), added));
  const auto rowsFirst = [&](const SDVariable& v) { return sd.permute(v, {1, 0, 2}); };
  CHECK(rowsFirst(sd.scatterUpdate(rowsFirst(x), sd.constant(indices), rowsFirst(u))).eval() ==
        NDArray::fromFlat(table.shape(), replaced));
}

TEST_CASE("Joining the parts of a large array gives it back", "[movement]") {
  const SameDiff sd;
  const NDArray values = normalArray({48, 12, 240}, 4, DataType::FLOAT);
  const SDVariable x = sd.var(values);
  const int64_t axis = GENERATE(0, 1, 2);
  const SDVariable joined = sd.concat(axis, sd.split(x, GENERATE(2, 12), axis));
  CHECK(joined.eval() == values);
  CHECK(sd.gradients(joined * sd.constant(values), {x})[0].eval() == values);
}

TEST_CASE("A large transpose puts each element in its place", "[movement]") {
  const DataType dtype = GENERATE(DataType::INT16, DataType::FLOAT, DataType::DOUBLE);
  const int64_t rows = 403;
  const int64_t columns = 337;
  const SameDiff sd;
  const SDVariable counts = sd.reshape(sd.range(0, rows * columns, 1, dtype), {rows, columns});
  std::vector<int64_t> expected(rows * columns);
  for (int64_t i = 0; i < rows * columns; ++i) expected[i] = i % rows * columns + i / rows;
  CHECK(sd.transpose(counts).eval() == NDArray::fromFlat({columns, rows}, expected).castTo(dtype));
}

}  // namespace
}  // namespace tapeless
