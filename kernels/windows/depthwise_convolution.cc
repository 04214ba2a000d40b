#include "kernels/element_types.h"
#include "kernels/task_sums.h"
#include "kernels/windows/convolution.h"
#include "kernels/windows/window_tasks.h"

namespace tapeless::kernels {
namespace {

template <class T>
void addProducts(const T* a, const T* b, T* to, int64_t count) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) to[i] += a[i] * b[i];
}

/// Calls `visit(x, w, y)` with the offsets of the channels that meet, for each tap of some pixels.
template <class Visit>
void forEachMeeting(const Windows& windows, int64_t first, int64_t count, const Visit& visit) {
  const int64_t channels = windows.channels;
  WindowCursor cursor(windows, first);
  for (int64_t output = first; output < first + count; ++output, cursor.next()) {
    cursor.forEachRun([&](int64_t tap, int64_t taps, int64_t pixel) {
      for (int64_t i = 0; i < taps; ++i) {
        visit((pixel + i) * channels, (tap + i) * channels, output * channels);
      }
    });
  }
}

template <class T>
Kernel depthwiseOutput(const Windows& windows, const KernelOptions& options) {
  return overOutputPixels(
      windows, options, [=](const KernelArgs& args, int64_t first, int64_t count) {
        std::fill_n(args.out<T>() + first * windows.channels, count * windows.channels, T{0});
        forEachMeeting(windows, first, count, [&](int64_t x, int64_t w, int64_t y) {
          addProducts(args.in<T>(0) + x, args.in<T>(1) + w, args.out<T>() + y, windows.channels);
        });
      });
}

template <class T>
Kernel depthwiseInputGradient(const Windows& windows, const KernelOptions& options) {
  const auto work = [=](const KernelArgs& args, int64_t first, int64_t count, std::byte*) {
    forEachMeeting(windows, first, count, [&](int64_t x, int64_t w, int64_t y) {
      addProducts(args.in<T>(0) + y, args.in<T>(1) + w, args.out<T>() + x, windows.channels);
    });
  };
  return addingToImages<T>(windows, taskCountOf(windows, options.threads), 0, work);
}

template <class T>
Kernel depthwiseFilterGradient(const Windows& windows, const KernelOptions& options) {
  const int tasks = taskCountOf(windows, options.threads);
  const int64_t size = windows.taps() * windows.channels;
  const TaskSums sums(dataTypeOf<T>, size, tasks);
  const size_t taskBytes = alignUp(size * sizeof(T));
  const auto run = [=](const KernelArgs& args) {
    parallelFor(tasks, [&](int task) {
      constexpr int64_t kLongestSum = 256;  // Bounds the rounding error.
      auto* total = reinterpret_cast<T*>(sums.termOf(task, args));
      auto* part = reinterpret_cast<T*>(args.scratch + sums.scratchBytes() + task * taskBytes);
      std::fill_n(total, size, T{0});
      const TaskRange range(windows.images * windows.outputPixels(), task, tasks);
      for (int64_t first = range.begin; first < range.end; first += kLongestSum) {
        std::fill_n(part, size, T{0});
        forEachMeeting(windows, first, std::min(kLongestSum, range.end - first),
                       [&](int64_t x, int64_t w, int64_t y) {
                         addProducts(args.in<T>(0) + x, args.in<T>(1) + y, part + w,
                                     windows.channels);
                       });
        addRun(part, total, size);
      }
    });
    sums.finish(args);
  };
  return {.run = run, .scratchBytes = sums.scratchBytes() + taskBytes * tasks};
}

}  // namespace

Kernel convolveEachChannel(const Convolution& problem, const KernelOptions& options) {
  if (problem.groupChannels() != 1 || problem.groupFilters() != 1) return {};
  return visitReal(problem.dtype, [&]<class T>() {
    if (problem.result == Convolution::Result::Output) {
      return depthwiseOutput<T>(problem.windows, options);
    }
    return problem.result == Convolution::Result::InputGradient
               ? depthwiseInputGradient<T>(problem.windows, options)
               : depthwiseFilterGradient<T>(problem.windows, options);
  });
}

}  // namespace tapeless::kernels
