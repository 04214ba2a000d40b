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

/// Output pixels that are further apart than this have windows that share no input pixel.
inline int64_t reachOfWindows(const Windows& w) {
  int64_t inner = w.outputPixels();
  for (const WindowAxis& axis : w.axes) {
    inner /= std::max<int64_t>(axis.output, 1);
    if (axis.output > 1) return (ceilDiv(axis.span(), axis.stride) + 1) * inner;
  }
  return 1;
}

/// For fewer images than tasks. Each task has two bands of output pixels. All do their first, and
/// then all do their second, so bands that are done at once lie a whole band apart.
template <class T, class Work>
Kernel addingByBands(const Windows& w, int tasks, size_t taskBytes, const Work& work) {
  const auto run = [=](const KernelArgs& args) {
    parallelFor(tasks, [&](int task) {
      const TaskRange range(w.images * w.inputPixels() * w.channels, task, tasks);
      std::fill(args.out<T>() + range.begin, args.out<T>() + range.end, T{0});
    });
    for (const int band : {0, 1}) {
      parallelFor(tasks, [&](int task) {
        const TaskRange range(w.images * w.outputPixels(), 2 * task + band, 2 * tasks);
        work(args, range.begin, range.end - range.begin, args.scratch + task * alignUp(taskBytes));
      });
    }
  };
  return {.run = run, .scratchBytes = alignUp(taskBytes) * tasks};
}

/// A kernel that adds to images, which start as zeros: `work(args, firstOutputPixel, count,
/// scratch)`. Windows overlap, so its tasks share out whole images, if there are enough.
template <class T, class Work>
Kernel addingToImages(const Windows& w, int wantedTasks, size_t taskBytes, const Work& work) {
  const int64_t bands = w.outputPixels() == 0 ? 0 : w.images * w.outputPixels() / reachOfWindows(w);
  const auto banded = static_cast<int>(std::min<int64_t>(wantedTasks, bands / 2));
  if (banded > w.images) return addingByBands<T>(w, banded, taskBytes, work);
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
