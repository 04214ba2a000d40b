#include "kernels/windows/patches.h"

#include <algorithm>
#include <cstring>

#include "kernels/element_types.h"
#include "kernels/windows/window_tasks.h"

namespace tapeless::kernels {
namespace {

/// Calls `visit(offsetInPatch, offsetInImages, count)` for each dense run of one patch.
template <class Visit>
void forEachRunOfPatch(const WindowCursor& cursor, int64_t channels, int64_t allChannels,
                       const Visit& visit) {
  cursor.forEachRun([&](int64_t tap, int64_t count, int64_t pixel) {
    if (channels == allChannels) return visit(tap * channels, pixel * channels, count * channels);
    for (int64_t i = 0; i < count; ++i) {
      visit((tap + i) * channels, (pixel + i) * allChannels, channels);
    }
  });
}

}  // namespace

template <class T>
void gatherPatches(const Windows& windows, const PatchRange& range, const T* images, T fill,
                   T* patches) {
  const int64_t size = windows.taps() * range.channels;
  WindowCursor cursor(windows, range.first);
  for (int64_t i = 0; i < range.count; ++i, cursor.next(), patches += size) {
    if (cursor.touchesPadding()) std::fill_n(patches, size, fill);
    forEachRunOfPatch(cursor, range.channels, windows.channels,
                      [&](int64_t to, int64_t from, int64_t count) {
                        std::memcpy(patches + to, images + from, count * sizeof(T));
                      });
  }
}

template <class T>
void scatterPatches(const Windows& windows, const PatchRange& range, const T* patches, T* images) {
  const int64_t size = windows.taps() * range.channels;
  WindowCursor cursor(windows, range.first);
  for (int64_t i = 0; i < range.count; ++i, cursor.next(), patches += size) {
    forEachRunOfPatch(cursor, range.channels, windows.channels,
                      [&](int64_t from, int64_t to, int64_t count) {
                        addRun(patches + from, images + to, count);
                      });
  }
}

template void gatherPatches(const Windows&, const PatchRange&, const float*, float, float*);
template void gatherPatches(const Windows&, const PatchRange&, const double*, double, double*);
template void gatherPatches(const Windows&, const PatchRange&, const uint8_t*, uint8_t, uint8_t*);
template void scatterPatches(const Windows&, const PatchRange&, const float*, float*);
template void scatterPatches(const Windows&, const PatchRange&, const double*, double*);

Kernel extractPatches(DataType dtype, const Windows& w, double fill, const KernelOptions& options) {
  return visitReal(dtype, [&]<class T>() {
    return overOutputPixels(w, options, [=](const KernelArgs& args, int64_t first, int64_t count) {
      gatherPatches(w, {first, count, w.channels}, args.in<T>(0), static_cast<T>(fill),
                    args.out<T>() + first * w.taps() * w.channels);
    });
  });
}

Kernel addPatches(DataType dtype, const Windows& w, const KernelOptions& options) {
  return visitReal(dtype, [&]<class T>() {
    const auto work = [=](const KernelArgs& args, int64_t first, int64_t count, std::byte*) {
      scatterPatches(w, {first, count, w.channels}, args.in<T>(0) + first * w.taps() * w.channels,
                     args.out<T>());
    };
    return addingToImages<T>(w, taskCountOf(w, options.threads), 0, work);
  });
}

}  // namespace tapeless::kernels
