#pragma once

#include <cstdint>
#include <limits>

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
  /// Samples each of `boxes` [n, 4] bilinearly from the image that `boxIndices` [n] names, and
  /// gives [n, height, width, channels] for `size`. A box is (y1, x1, y2, x2), where 0 is the
  /// centre of the first pixel and 1 that of the last. Points outside the image are
  /// `extrapolationValue`. Gradients reach the images and the boxes.
  TAPELESS_BUILDER(cropAndResize,
                   (const SDVariable& images, const SDVariable& boxes, const SDVariable& boxIndices,
                    const Sizes& size, double extrapolationValue = 0),
                   (images, boxes, boxIndices, size, extrapolationValue))

  // Detection

  /// The INT64 positions of at most `maxOutSize` of `boxes` [n, 4], best of `scores` [n] first.
  /// A box is two opposite corners, (y1, x1, y2, x2). It is left out unless its score is above
  /// `scoreThreshold`, and if its intersection over union with a chosen box is above
  /// `iouThreshold`.
  TAPELESS_BUILDER(nonMaxSuppression,
                   (const SDVariable& boxes, const SDVariable& scores, const SDInteger& maxOutSize,
                    double iouThreshold = 0.5,
                    double scoreThreshold = -std::numeric_limits<double>::infinity()),
                   (boxes, scores, maxOutSize, iouThreshold, scoreThreshold))
};

}  // namespace tapeless
