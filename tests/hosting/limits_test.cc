// The limits of docs/limits.md on what a program builds. The tests of each format have those on
// files.

#include "tests/support/checks.h"
#include "tests/support/resource_cap.h"

namespace tapeless {

TEST_CASE("what passes a limit is refused before memory or time is spent on it") {
  const SameDiff sd;
  const SDVariable x = sd.placeHolder("x", DataType::FLOAT, {-1});
  const SDVariable widest = sd.placeHolder("widest", DataType::FLOAT, std::vector<int64_t>(64, 1));
  const ResourceCap cap;
  CHECK_ERROR(ShapeError, sd.expandDims(widest, 0), "'widest'", "at most 64 axes");
  CHECK_ERROR(ShapeError, sd.var(DataType::FLOAT, {int64_t{1} << 32, int64_t{1} << 31}), "2^63");
  CHECK_ERROR(MemoryError, sd.var("w", DataType::FLOAT, {(int64_t{1} << 46) + 1}), "'w'");
  for (const int64_t parts : {(int64_t{1} << 20) + 1, int64_t{1} << 40}) {
    CHECK_ERROR(ValueError, sd.split(x, parts, 0), "split", "1048576");
    CHECK_ERROR(ValueError, sd.unstack(x, 0, parts), "unstack", "1048576");
    CHECK_ERROR(ValueError, sd.dynamicPartition(x, sd.castTo(x, DataType::INT32), parts),
                "dynamicPartition", "1048576");
  }
  std::string equation = "i";
  for (int input = 1; input < 65; ++input) equation += ",i";
  CHECK_ERROR(ValueError, sd.linalg().einsum(equation, Vars(65, x)), "einsum", "64");
}

TEST_CASE("under a limit on the process, memory that it cannot have is a MemoryError") {
  const SameDiff sd;
  sd.setThreads(1);
  const SDVariable size = sd.placeHolder("size", DataType::INT64, {1});
  const SDVariable y = sd.cumsum(sd.fill(size, DataType::DOUBLE, 1)).max();
  const ResourceCap cap;
  CHECK_THROWS_AS(y.eval({{size, NDArray::vectorOf({int64_t{1} << 27})}}), MemoryError);
  CHECK(y.eval({{size, NDArray::vectorOf({int64_t{1} << 10})}}).item() == 1024);
}

}  // namespace tapeless
