#include <algorithm>
#include <filesystem>
#include <fstream>
#include <functional>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include <omp.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kernels/parallel.h"
#include "kernels/threads/core_set.h"
#include "kernels/threads/cpu_quota.h"
#include "tests/random_graphs/threads.h"
#include "tests/support/checks.h"

namespace tapeless {
namespace {

using kernels::availableThreads;
using kernels::CoreSet;

/// Runs work that is large enough for oneDNN and LAPACK to use threads, if they were let.
bool librariesAreRight(int threads = 0) {
  const SameDiff sd;
  sd.setThreads(threads);
  const SDVariable images = sd.placeHolder(DataType::FLOAT, {6, 32, 32, 16});
  const SDVariable matrices = sd.placeHolder(DataType::DOUBLE, {3, 300, 300});
  const SDVariable sums = sd.cnn().conv2d(images, sd.var(NDArray::ones({2, 2, 16, 32})),
                                          {.sH = 2, .sW = 2, .dataFormat = DataFormat::NHWC});
  const SDVariable total = sd.sum(sd.math().matrixInverse(matrices));
  NDArray twice = NDArray::zeros({3, 300, 300}, DataType::DOUBLE);
  for (int i = 0; i < 900; ++i) twice.data<double>()[i * 300 + i % 300] = 2;
  const Values values =
      sd.output({{images, NDArray::ones({6, 32, 32, 16})}, {matrices, twice}}, {sums, total});
  return values.at(sums) == NDArray::full({6, 16, 16, 32}, 64.0F) && values.at(total).item() == 450;
}

/// Runs `check` on a new thread that is pinned to one core, and must stay so.
bool holdsWhilePinned(const std::function<bool()>& check) {
  bool holds = false;
  std::jthread([&] {
    CoreSet one;
    one.add(sched_getcpu());
    one.applyTo(pthread_self());
    holds = check() && CoreSet::ofThisThread() == one;
  }).join();
  return holds;
}

/// Runs `check` in a forked child, which must have this thread's affinity before and after.
bool holdsInChild(const std::function<bool()>& check) {
  const CoreSet cores = CoreSet::ofThisThread();
  const pid_t child = fork();
  if (child == 0) {
    alarm(600);
    _exit(CoreSet::ofThisThread() == cores && check() && CoreSet::ofThisThread() == cores ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

struct ThreadsOfProcess {
  ThreadsOfProcess() {
    for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
      std::string name;
      std::ifstream(thread.path() / "comm") >> name;
      (name == "tapeless" ? workers : others).insert(std::stoi(thread.path().filename()));
    }
  }

  std::set<pid_t> workers;
  std::set<pid_t> others;
};

bool workersRunOn(const CoreSet& cores) {
  const std::set<pid_t> workers = ThreadsOfProcess().workers;
  return !workers.empty() &&
         std::ranges::all_of(workers, [&](pid_t id) { return CoreSet::ofThread(id) == cores; });
}

}  // namespace

TEST_CASE("a pinned caller stays pinned, and its workers do not become so") {
  const int threads = GENERATE(0, 1);
  CHECK(holdsWhilePinned([&] {
    kernels::parallelFor(3, [](int) {});
    return librariesAreRight(threads);
  }));
  CHECK(workersRunOn(CoreSet::ofThisThread()));
}

TEST_CASE("a pinned caller gets as many threads as any other") {
  int pinned = 0;
  int unpinned = 0;
  CHECK(holdsWhilePinned([&] { return (pinned = availableThreads(0)) > 0; }));
  std::jthread([&] { unpinned = availableThreads(0); }).join();
  CHECK(pinned == unpinned);
}

TEST_CASE("a pinned thread stays pinned in its forked child, and in that child's") {
  REQUIRE(librariesAreRight());
  CHECK(holdsWhilePinned([] {
    return holdsInChild([] {
      return availableThreads(0) == 1 && librariesAreRight() &&
             holdsInChild([] { return librariesAreRight(); });
    });
  }));
}

TEST_CASE("oneDNN and OpenBLAS start no threads, and the host's OpenMP count is kept") {
  testing::splitWorkThreeWays();
  const std::set<pid_t> before = ThreadsOfProcess().others;
  CHECK(librariesAreRight(GENERATE(1, 3)));
  CHECK(std::ranges::includes(before, ThreadsOfProcess().others));
  CHECK(omp_get_max_threads() == 3);
}

TEST_CASE("omp_set_num_threads sets the threads of the runs that its thread starts") {
  const int before = availableThreads(0);
  const int asked = omp_get_num_procs() + 3;
  std::vector<int> threads;
  std::jthread([&] {
    omp_set_num_threads(asked);
    threads = {availableThreads(0), availableThreads(2), availableThreads(asked + 1)};
#pragma omp parallel num_threads(2)
#pragma omp single
    threads.push_back(availableThreads(0));
  }).join();
  CHECK(threads == std::vector{asked, 2, asked, 1});
  CHECK(availableThreads(0) == before);
}

// CMakeLists.txt runs each of these in the environment that it names.

TEST_CASE("OMP_NUM_THREADS=5 gives five threads", "[.five]") {
  CHECK(availableThreads(0) == 5);
  CHECK(availableThreads(4) == 4);
}

TEST_CASE("OMP_PROC_BIND=true leaves all the cores to the workers", "[.bound]") {
  const CoreSet cores = CoreSet::ofThread(getppid());
  CHECK(availableThreads(0) ==
        std::min(cores.count(), kernels::cpuQuota().value_or(cores.count())));
  kernels::parallelFor(2, [](int) {});
  CHECK(workersRunOn(cores));
}

}  // namespace tapeless
