#pragma once

#include <cstdint>

namespace tapeless::kernels {

/// The threads that a run starting now, on this thread, may use: at most `limit` (0 for no limit),
/// and 1 inside the caller's own OpenMP region or in a forked child, whose workers are gone.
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

/// Calls `body(task)` for each task below `tasks`, on a thread each, or one after the other while
/// another process is taking the cores. Rethrows the error of the lowest task that threw.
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

/// While one lives, oneDNN and OpenBLAS start no threads from this one. They are always run so,
/// on work that `parallelFor` has split: their own threading hangs when the count changes between
/// making and running a primitive, and cannot step back when the cores are contended.
class SerialScope {
 public:
  SerialScope();
  ~SerialScope();
  SerialScope(const SerialScope&) = delete;
  SerialScope& operator=(const SerialScope&) = delete;

 private:
  int previous_;
};

}  // namespace tapeless::kernels
