#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "tapeless/kernels/kernel.h"

/// A window that slides over images of one to three axes, whose channels come last.
namespace tapeless::kernels {

/// Tap t of output position o lies at input position o * stride + t * dilation - padding.
struct WindowAxis {
  int64_t input = 1;
  int64_t output = 1;
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t padding = 0;

  int64_t span() const { return (taps - 1) * dilation + 1; }
  /// How far the last window reaches past the input.
  int64_t paddingAfter() const {
    return std::max<int64_t>((output - 1) * stride + span() - input - padding, 0);
  }
};

/// Pixels are counted in row-major order, through all the images.
struct Windows {
  int64_t images = 1;
  int64_t channels = 1;
  std::array<WindowAxis, 3> axes;  ///< For fewer axes, the leading ones keep their defaults.

  /// Whether the first axis does nothing.
  bool isFlat() const {
    return axes[0].input == 1 && axes[0].output == 1 && axes[0].taps == 1 && axes[0].padding == 0;
  }
  int64_t taps() const { return axes[0].taps * axes[1].taps * axes[2].taps; }
  /// Of one image.
  int64_t inputPixels() const { return axes[0].input * axes[1].input * axes[2].input; }
  int64_t outputPixels() const { return axes[0].output * axes[1].output * axes[2].output; }
};

/// Steps through the output pixels, and finds the taps of each that lie inside the image.
class WindowCursor {
 public:
  WindowCursor(const Windows& windows, int64_t pixel) : axes_(windows.axes) {
    for (int axis = 2; axis >= 0; --axis) {
      moveTo(axis, pixel % axes_[axis].output);
      pixel /= axes_[axis].output;
    }
    image_ = pixel;
  }

  void next() {
    for (int axis = 2; axis >= 0; --axis) {
      const bool wraps = places_[axis].output + 1 == axes_[axis].output;
      moveTo(axis, wraps ? 0 : places_[axis].output + 1);
      if (!wraps) return;
    }
    ++image_;
  }

  bool touchesPadding() const { return places_[0].isCut || places_[1].isCut || places_[2].isCut; }

  /// The input pixel of the first tap, unless the window touches the padding.
  int64_t origin() const {
    const auto& [depth, row, column] = places_;
    return ((image_ * axes_[0].input + depth.start) * axes_[1].input + row.start) * axes_[2].input +
           column.start;
  }

  /// Calls `visit(tap, count, inputPixel)` for runs of taps that lie on neighbouring pixels.
  template <class Visit>
  void forEachRun(const Visit& visit) const {
    const auto& [depth, row, column] = places_;
    const int64_t run = axes_[2].dilation == 1 ? column.end - column.begin : 1;
    for (int64_t d = depth.begin; d < depth.end; ++d) {
      const int64_t plane = image_ * axes_[0].input + depth.start + d * axes_[0].dilation;
      for (int64_t h = row.begin; h < row.end; ++h) {
        const int64_t line = plane * axes_[1].input + row.start + h * axes_[1].dilation;
        for (int64_t w = column.begin; w < column.end; w += run) {
          visit((d * axes_[1].taps + h) * axes_[2].taps + w, run,
                line * axes_[2].input + column.start + w * axes_[2].dilation);
        }
      }
    }
  }

  /// Calls `visit(inputPixel)` for each tap.
  template <class Visit>
  void forEachTap(const Visit& visit) const {
    forEachRun([&](int64_t /*tap*/, int64_t count, int64_t pixel) {
      for (int64_t i = 0; i < count; ++i) visit(pixel + i);
    });
  }

 private:
  struct Place {
    int64_t output;
    int64_t start;       ///< The input position of tap 0.
    int64_t begin, end;  ///< The taps that lie inside.
    bool isCut;
  };

  void moveTo(int axis, int64_t output) {
    const WindowAxis& along = axes_[axis];
    const int64_t start = output * along.stride - along.padding;
    Place& place = places_[axis] = {output, start, 0, along.taps, false};
    if (start >= 0 && start + along.span() <= along.input) return;
    place.begin = ceilDiv(std::max<int64_t>(-start, 0), along.dilation);
    place.end = std::min(along.taps, ceilDiv(along.input - start, along.dilation));
    place.isCut = true;
  }

  std::array<WindowAxis, 3> axes_;
  std::array<Place, 3> places_{};
  int64_t image_ = 0;
};

}  // namespace tapeless::kernels
