#pragma once

#include <optional>

#include "kernels/threads/core_set.h"

// The engine runs nothing on OpenMP, but oneDNN and OpenBLAS load its runtime, and the host may use
// it. LLVM's runtime resets a thread's affinity at that thread's first call, and in every forked
// child. All calls go through this file, which undoes both.

namespace tapeless::kernels {

/// Whether this thread is in a parallel region of the host's.
bool isInOpenMpRegion();

/// The count that OMP_NUM_THREADS, or omp_set_num_threads on this thread, has asked for. A call
/// that asks for as many threads as there are cores looks like no call.
std::optional<int> threadsAskedOfOpenMp();

/// The cores of OpenMP's places. Under OMP_PROC_BIND the runtime pins the main thread as it loads,
/// and only these still tell which cores the process was given.
CoreSet coresOfOpenMp();

/// While one lives, oneDNN and OpenBLAS start no threads from this one. Every call to them needs
/// one, and gets work that `parallelFor` has split.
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
