#pragma once

#include <cstdint>

#include "tapeless/ops/builder.h"
#include "tapeless/ops/sizes.h"

namespace [[gnu::visibility("default")]] tapeless {

enum class ImageResizeMethod : uint8_t { ResizeBilinear, ResizeBicubic, ResizeNearest };

/// The builders of `sd.image()`, for images [batch, height, width, channels].
class SDImage : public Builders {
 public:
  using Builders::Builders;

  // Resizing

  /// Resamples to `size`, {height, width}, at the centres of the pixels and without antialiasing.
  /// `ResizeBilinear`, the default, and `ResizeBicubic` take floating data, and `ResizeNearest`
  /// any. The cubic is Keys's with a = -0.5, as in TensorFlow; PyTorch's has a = -0.75.
  TAPELESS_BUILDER(imageResize,
                   (const SDVariable& x, const Sizes& size, ImageResizeMethod method = {}),
                   (x, size, method))
};

}  // namespace tapeless
