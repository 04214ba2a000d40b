#include "kernels/parallel.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <exception>

#include <omp.h>
#include <pthread.h>

#include "core/float_mode.h"

namespace tapeless::kernels {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

std::atomic<bool> isForkedChild{false};
[[maybe_unused]] const int kForkHandler =
    pthread_atfork(nullptr, nullptr, [] { isForkedChild = true; });

/// Notices when workers are not being given a core. Each region then waits out a time slice of
/// the operating system, which is far slower than running serially.
class StallGuard {
 public:
  bool isPausing(Clock::time_point now) const { return now < pauseEnd_; }

  /// `serial` is what the region would have taken on this thread alone.
  void record(Clock::time_point end, Clock::duration taken, Clock::duration serial) {
    // Time gained by earlier regions pays for a lone hiccup, such as waking a sleeping worker.
    credit_ = std::min<Clock::duration>(credit_ + serial - taken, kMaxCredit);
    if (credit_ == kMaxCredit) pause_ = kShortestPause;
    if (credit_ > -kMaxDebt) return;
    pauseEnd_ = end + pause_;
    pause_ = std::min<Clock::duration>(pause_ * 2, kLongestPause);
    credit_ = {};
  }

 private:
  static constexpr auto kMaxCredit = 10ms;
  static constexpr auto kMaxDebt = 2ms;
  static constexpr auto kShortestPause = 20ms;
  static constexpr auto kLongestPause = 500ms;

  Clock::duration credit_{};
  Clock::duration pause_ = kShortestPause;
  Clock::time_point pauseEnd_;
};

}  // namespace

int availableThreads(int limit) {
  if (limit == 1 || isForkedChild || omp_in_parallel() != 0) return 1;
  return limit > 0 ? std::min(limit, omp_get_max_threads()) : omp_get_max_threads();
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
  thread_local StallGuard guard;
  const Clock::time_point start = Clock::now();
  if (guard.isPausing(start)) {
    for (int task = 0; task < tasks; ++task) call(body, task);
    return;
  }

  Clock::duration firstTaskTime{};
  std::exception_ptr error;
  int failedTask = tasks;
#pragma omp parallel num_threads(tasks)
  for (int task = omp_get_thread_num(); task < tasks; task += omp_get_num_threads()) {
    const StandardFloatMode mode;
    const Clock::time_point taskStart = task == 0 ? Clock::now() : start;
    try {
      call(body, task);
    } catch (...) {
#pragma omp critical(tapeless_task_error)
      if (task < failedTask) {
        failedTask = task;
        error = std::current_exception();
      }
    }
    if (task == 0) firstTaskTime = Clock::now() - taskStart;
  }
  const Clock::time_point end = Clock::now();
  guard.record(end, end - start, firstTaskTime * tasks);
  if (error) std::rethrow_exception(error);
}

SerialScope::SerialScope() : previous_(omp_get_max_threads()) { omp_set_num_threads(1); }
SerialScope::~SerialScope() { omp_set_num_threads(previous_); }

}  // namespace tapeless::kernels
