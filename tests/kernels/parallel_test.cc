#include "kernels/parallel.h"

#include <vector>

#include "tests/support/checks.h"

namespace tapeless::kernels {

TEST_CASE("parallelFor runs each task once, even more tasks than there are cores") {
  std::vector<int> runs(7);
  parallelFor(7, [&](int task) { ++runs[task]; });
  CHECK(runs == std::vector<int>(7, 1));
}

TEST_CASE("parallelFor rethrows the error of the lowest task that failed") {
  const auto fail = [](int task) {
    if (task >= 1) throw IndexError("task ", task);
  };
  CHECK_ERROR(IndexError, parallelFor(3, fail), "task 1");
}

}  // namespace tapeless::kernels
