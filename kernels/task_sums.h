#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/routines.h"
#include "tapeless/kernels/kernel.h"

namespace tapeless::kernels {

/// A result to which every task contributes a term. The first task writes to the result itself and
/// the others to the start of scratch memory. They are added in order, so the bits are fixed.
class TaskSums {
 public:
  TaskSums(DataType dtype, int64_t count, int tasks)
      : add_(findMap(Routine::Add, dtype)),
        count_(count),
        termBytes_(alignUp(count * sizeOf(dtype))),
        tasks_(tasks) {}

  size_t scratchBytes() const { return termBytes_ * (tasks_ - 1); }

  std::byte* termOf(int task, const KernelArgs& args) const {
    return task == 0 ? args.out() : args.scratch + (task - 1) * termBytes_;
  }

  void finish(const KernelArgs& args) const {
    for (int task = 1; task < tasks_; ++task) {
      applyMap(add_, args.out(), termOf(task, args), args.out(), count_);
    }
  }

 private:
  MapRoutine add_;
  int64_t count_;
  size_t termBytes_;
  int tasks_;
};

}  // namespace tapeless::kernels
