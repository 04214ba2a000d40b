#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>

#include "kernels/parallel.h"
#include "tapeless/kernels/kernel.h"

namespace tapeless::kernels {

/// Units of work whose results do not depend on which task does them. Each task begins with a run
/// of its own, and then helps with those of others, so that one slow core does not hold up the
/// rest.
class SharedUnits {
 public:
  SharedUnits(int64_t units, int tasks) : runCount_(std::min(tasks, kMostRuns)) {
    for (int i = 0; i < runCount_; ++i) {
      const TaskRange range(units, i, runCount_);
      runs_[i].next.store(range.begin, std::memory_order_relaxed);
      runs_[i].end = range.end;
    }
  }

  /// Calls `visit(unit)` for each unit that falls to this task, which may be none.
  template <class Visit>
  void take(int task, const Visit& visit) {
    for (int i = 0; i < runCount_; ++i) {
      Run& run = runs_[(task + i) % runCount_];
      for (int64_t unit = run.next++; unit < run.end; unit = run.next++) visit(unit);
    }
  }

 private:
  static constexpr int kMostRuns = 16;

  struct alignas(kAlignment) Run {
    std::atomic<int64_t> next;
    int64_t end;
  };

  int runCount_;
  std::array<Run, kMostRuns> runs_;
};

}  // namespace tapeless::kernels
