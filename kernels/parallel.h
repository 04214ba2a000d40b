#pragma once

#include <cstdint>

namespace tapeless::kernels {

/// The threads that a run starting now, on this thread, may use: at most `limit` (0 for no limit).
/// That is as many as were asked of OpenMP, or else the process's cores within its CPU quota, even
/// if this thread is pinned. It is 1 inside a task, an OpenMP region or a forked child.
int availableThreads(int limit);

/// How many tasks to split `work` into, where one unit is about one element's load and store.
/// It is 1 unless the work pays for waking the workers.
int taskCount(int64_t work, int threads);

/// The same for matrix products with so many multiplications in all.
int taskCountOfProducts(double multiplications, int threads);

/// The half-open range of `count` items that falls to one of `tasks` tasks.
struct TaskRange {
  TaskRange(int64_t count, int task, int tasks)
      : begin(count * task / tasks), end(count * (task + 1) / tasks) {}
  int64_t begin;
  int64_t end;
};

namespace detail {
void runTasks(int tasks, void (*call)(const void* body, int task), const void* body);
}  // namespace detail

/// Calls `body(task)` for each task below `tasks`, and rethrows the error of the lowest that threw.
/// The caller runs those that no worker is free to take, so no task may wait for another.
template <class Body>
void parallelFor(int tasks, const Body& body) {
  if (tasks == 1) {
    body(0);
    return;
  }
  detail::runTasks(
      tasks, [](const void* erased, int task) { (*static_cast<const Body*>(erased))(task); },
      &body);
}

}  // namespace tapeless::kernels
