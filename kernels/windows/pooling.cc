#include "kernels/windows/pooling.h"

#include <cmath>
#include <limits>

#include "kernels/element_types.h"
#include "kernels/windows/window_tasks.h"

namespace tapeless::kernels {
namespace {

template <class T>
void raiseToRun(const T* from, T* to, int64_t count) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) {
    const T larger = from[i] > to[i] ? from[i] : to[i];  // Keeps a NaN that is there.
    to[i] = std::isnan(from[i]) ? from[i] : larger;
  }
}

template <class T, auto kFold>
Kernel pool(const Windows& w, T identity, const KernelOptions& options) {
  return overOutputPixels(w, options, [=](const KernelArgs& args, int64_t first, int64_t count) {
    const int64_t channels = w.channels;
    T* result = args.out<T>() + first * channels;
    for (WindowCursor cursor(w, first); count > 0; --count, cursor.next(), result += channels) {
      std::fill_n(result, channels, identity);
      cursor.forEachTap(
          [&](int64_t pixel) { kFold(args.in<T>(0) + pixel * channels, result, channels); });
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

/// Adds `amounts` where `values` equal `maxima`.
template <class T>
void addAtMaxima(const T* values, const T* maxima, const T* amounts, T* to, int64_t count) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) {
    const T amount = amounts[i];
    to[i] += values[i] == maxima[i] ? amount : T{0};
  }
}

template <class T>
void shareAmongMaxima(const Windows& w, const KernelArgs& args, int64_t first, int64_t count,
                      T* shares) {
  const int64_t channels = w.channels;
  const T* images = args.in<T>(0);
  T* ones = shares + channels;
  std::fill_n(ones, channels, T{1});
  WindowCursor cursor(w, first);
  for (int64_t output = first; output < first + count; ++output, cursor.next()) {
    const T* maxima = args.in<T>(1) + output * channels;
    const T* gradients = args.in<T>(2) + output * channels;
    std::fill_n(shares, channels, T{0});
    cursor.forEachTap([&](int64_t pixel) {
      addAtMaxima(images + pixel * channels, maxima, ones, shares, channels);
    });
#pragma omp simd
    for (int64_t i = 0; i < channels; ++i) shares[i] = gradients[i] / shares[i];
    cursor.forEachTap([&](int64_t pixel) {
      addAtMaxima(images + pixel * channels, maxima, shares, args.out<T>() + pixel * channels,
                  channels);
    });
  }
}

}  // namespace

Kernel sumPool(DataType dtype, const Windows& w, const KernelOptions& options) {
  constexpr int64_t kLongestFloatSum = 64;
  if (dtype == DataType::FLOAT && w.taps() > kLongestFloatSum) return sumLongWindows(w, options);
  return visitReal(dtype, [&]<class T>() { return pool<T, addRun<T>>(w, 0, options); });
}

Kernel maxPool(DataType dtype, const Windows& w, const KernelOptions& options) {
  return visitReal(dtype, [&]<class T>() {
    return pool<T, raiseToRun<T>>(w, -std::numeric_limits<T>::infinity(), options);
  });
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
    const auto work = [=](const KernelArgs& args, int64_t first, int64_t count,
                          std::byte* scratch) {
      shareAmongMaxima(w, args, first, count, reinterpret_cast<T*>(scratch));
    };
    return addingToImages<T>(w, taskCountOf(w, options.threads), 2 * w.channels * sizeof(T), work);
  });
}

}  // namespace tapeless::kernels
