#include "kernels/windows/pooling.h"

#include <algorithm>
#include <array>
#include <functional>

#include "kernels/element_types.h"
#include "kernels/windows/max_pooling.h"
#include "kernels/windows/window_tasks.h"

namespace tapeless::kernels {
namespace {

template <class T>
Kernel sumWindows(const Windows& w, const KernelOptions& options) {
  return overOutputPixels(w, options, [=](const KernelArgs& args, int64_t first, int64_t count) {
    const int64_t channels = w.channels;
    T* result = args.out<T>() + first * channels;
    for (WindowCursor cursor(w, first); count > 0; --count, cursor.next(), result += channels) {
      std::fill_n(result, channels, T{0});
      cursor.forEachTap(
          [&](int64_t pixel) { addRun(args.in<T>(0) + pixel * channels, result, channels); });
    }
  });
}

/// Sums FLOAT in DOUBLE, so that the rounding error does not grow with the window.
Kernel sumLongWindows(const Windows& w, const KernelOptions& options) {
  return overOutputPixels(w, options, [=](const KernelArgs& args, int64_t first, int64_t count) {
    constexpr int64_t kChannelsAtOnce = 256;
    std::array<double, kChannelsAtOnce> totals;
    float* result = args.out<float>() + first * w.channels;
    for (WindowCursor cursor(w, first); count > 0; --count, cursor.next()) {
      for (int64_t channel = 0; channel < w.channels; channel += kChannelsAtOnce) {
        const int64_t length = std::min(kChannelsAtOnce, w.channels - channel);
        std::fill_n(totals.begin(), length, 0);
        cursor.forEachTap([&](int64_t pixel) {
          addRun(args.in<float>(0) + pixel * w.channels + channel, totals.data(), length);
        });
        result = std::transform(totals.begin(), totals.begin() + length, result,
                                [](double total) { return static_cast<float>(total); });
      }
    }
  });
}

}  // namespace

Kernel sumPool(DataType dtype, const Windows& w, const KernelOptions& options) {
  constexpr int64_t kLongestFloatSum = 64;
  if (dtype == DataType::FLOAT && w.taps() > kLongestFloatSum) return sumLongWindows(w, options);
  return visitReal(dtype, [&]<class T>() { return sumWindows<T>(w, options); });
}

Kernel maxPool(DataType dtype, const Windows& w, const KernelOptions& options) {
  const int tasks = taskCountOf(w, options.threads);
  const size_t taskBytes = alignUp(MaxPooling::scratchBytes(w));
  const auto run = [=, pool = MaxPooling::find(dtype).maxima](const KernelArgs& args) {
    parallelFor(tasks, [&](int task) {
      const TaskRange range(w.images * w.outputPixels(), task, tasks);
      if (range.begin == range.end) return;
      pool(w, args, range.begin, range.end - range.begin, args.scratch + task * taskBytes);
    });
  };
  return {.run = run, .scratchBytes = taskBytes * tasks};
}

Kernel spreadOverWindows(DataType dtype, const Windows& w, const KernelOptions& options) {
  return visitReal(dtype, [&]<class T>() {
    const auto work = [=](const KernelArgs& args, int64_t first, int64_t count, std::byte*) {
      const int64_t channels = w.channels;
      const T* values = args.in<T>(0) + first * channels;
      for (WindowCursor cursor(w, first); count > 0; --count, cursor.next(), values += channels) {
        cursor.forEachTap(
            [&](int64_t pixel) { addRun(values, args.out<T>() + pixel * channels, channels); });
      }
    };
    return addingToImages<T>(w, taskCountOf(w, options.threads), 0, work);
  });
}

Kernel maxPoolGradient(DataType dtype, const Windows& w, const KernelOptions& options) {
  return visitReal(dtype, [&]<class T>() {
    return addingToImages<T>(w, taskCountOf(w, options.threads), MaxPooling::scratchBytes(w),
                             std::bind_front(MaxPooling::find(dtype).gradient, w));
  });
}

}  // namespace tapeless::kernels
