#pragma once

#include <algorithm>

#include "kernels/parallel.h"
#include "kernels/windows/windows.h"

namespace tapeless::kernels {

template <class T, class Total = T>
void addRun(const T* from, Total* to, int64_t count) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) to[i] += from[i];
}

inline int taskCountOf(const Windows& w, int threads) {
  constexpr double kMultiplicationsPerMove = 8;
  const auto results = static_cast<double>(w.images * w.outputPixels() * w.channels);
  return taskCountOfProducts(results * static_cast<double>(w.taps()) * kMultiplicationsPerMove,
                             threads);
}

/// A kernel whose tasks share out the output pixels: `work(args, first, count)`.
template <class Work>
Kernel overOutputPixels(const Windows& w, const KernelOptions& options, const Work& work) {
  return {.run = [=, tasks = taskCountOf(w, options.threads)](const KernelArgs& args) {
    parallelFor(tasks, [&](int task) {
      const TaskRange range(w.images * w.outputPixels(), task, tasks);
      if (range.begin < range.end) work(args, range.begin, range.end - range.begin);
    });
  }};
}

/// A kernel that adds to images, which start as zeros. Windows overlap, so its tasks share out
/// whole images: `work(args, firstOutputPixel, count, scratch)`.
template <class T, class Work>
Kernel addingToImages(const Windows& w, int wantedTasks, size_t taskBytes, const Work& work) {
  const auto tasks = static_cast<int>(std::clamp<int64_t>(w.images, 1, wantedTasks));
  const int64_t imageSize = w.inputPixels() * w.channels;
  const auto run = [=](const KernelArgs& args) {
    parallelFor(tasks, [&](int task) {
      const TaskRange range(w.images, task, tasks);
      // Several small images at a time, which are still cached when they are added to.
      constexpr int64_t kCachedElements = int64_t{16} * 1024;
      const int64_t together = ceilDiv(kCachedElements, imageSize);
      for (int64_t image = range.begin; image < range.end; image += together) {
        const int64_t count = std::min(together, range.end - image);
        std::fill_n(args.out<T>() + image * imageSize, count * imageSize, T{0});
        if (w.outputPixels() == 0) continue;
        work(args, image * w.outputPixels(), count * w.outputPixels(),
             args.scratch + task * alignUp(taskBytes));
      }
    });
  };
  return {.run = run, .scratchBytes = alignUp(taskBytes) * tasks};
}

}  // namespace tapeless::kernels
