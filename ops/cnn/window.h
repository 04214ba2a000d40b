#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kernels/windows/windows.h"
#include "ops/building/toolkit.h"
#include "tapeless/ops/cnn_configs.h"

/// The primitives that slide a window over FLOAT or DOUBLE images [N, sizes..., channels].
namespace tapeless {

/// How a window moves along one to three axes.
struct Window {
  static constexpr std::string_view kGiven = "given";
  static constexpr std::string_view kSame = "same";
  static constexpr std::string_view kSameLower = "same_lower";  ///< An odd zero goes at the start.
  static constexpr std::string_view kCausal = "causal";

  /// Of its sizes, strides, dilations and padding. Their sums and products then cannot overflow.
  static constexpr int64_t kLargestNumber = int64_t{1} << 30;

  std::vector<int64_t> strides;
  std::vector<int64_t> dilations;
  std::vector<int64_t> padding;  ///< For `kGiven`: before each axis, and then after each.
  std::string mode{kGiven};

  void fields(FieldVisitor& v);
  int64_t rank() const { return std::ssize(strides); }
  /// Throws ValueError unless it makes sense.
  void validate() const;

  /// [N, outputs...] for these images and a window of these sizes, as far as it is known.
  /// Throws ShapeError if the window does not fit.
  Shape positions(const Shape& images, const Shape& taps) const;
  kernels::Windows over(const Shape& images, const Shape& taps) const;
  /// Whether every pixel of such images is known to lie in some window.
  bool covers(const Shape& images, const Shape& taps) const;
  /// The least size along `axis` of images that give `outputs`. All are INT64 scalars.
  SDVariable inputSize(int64_t axis, const SDVariable& outputs, const SDVariable& taps) const;
};

/// What a user's config comes to.
struct Sliding {
  Sliding(const Conv1DConfig& config);
  Sliding(const Conv2DConfig& config);
  Sliding(const Conv3DConfig& config);
  Sliding(const Pooling2DConfig& config);
  Sliding(const Pooling3DConfig& config);

  /// `x`, checked and widened, with its channels last.
  SDVariable images(const SDVariable& x) const;
  /// Such images in the user's format, and in the dtype of `like`.
  SDVariable result(const SDVariable& images, const SDVariable& like) const;
  /// Throws ValueError unless the config gives them.
  const std::vector<int64_t>& givenTaps() const;

  std::vector<int64_t> taps;  ///< -1 where they are left to the weights.
  Window window;
  DataFormat format;
  int64_t groups = 1;
};

/// Throws ValueError, about `what`, unless each value is from `least` to `Window::kLargestNumber`.
void requireWindowNumbers(std::string_view what, const std::vector<int64_t>& values, int64_t least);
/// Throws ValueError unless `format` has `rank` axes beside the batch and the channels.
void requireFormat(DataFormat format, int64_t rank);
/// Checks that, and the rank of `x`.
SDVariable channelsLast(const SDVariable& x, DataFormat format, int64_t rank);
SDVariable inFormat(const SDVariable& images, DataFormat format);

/// Throws ValueError unless there is a positive size for each axis of `window`.
Shape requireTaps(const std::vector<int64_t>& taps, const Window& window);
/// Throws unless input `i` may be images for `window`.
void requireImages(const InferContext& c, size_t i, const Window& window);

/// For an `overSteps` rule: the images of all steps of input `i` as one batch, and the INT64 shape
/// of the results as one.
SDVariable imagesOfAllSteps(const OverSteps& s, size_t i);
SDVariable shapeOfAllSteps(const OverSteps& s);
/// Such results, with an axis for the steps again.
SDVariable imagesByStep(const OverSteps& s, const SDVariable& images);

/// For w [taps..., channels / groups, filters]. With 0 `groups`, each channel is a group.
SDVariable convolve(const SDVariable& x, const SDVariable& w, const Window& window, int64_t groups);
/// Its transpose, which gives images of this `shape`, an INT64 list.
SDVariable convolveTransposed(const SDVariable& y, const SDVariable& w, const SDVariable& shape,
                              const Window& window, int64_t groups);

/// [N, outputs..., all taps, channels], with `fill` in the padding.
SDVariable patchesOf(const SDVariable& x, const std::vector<int64_t>& taps, const Window& window,
                     double fill = 0);
/// Its transpose, which gives images of this `shape`, an INT64 list.
SDVariable addPatches(const SDVariable& patches, const SDVariable& shape,
                      const std::vector<int64_t>& taps, const Window& window);

SDVariable sumPool(const SDVariable& x, const std::vector<int64_t>& taps, const Window& window);
/// Its transpose, which gives images of this `shape`, an INT64 list.
SDVariable sumPoolTransposed(const SDVariable& y, const SDVariable& shape,
                             const std::vector<int64_t>& taps, const Window& window);
SDVariable meanPool(const SDVariable& x, const std::vector<int64_t>& taps, const Window& window,
                    bool countPadding);
SDVariable maxPool(const SDVariable& x, const std::vector<int64_t>& taps, const Window& window);
/// For each of the `maxima` of `maxPool`, the least of the DOUBLE `places` where `x` has it.
SDVariable placesOfMaxima(const SDVariable& x, const SDVariable& maxima, const SDVariable& places,
                          const std::vector<int64_t>& taps, const Window& window);

}  // namespace tapeless
