#pragma once

#include "tapeless/ops/builder.h"
#include "tapeless/ops/cnn_configs.h"
#include "tapeless/ops/sizes.h"

namespace [[gnu::visibility("default")]] tapeless {

/// The builders of `sd.cnn()`, for floating data. Their configs are in cnn_configs.h, as in
/// `{.sH = 2, .sW = 2, .paddingMode = PaddingMode::SAME}`. Filters are not flipped, and their
/// layout does not depend on the data format. A bias has one element for each output channel.
class SDCNN : public Builders {
 public:
  using Builders::Builders;

  // Convolution

  /// For w [k, in / groups, out].
  TAPELESS_BUILDER(conv1d,
                   (const SDVariable& x, const SDVariable& w, const SDVariable& bias,
                    const Conv1DConfig& config),
                   (x, w, bias, config))
  TAPELESS_BUILDER(conv1d, (const SDVariable& x, const SDVariable& w, const Conv1DConfig& config),
                   (x, w, config))
  /// For w [kH, kW, in / groups, out].
  TAPELESS_BUILDER(conv2d,
                   (const SDVariable& x, const SDVariable& w, const SDVariable& bias,
                    const Conv2DConfig& config),
                   (x, w, bias, config))
  TAPELESS_BUILDER(conv2d, (const SDVariable& x, const SDVariable& w, const Conv2DConfig& config),
                   (x, w, config))
  /// For w [kD, kH, kW, in / groups, out].
  TAPELESS_BUILDER(conv3d,
                   (const SDVariable& x, const SDVariable& w, const SDVariable& bias,
                    const Conv3DConfig& config),
                   (x, w, bias, config))
  TAPELESS_BUILDER(conv3d, (const SDVariable& x, const SDVariable& w, const Conv3DConfig& config),
                   (x, w, config))
  /// The transpose of `conv2d`, for w [kH, kW, out / groups, in]. A size becomes
  /// (size - 1) * stride + the dilated kernel - 2 * padding, or size * stride for SAME.
  TAPELESS_BUILDER(deconv2d,
                   (const SDVariable& x, const SDVariable& w, const SDVariable& bias,
                    const DeConv2DConfig& config),
                   (x, w, bias, config))
  TAPELESS_BUILDER(deconv2d,
                   (const SDVariable& x, const SDVariable& w, const DeConv2DConfig& config),
                   (x, w, config))
  /// The transpose of `conv3d`, for w [kD, kH, kW, out / groups, in].
  TAPELESS_BUILDER(deconv3d,
                   (const SDVariable& x, const SDVariable& w, const SDVariable& bias,
                    const DeConv3DConfig& config),
                   (x, w, bias, config))
  TAPELESS_BUILDER(deconv3d,
                   (const SDVariable& x, const SDVariable& w, const DeConv3DConfig& config),
                   (x, w, config))
  /// Filters each channel by itself, for w [kH, kW, in, multiplier]. Output channel
  /// c * multiplier + m comes from input channel c.
  TAPELESS_BUILDER(depthWiseConv2d,
                   (const SDVariable& x, const SDVariable& w, const SDVariable& bias,
                    const Conv2DConfig& config),
                   (x, w, bias, config))
  TAPELESS_BUILDER(depthWiseConv2d,
                   (const SDVariable& x, const SDVariable& w, const Conv2DConfig& config),
                   (x, w, config))
  /// `depthWiseConv2d` by `depthW`, then `conv2d` by `pointW` [1, 1, in * multiplier, out].
  TAPELESS_BUILDER(separableConv2d,
                   (const SDVariable& x, const SDVariable& depthW, const SDVariable& pointW,
                    const SDVariable& bias, const Conv2DConfig& config),
                   (x, depthW, pointW, bias, config))
  TAPELESS_BUILDER(separableConv2d,
                   (const SDVariable& x, const SDVariable& depthW, const SDVariable& pointW,
                    const Conv2DConfig& config),
                   (x, depthW, pointW, config))

  // Pooling

  /// The maximum of each window, or NaN if it holds one. Ties share the gradient evenly.
  TAPELESS_BUILDER(maxPooling2d, (const SDVariable& x, const Pooling2DConfig& config), (x, config))
  /// The same for volumes.
  TAPELESS_BUILDER(maxPooling3d, (const SDVariable& x, const Pooling3DConfig& config), (x, config))
  /// The mean of each window. Padding does not count unless `countPadding`.
  TAPELESS_BUILDER(avgPooling2d, (const SDVariable& x, const Pooling2DConfig& config), (x, config))
  /// The same for volumes.
  TAPELESS_BUILDER(avgPooling3d, (const SDVariable& x, const Pooling3DConfig& config), (x, config))
  /// Means that give `size`, {height, width}, whatever the size of `x`. Along an axis of n pixels,
  /// result i of m covers floor(i n / m) up to ceil((i + 1) n / m).
  TAPELESS_BUILDER(adaptiveAvgPooling2d,
                   (const SDVariable& x, const Sizes& size,
                    DataFormat dataFormat = DataFormat::NCHW),
                   (x, size, dataFormat))
  /// `maxPooling2d`, and the INT64 place of each maximum: its row-major position within its own
  /// example of `x`, channels included. The first tie wins.
  TAPELESS_LIST_BUILDER(maxPoolWithArgmax, (const SDVariable& x, const Pooling2DConfig& config),
                        (x, config))
  /// x / (bias + alpha * s)^beta, where s sums the squares of the `depth` channels on each side
  /// and of the element itself.
  TAPELESS_BUILDER(localResponseNormalization,
                   (const SDVariable& x, const LocalResponseNormalizationConfig& config),
                   (x, config))

  // Patches

  /// What each window sees, as [N, C, kH, kW, oH, oW] in either data format. Padding is zeros.
  TAPELESS_BUILDER(im2Col, (const SDVariable& x, const Conv2DConfig& config), (x, config))
  /// The transpose of `im2Col`: sums the patches into images of this `size`, {height, width}, or
  /// else of the size that `deconv2d` would give.
  TAPELESS_BUILDER(col2Im, (const SDVariable& x, const Conv2DConfig& config), (x, config))
  TAPELESS_BUILDER(col2Im, (const SDVariable& x, const Conv2DConfig& config, const Sizes& size),
                   (x, config, size))
  /// What each window of NHWC images sees, as [N, oH, oW, kH * kW * C]. rH and rW are dilations.
  TAPELESS_BUILDER(extractImagePatches,
                   (const SDVariable& x, int64_t kH, int64_t kW, int64_t sH, int64_t sW, int64_t rH,
                    int64_t rW, Flag sameMode),
                   (x, kH, kW, sH, sW, rH, rW, sameMode))

  // Rearranging, for any dtype

  /// Repeats each pixel. The images are NCHW unless `nchw` is false.
  TAPELESS_BUILDER(upsampling2d, (const SDVariable& x, int64_t scale), (x, scale))
  TAPELESS_BUILDER(upsampling2d, (const SDVariable& x, int64_t scaleH, int64_t scaleW, Flag nchw),
                   (x, scaleH, scaleW, nchw))
  /// Repeats each voxel.
  TAPELESS_BUILDER(upsampling3d,
                   (const SDVariable& x, Flag ncdhw, int64_t scaleD, int64_t scaleH,
                    int64_t scaleW),
                   (x, ncdhw, scaleD, scaleH, scaleW))
  /// Moves each square block of pixels into the channels, in the order row, column, channel.
  TAPELESS_BUILDER(spaceToDepth,
                   (const SDVariable& x, int64_t blockSize,
                    DataFormat dataFormat = DataFormat::NCHW),
                   (x, blockSize, dataFormat))
  /// Undoes `spaceToDepth`.
  TAPELESS_BUILDER(depthToSpace,
                   (const SDVariable& x, int64_t blockSize,
                    DataFormat dataFormat = DataFormat::NCHW),
                   (x, blockSize, dataFormat))
  /// Pads NHWC images with zeros, {before, after} for the rows and for the columns. Then it makes
  /// an image of each place in a block of {rows, columns}, in the order row, column, example.
  TAPELESS_BUILDER(spaceToBatch,
                   (const SDVariable& x, const Axes& blocks, const Axes& paddingRows,
                    const Axes& paddingColumns),
                   (x, blocks, paddingRows, paddingColumns))
  /// Undoes `spaceToBatch`.
  TAPELESS_BUILDER(batchToSpace,
                   (const SDVariable& x, const Axes& blocks, const Axes& cropRows,
                    const Axes& cropColumns),
                   (x, blocks, cropRows, cropColumns))
};

}  // namespace tapeless
