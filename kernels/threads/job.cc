#include "kernels/threads/job.h"

#include "core/float_mode.h"

namespace tapeless::kernels {
namespace {

thread_local int runningJobs = 0;

}  // namespace

void Job::runFrom(int task) noexcept {
  const StandardFloatMode mode;
  ++runningJobs;
  for (; task < tasks_; task = takeRemainingTask()) {
    try {
      call_(body_, task);
    } catch (...) {
      const std::scoped_lock lock(errorMutex_);
      if (task < failedTask_) {
        failedTask_ = task;
        error_ = std::current_exception();
      }
    }
  }
  --runningJobs;
}

int Job::takeRemainingTask() {
  // Usually none remains, and then no thread writes to the cache line that all of them read.
  if (nextTask_.load(std::memory_order_relaxed) >= tasks_) return tasks_;
  return nextTask_.fetch_add(1, std::memory_order_relaxed);
}

void Job::rethrow() const {
  if (error_) std::rethrow_exception(error_);
}

bool Job::isRunningOnThisThread() { return runningJobs > 0; }

}  // namespace tapeless::kernels
