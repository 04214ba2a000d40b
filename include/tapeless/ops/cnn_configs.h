#pragma once

#include <cstdint>

namespace [[gnu::visibility("default")]] tapeless {

enum class PaddingMode : uint8_t {
  VALID,   ///< The padding that is given.
  SAME,    ///< Zeros for an output of size ceil(input / stride); an odd one goes at the end.
  CAUSAL,  ///< Zeros before the start, so that no output sees a later input. For `conv1d`.
};

/// Where the channels of a batch lie. Kernels work with them last; with them first, the data is
/// rearranged only before the first of several layers and after the last.
enum class DataFormat : uint8_t { NCW, NWC, NCHW, NHWC, NCDHW, NDHWC };

/// For `conv1d`.
struct Conv1DConfig {
  int64_t k = -1;  ///< By default that of the weights, which it must match.
  int64_t s = 1;   ///< Stride.
  int64_t p = 0;   ///< Padding on each side, for VALID.
  int64_t d = 1;   ///< Dilation.
  PaddingMode paddingMode = PaddingMode::VALID;
  DataFormat dataFormat = DataFormat::NCW;
  int64_t groups = 1;  ///< Splits the channels, and the filters, into so many separate parts.
};

/// For the convolutions of images, `im2Col` and `col2Im`.
struct Conv2DConfig {
  int64_t kH = -1, kW = -1;  ///< By default those of the weights, which they must match.
  int64_t sH = 1, sW = 1;    ///< Strides.
  int64_t pH = 0, pW = 0;    ///< Padding on each side, for VALID.
  int64_t dH = 1, dW = 1;    ///< Dilations.
  PaddingMode paddingMode = PaddingMode::VALID;
  DataFormat dataFormat = DataFormat::NCHW;
  int64_t groups = 1;  ///< Splits the channels, and the filters, into so many separate parts.
};

/// For the convolutions of volumes.
struct Conv3DConfig {
  int64_t kD = -1, kH = -1, kW = -1;  ///< By default those of the weights, which they must match.
  int64_t sD = 1, sH = 1, sW = 1;     ///< Strides.
  int64_t pD = 0, pH = 0, pW = 0;     ///< Padding on each side, for VALID.
  int64_t dD = 1, dH = 1, dW = 1;     ///< Dilations.
  PaddingMode paddingMode = PaddingMode::VALID;
  DataFormat dataFormat = DataFormat::NDHWC;
  int64_t groups = 1;  ///< Splits the channels, and the filters, into so many separate parts.
};

using DeConv2DConfig = Conv2DConfig;
using DeConv3DConfig = Conv3DConfig;

/// For pooling images. Note that the strides do not follow the window.
struct Pooling2DConfig {
  int64_t kH = -1, kW = -1;  ///< The window, which must be given.
  int64_t sH = 1, sW = 1;    ///< Strides.
  int64_t pH = 0, pW = 0;    ///< Padding on each side, for VALID.
  int64_t dH = 1, dW = 1;    ///< Dilations.
  PaddingMode paddingMode = PaddingMode::VALID;
  DataFormat dataFormat = DataFormat::NCHW;
  bool countPadding = false;  ///< Whether an average divides by the whole window.
};

/// For pooling volumes.
struct Pooling3DConfig {
  int64_t kD = -1, kH = -1, kW = -1;  ///< The window, which must be given.
  int64_t sD = 1, sH = 1, sW = 1;     ///< Strides.
  int64_t pD = 0, pH = 0, pW = 0;     ///< Padding on each side, for VALID.
  int64_t dD = 1, dH = 1, dW = 1;     ///< Dilations.
  PaddingMode paddingMode = PaddingMode::VALID;
  DataFormat dataFormat = DataFormat::NDHWC;
  bool countPadding = false;  ///< Whether an average divides by the whole window.
};

/// The defaults are TensorFlow's.
struct LocalResponseNormalizationConfig {
  double alpha = 1;
  double beta = 0.5;
  double bias = 1;
  int64_t depth = 5;  ///< The channels on each side that count.
  DataFormat dataFormat = DataFormat::NHWC;
};

}  // namespace tapeless
