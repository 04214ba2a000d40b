#pragma once

#include "kernels/windows/windows.h"

/// Reductions over each window, channel by channel, for FLOAT and DOUBLE. Padding takes no part.
namespace tapeless::kernels {

/// (images)
Kernel sumPool(DataType dtype, const Windows& w, const KernelOptions& options);
/// (values) is the transpose of that: each value is added to all of its window.
Kernel spreadOverWindows(DataType dtype, const Windows& w, const KernelOptions& options);

/// (images). NaN passes on.
Kernel maxPool(DataType dtype, const Windows& w, const KernelOptions& options);
/// (images, maxima, gradients) shares each gradient evenly among the pixels that equal the maximum.
Kernel maxPoolGradient(DataType dtype, const Windows& w, const KernelOptions& options);

}  // namespace tapeless::kernels
