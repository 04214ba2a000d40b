#pragma once

#include <array>

#include <pthread.h>
#include <sched.h>
#include <sys/types.h>

namespace tapeless::kernels {

/// The cores that a thread may run on: its affinity.
class CoreSet {
 public:
  /// Empty if the system does not tell.
  static CoreSet ofThread(pid_t thread);
  static CoreSet ofThisThread() { return ofThread(0); }

  int count() const;
  void add(int core);
  void add(const CoreSet& other);
  bool operator==(const CoreSet& other) const;

  /// Leaves the thread as it is if the system refuses, as it does for an empty set.
  void applyTo(pthread_t thread) const;

 private:
  std::array<cpu_set_t, 8> bits_{};  // Linux has at most 8192 cores, and one of these holds 1024.
};

}  // namespace tapeless::kernels
