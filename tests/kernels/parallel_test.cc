#include "kernels/parallel.h"

#include <array>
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

TEST_CASE("parallelFor can be called from its own tasks") {
  std::array<std::array<int, 3>, 2> runs{};
  parallelFor(2, [&](int outer) { parallelFor(3, [&](int inner) { ++runs[outer][inner]; }); });
  CHECK(runs == std::array{std::array{1, 1, 1}, std::array{1, 1, 1}});
}

TEST_CASE("a task is offered one thread, whichever thread runs it") {
  std::vector<int> threads(3);
  parallelFor(3, [&](int task) { threads[task] = availableThreads(0); });
  CHECK(threads == std::vector<int>(3, 1));
}

}  // namespace tapeless::kernels
