#include "kernels/threads/thread_pool.h"

#include <algorithm>
#include <exception>

namespace tapeless::kernels {

/// The workers that one caller has reserved, in the order of their tasks.
struct ThreadPool::Team {
  void add(Worker& worker) {
    worker.setNextReserved(nullptr);
    if (last != nullptr) last->setNextReserved(&worker);
    if (first == nullptr) first = &worker;
    last = &worker;
    ++size;
  }

  /// `visit` may release the worker.
  template <class Visit>
  void forEach(const Visit& visit) const {
    for (Worker* next = first; next != nullptr;) {
      Worker& worker = *next;
      next = worker.nextReserved();
      visit(worker);
    }
  }

  Worker* first = nullptr;
  Worker* last = nullptr;
  int size = 0;
};

void ThreadPool::run(int tasks, Job::Call call, const void* body) {
  const Team team = reserve(tasks - 1);
  Job job(call, body, tasks, team.size + 1);
  int task = 0;
  team.forEach([&](Worker& worker) { worker.offer(job, ++task); });
  std::atomic_thread_fence(std::memory_order_seq_cst);
  team.forEach([](Worker& worker) { worker.wake(); });
  const auto start = std::chrono::steady_clock::now();
  job.runFrom(0);
  team.forEach([](Worker& worker) { worker.runUnclaimedOffer(); });
  team.forEach([&](Worker& worker) { worker.release(start); });
  job.rethrow();
}

ThreadPool::Team ThreadPool::reserve(int wanted) {
  // Each caller starts where it last found a free worker, so callers settle on different ones.
  thread_local int home = 0;
  const int start = home;
  const int size = size_.load(std::memory_order_acquire);
  Team team;
  for (int i = 0; i < size && team.size < wanted; ++i) {
    const int index = (start + i) % size;
    if (!workers_[index]->tryReserve()) continue;
    if (team.size == 0) home = index;
    team.add(*workers_[index]);
  }
  const int limit = std::min(std::max(wanted, threads_ - 1), kMaxWorkers);
  while (team.size < wanted) {
    Worker* worker = startReservedWorker(limit);
    if (worker == nullptr) break;
    if (team.size == 0) home = size;
    team.add(*worker);
  }
  return team;
}

Worker* ThreadPool::startReservedWorker(int limit) {
  if (size_ >= limit) return nullptr;
  const std::unique_lock lock(growing_, std::try_to_lock);
  const auto now = std::chrono::steady_clock::now();
  if (!lock || size_ >= limit || now < nextAttempt_) return nullptr;
  std::unique_ptr<Worker>& worker = workers_[size_];
  try {
    worker = std::make_unique<Worker>(cores_);
  } catch (const std::exception&) {
    nextAttempt_ = now + std::chrono::seconds(1);  // Failing takes longer than many a task.
    return nullptr;
  }
  worker->tryReserve();
  ++size_;
  return worker.get();
}

}  // namespace tapeless::kernels
