#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/parallel.h"
#include "tapeless/kernels/kernel.h"

namespace tapeless::kernels {

/// A kernel that partly sorts each row along the last axis. Its tasks share out the rows and call
/// `work(args, row, entries)`, where `entries` is scratch memory with an `Entry` for each element
/// of a row.
template <class Entry, class Work>
Kernel rankingEachRow(const Shape& shape, const KernelOptions& options, const Work& work) {
  constexpr int64_t kWorkPerElement = 8;
  const int64_t length = shape[-1];
  const int64_t rows = length == 0 ? 0 : shape.size() / length;
  const int tasks = static_cast<int>(
      std::clamp<int64_t>(rows, 1, taskCount(shape.size() * kWorkPerElement, options.threads)));
  const auto run = [=](const KernelArgs& args) {
    parallelFor(tasks, [&](int task) {
      Entry* entries = reinterpret_cast<Entry*>(args.scratch) + task * length;
      const TaskRange range(rows, task, tasks);
      for (int64_t row = range.begin; row < range.end; ++row) work(args, row, entries);
    });
  };
  return {.run = run, .scratchBytes = tasks * length * sizeof(Entry)};
}

}  // namespace tapeless::kernels
