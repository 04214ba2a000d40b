#include "kernels/windows/max_pooling.h"

#include <limits>
#include <span>

#define HWY_TARGET_INCLUDE "kernels/windows/max_pooling.cc"
#include "kernels/routines/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapeless::kernels::HWY_NAMESPACE {
namespace {

/// Some channels of one window: where they lie in the images, from `input` on, and in the result.
struct PooledWindow {
  std::span<const int64_t> taps;
  int64_t input;
  int64_t output;
};

struct TakeMaxima {
  template <class D, class T = hn::TFromD<D>>
  static HWY_INLINE void apply(D d, const KernelArgs& args, const PooledWindow& window) {
    const T* images = args.in<T>(0) + window.input;
    auto peak = hn::Set(d, -std::numeric_limits<T>::infinity());
    for (const int64_t tap : window.taps) peak = maximum(hn::LoadU(d, images + tap), peak);
    hn::StoreU(peak, d, args.out<T>() + window.output);
  }
};

struct ShareAmongMaxima {
  template <class D, class T = hn::TFromD<D>>
  static HWY_INLINE void apply(D d, const KernelArgs& args, const PooledWindow& window) {
    const T* images = args.in<T>(0) + window.input;
    T* slopes = args.out<T>() + window.input;
    const auto peak = hn::LoadU(d, args.in<T>(1) + window.output);
    auto winners = hn::Zero(d);
    for (const int64_t tap : window.taps) {
      winners += hn::IfThenElseZero(hn::LoadU(d, images + tap) == peak, hn::Set(d, 1));
    }
    const auto share = hn::LoadU(d, args.in<T>(2) + window.output) / winners;
    for (const int64_t tap : window.taps) {
      const auto own = hn::IfThenElseZero(hn::LoadU(d, images + tap) == peak, share);
      hn::StoreU(hn::LoadU(d, slopes + tap) + own, d, slopes + tap);
    }
  }
};

/// Goes through the channels in vectors of `kWidth`, and through the rest in ever narrower ones.
template <class T, class Work, size_t kWidth>
HWY_INLINE void overChannels(const KernelArgs& args, PooledWindow window, int64_t channels) {
  constexpr auto kStep = static_cast<int64_t>(kWidth);
  for (; channels >= kStep; channels -= kStep, window.input += kStep, window.output += kStep) {
    Work::apply(hn::CappedTag<T, kWidth>(), args, window);
  }
  if constexpr (kWidth > 1) overChannels<T, Work, kWidth / 2>(args, window, channels);
}

template <class T, class Work>
void overWindows(const Windows& w, const KernelArgs& args, int64_t first, int64_t count,
                 std::byte* scratch) {
  auto* taps = reinterpret_cast<int64_t*>(scratch);
  size_t tapCount = 0;
  bool hasWholeList = false;  // All windows that lie inside have the same.
  WindowCursor cursor(w, first);
  for (int64_t pixel = first; pixel < first + count; ++pixel, cursor.next()) {
    const int64_t start = cursor.touchesPadding() ? 0 : cursor.origin();
    if (!hasWholeList || cursor.touchesPadding()) {
      tapCount = 0;
      cursor.forEachTap([&](int64_t tap) { taps[tapCount++] = (tap - start) * w.channels; });
      hasWholeList = !cursor.touchesPadding();
    }
    overChannels<T, Work, kLanes<Vector<T>>>(
        args, {{taps, tapCount}, start * w.channels, pixel * w.channels}, w.channels);
  }
}

MaxPooling maxPoolingLoops(DataType dtype) {
  if (dtype == DataType::FLOAT) {
    return {overWindows<float, TakeMaxima>, overWindows<float, ShareAmongMaxima>};
  }
  return {overWindows<double, TakeMaxima>, overWindows<double, ShareAmongMaxima>};
}

}  // namespace
}  // namespace tapeless::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapeless::kernels {

HWY_EXPORT(maxPoolingLoops);

MaxPooling MaxPooling::find(DataType dtype) { return HWY_DYNAMIC_DISPATCH(maxPoolingLoops)(dtype); }

}  // namespace tapeless::kernels
#endif
