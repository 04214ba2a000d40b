#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <thread>

#include "kernels/threads/core_set.h"
#include "kernels/threads/job.h"

namespace tapeless::kernels {

/// A thread that runs the tasks that it is offered. Between them it spins briefly, and then sleeps.
///
/// A caller uses it in this order: `tryReserve`, `offer`, `wake`, `runUnclaimedOffer`, `release`.
/// Only the last waits, and only for a task that has begun.
class Worker {
 public:
  /// Throws std::system_error if the thread cannot be started.
  explicit Worker(const CoreSet& cores);
  ~Worker();
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  /// Fails if another caller has this worker.
  bool tryReserve();
  void offer(Job& job, int task);
  /// A sequentially consistent fence must come between `offer` and this. One serves all workers.
  void wake();
  /// Takes the offer back and runs it on this thread, unless the worker has begun it.
  void runUnclaimedOffer();
  /// Waits for the task to end, and frees the worker for other callers.
  void release(std::chrono::steady_clock::time_point jobStart);

  /// The list of the workers that one caller has reserved. Only that caller may use it.
  Worker* nextReserved() const { return nextReserved_; }
  void setNextReserved(Worker* worker) { nextReserved_ = worker; }

 private:
  /// `Awaited` is `Running` with a caller that sleeps until the task ends. A futex has 32 bits.
  enum class State : uint32_t { Idle, Offered, Running, Awaited, Stopping };

  /// Processors fetch cache lines in pairs.
  static constexpr size_t kApart = 128;

  void serve();
  void sleepUnlessNeeded();

  // The worker leaves these alone while it is awake, so they stay in the caller's cache.
  std::atomic<bool> isReserved_ = false;
  Worker* nextReserved_ = nullptr;
  std::atomic<uint32_t> isAsleep_ = 0;
  std::thread thread_;

  // The one cache line that goes back and forth.
  alignas(kApart) std::atomic<State> state_ = State::Idle;
  Job* job_ = nullptr;
  int task_ = 0;
};

}  // namespace tapeless::kernels
