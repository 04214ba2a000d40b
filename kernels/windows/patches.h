#pragma once

#include "kernels/windows/windows.h"

/// A patch is all that one window sees: [taps, channels].
namespace tapeless::kernels {

/// The patches of some neighbouring output pixels, of the first few channels.
struct PatchRange {
  int64_t first;
  int64_t count;
  int64_t channels;
};

/// Writes the patches densely, with `fill` in the padding.
template <class T>
void gatherPatches(const Windows& windows, const PatchRange& range, const T* images, T fill,
                   T* patches);

/// The transpose of that: adds each element to where it would be taken from.
template <class T>
void scatterPatches(const Windows& windows, const PatchRange& range, const T* patches, T* images);

/// (images) gives all their patches. For FLOAT and DOUBLE, as is the next.
Kernel extractPatches(DataType dtype, const Windows& w, double fill, const KernelOptions& options);

/// (patches) gives the images that are their sum.
Kernel addPatches(DataType dtype, const Windows& w, const KernelOptions& options);

}  // namespace tapeless::kernels
