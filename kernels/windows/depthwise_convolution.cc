#include <algorithm>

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

/// Adds to the filters' gradient the terms of some output pixels that lie in one row.
template <class T>
void addTermsOfRow(const Windows& windows, ColumnDots dots, const KernelArgs& args, int64_t first,
                   int64_t count, T* totals) {
  const WindowAxis& across = windows.axes[2];
  const int64_t channels = windows.channels;
  const int64_t firstColumn = first % across.output;
  // With the taps along a row left out, a cursor finds the input's rows.
  Windows rows = windows;
  rows.axes[2] = {};
  WindowCursor(rows, first / across.output).forEachRun([&](int64_t rowTap, int64_t, int64_t row) {
    for (int64_t tap = 0; tap < across.taps; ++tap) {
      const int64_t shift = tap * across.dilation - across.padding;
      const auto firstReaching = [&](int64_t position) {
        return ceilDiv(std::max<int64_t>(position - shift, 0), across.stride);
      };
      const int64_t begin = std::max(firstColumn, firstReaching(0));
      const int64_t end = std::min(firstColumn + count, firstReaching(across.input));
      if (begin >= end) continue;
      dots(args.in<T>(0) + (row * across.input + begin * across.stride + shift) * channels,
           across.stride * channels, args.in<T>(1) + (first - firstColumn + begin) * channels,
           channels, end - begin, channels, totals + (rowTap * across.taps + tap) * channels);
    }
  });
}

template <class T>
Kernel depthwiseFilterGradient(const Windows& windows, const KernelOptions& options) {
  const int tasks = taskCountOf(windows, options.threads);
  const int64_t size = windows.taps() * windows.channels;
  const TaskSums sums(dataTypeOf<T>, size, tasks);
  const size_t taskBytes = alignUp(size * sizeof(T));
  const auto run = [=, dots = findColumnDots(dataTypeOf<T>)](const KernelArgs& args) {
    parallelFor(tasks, [&](int task) {
      constexpr int64_t kLongestSum = 256;  // Bounds the rounding error.
      auto* total = reinterpret_cast<T*>(sums.termOf(task, args));
      auto* part = reinterpret_cast<T*>(args.scratch + sums.scratchBytes() + task * taskBytes);
      std::fill_n(total, size, T{0});
      const TaskRange range(windows.images * windows.outputPixels(), task, tasks);
      for (int64_t first = range.begin; first < range.end; first += kLongestSum) {
        std::fill_n(part, size, T{0});
        const int64_t end = std::min(first + kLongestSum, range.end);
        for (int64_t pixel = first; pixel < end;) {
          const int64_t width = windows.axes[2].output;
          const int64_t count = std::min(width - pixel % width, end - pixel);
          addTermsOfRow(windows, dots, args, pixel, count, part);
          pixel += count;
        }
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
