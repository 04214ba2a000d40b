#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>

#include "kernels/threads/core_set.h"
#include "kernels/threads/job.h"
#include "kernels/threads/worker.h"

namespace tapeless::kernels {

/// Workers that any number of callers share, started as they are needed. A caller gets those that
/// are free and does the rest itself, so calls may nest.
class ThreadPool {
 public:
  /// The workers run on `cores`. There are fewer of them than `threads`, since the caller works
  /// too, unless a single call has more tasks than that.
  ThreadPool(const CoreSet& cores, int threads) : cores_(cores), threads_(threads) {}

  int threads() const { return threads_; }

  /// Calls `call(body, task)` for each task below `tasks`, and rethrows the error of the lowest one
  /// that threw. Task 0 runs on this thread, and each other one normally where it ran last time.
  /// Once the workers are there, it neither allocates nor locks.
  void run(int tasks, Job::Call call, const void* body);

 private:
  static constexpr int kMaxWorkers = 1023;

  struct Team;

  Team reserve(int wanted);
  /// Null if the pool has `limit` workers, or no thread can be started now.
  Worker* startReservedWorker(int limit);

  CoreSet cores_;
  int threads_;
  std::atomic<int> size_ = 0;
  std::array<std::unique_ptr<Worker>, kMaxWorkers> workers_;

  std::mutex growing_;
  std::chrono::steady_clock::time_point nextAttempt_;
};

}  // namespace tapeless::kernels
