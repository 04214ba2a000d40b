#pragma once

#include <atomic>
#include <exception>
#include <mutex>

namespace tapeless::kernels {

/// The tasks of one `parallelFor`. Each thread that takes part is given one of the first tasks,
/// and those that remain go to whoever is done first.
class Job {
 public:
  using Call = void (*)(const void* body, int task);

  Job(Call call, const void* body, int tasks, int threads)
      : call_(call), body_(body), tasks_(tasks), nextTask_(threads), failedTask_(tasks) {}

  /// Runs `task`, and then remaining tasks until there are none.
  void runFrom(int task) noexcept;

  /// Rethrows the error of the lowest task that threw, once all have ended.
  void rethrow() const;

  static bool isRunningOnThisThread();

 private:
  int takeRemainingTask();

  Call call_;
  const void* body_;
  int tasks_;
  std::atomic<int> nextTask_;

  std::mutex errorMutex_;
  int failedTask_;
  std::exception_ptr error_;
};

}  // namespace tapeless::kernels
