#include "kernels/parallel.h"

#include <algorithm>
#include <atomic>
#include <cmath>

#include <pthread.h>
#include <unistd.h>

#include "kernels/threads/core_set.h"
#include "kernels/threads/cpu_quota.h"
#include "kernels/threads/job.h"
#include "kernels/threads/openmp.h"
#include "kernels/threads/teamwork.h"
#include "kernels/threads/thread_pool.h"

namespace tapeless::kernels {
namespace {

std::atomic<bool> isForkedChild{false};

ThreadPool* newPoolOfProcess() {
  pthread_atfork(nullptr, nullptr, [] { isForkedChild = true; });
  CoreSet cores = coresOfOpenMp();
  cores.add(CoreSet::ofThisThread());
  cores.add(CoreSet::ofThread(getpid()));  // The main thread, if another is loading the library.
  const int count = std::max(cores.count(), 1);
  return new ThreadPool(cores, std::min(count, cpuQuota().value_or(count)));
}

/// Never destroyed, since other threads and static destructors may run graphs during exit.
ThreadPool& poolOfProcess() {
  static ThreadPool* const kPool = newPoolOfProcess();
  return *kPool;
}

// The cores are counted as the library loads, before the host pins any of its threads.
[[maybe_unused]] const ThreadPool& kPoolAtLoad = poolOfProcess();

}  // namespace

int availableThreads(int limit) {
  if (limit == 1 || isForkedChild || Job::isRunningOnThisThread() || isInOpenMpRegion()) return 1;
  const int threads = threadsAskedOfOpenMp().value_or(poolOfProcess().threads());
  return limit > 0 ? std::min(limit, threads) : threads;
}

int taskCount(int64_t work, int threads) {
  constexpr int64_t kWorkPerTask = 64 * 1024;
  return static_cast<int>(std::clamp<int64_t>(work / kWorkPerTask, 1, threads));
}

int taskCountOfProducts(double multiplications, int threads) {
  constexpr double kMultiplicationsPerUnit = 4;
  constexpr double kPlenty = 1e15;
  return taskCount(std::llround(std::min(multiplications / kMultiplicationsPerUnit, kPlenty)),
                   threads);
}

void detail::runTasks(int tasks, void (*call)(const void* body, int task), const void* body) {
  if (!isForkedChild && !Teamwork::isAloneOnThisThread()) {
    poolOfProcess().run(tasks, call, body);
    return;
  }
  Job job(call, body, tasks, /*threads=*/1);
  job.runFrom(0);
  job.rethrow();
}

}  // namespace tapeless::kernels
