#include "ops/cnn/window.h"

#include <algorithm>
#include <array>

#include "ops/shape/permute.h"

namespace tapeless {
namespace {

using List = std::vector<int64_t>;

kernels::WindowAxis axisOf(const Window& window, int64_t axis, int64_t input, int64_t taps) {
  if (taps < 1 || taps > Window::kLargestNumber) {
    throw ShapeError("a window cannot have the size ", taps);
  }
  constexpr int64_t kLongestAxis = int64_t{1} << 62;  // Leaves room for a span and padding.
  if (input > kLongestAxis) throw ShapeError("a window cannot slide along an axis of size ", input);
  kernels::WindowAxis along{input, 0, taps, window.strides[axis], window.dilations[axis]};
  if (window.mode == Window::kGiven) {
    along.padding = window.padding[axis];
    const int64_t room =
        input - along.span() + along.padding + window.padding[window.rank() + axis];
    if (room < 0) {
      throw ShapeError("a window that spans ", along.span(), " does not fit an axis of size ",
                       input, ". Is the data format right, or is padding missing?");
    }
    along.output = room / along.stride + 1;
    return along;
  }
  along.output = ceilDiv(input, along.stride);
  const int64_t needed = along.paddingAfter();
  along.padding = window.mode == Window::kCausal
                      ? along.span() - 1
                      : (needed + (window.mode == Window::kSame ? 0 : 1)) / 2;
  return along;
}

Window windowOf(List strides, const List& padding, List dilations, PaddingMode mode) {
  Window window{std::move(strides), std::move(dilations), padding};
  window.padding.insert(window.padding.end(), padding.begin(), padding.end());
  window.validate();
  if (mode == PaddingMode::VALID) return window;
  if (std::ranges::count(padding, 0) != window.rank()) {
    throw ValueError(
        "padding can be given only with PaddingMode::VALID; the other modes work it out");
  }
  if (mode == PaddingMode::CAUSAL && window.rank() != 1) {
    throw ValueError("CAUSAL padding is for conv1d");
  }
  window.mode = mode == PaddingMode::SAME ? Window::kSame : Window::kCausal;
  return window;
}

template <class Config>
Window windowOf2d(const Config& c) {
  return windowOf({c.sH, c.sW}, {c.pH, c.pW}, {c.dH, c.dW}, c.paddingMode);
}

template <class Config>
Window windowOf3d(const Config& c) {
  return windowOf({c.sD, c.sH, c.sW}, {c.pD, c.pH, c.pW}, {c.dD, c.dH, c.dW}, c.paddingMode);
}

Shape withFirstAxesJoined(const Shape& shape) {
  return shape.subShape(2, shape.rank()).prepend(shape[0] * shape[1]);
}

int64_t rankOf(DataFormat format) { return static_cast<int64_t>(format) / 2 + 1; }
bool hasChannelsFirst(DataFormat format) { return static_cast<int64_t>(format) % 2 == 0; }

List orderToChannelsLast(DataFormat format) {
  List order = axesBetween(0, rankOf(format) + 2);
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

}  // namespace

void Window::fields(FieldVisitor& v) {
  v("strides", strides);
  v("dilations", dilations);
  v("padding", padding);
  v("mode", mode);
}

void Window::validate() const {
  if (rank() < 1 || rank() > 3 || dilations.size() != strides.size() ||
      std::ssize(padding) != 2 * rank()) {
    throw ValueError(
        "a window has one to three axes, each with a stride, a dilation and two paddings");
  }
  requireWindowNumbers("a stride", strides, 1);
  requireWindowNumbers("a dilation", dilations, 1);
  requireWindowNumbers("padding", padding, 0);
  if (mode != kGiven && mode != kSame && mode != kSameLower && mode != kCausal) {
    throw ValueError("there is no padding mode '", mode, "'");
  }
}

Shape Window::positions(const Shape& images, const Shape& taps) const {
  List sizes = {images[0]};
  for (int64_t axis = 0; axis < rank(); ++axis) {
    const int64_t input = images[axis + 1];
    const bool isKnown = input != Shape::kUnknown && taps[axis] != Shape::kUnknown;
    sizes.push_back(isKnown ? axisOf(*this, axis, input, taps[axis]).output : Shape::kUnknown);
  }
  return sizes;
}

kernels::Windows Window::over(const Shape& images, const Shape& taps) const {
  kernels::Windows windows{images[0], images[-1]};
  for (int64_t axis = 0; axis < rank(); ++axis) {
    windows.axes[3 - rank() + axis] = axisOf(*this, axis, images[axis + 1], taps[axis]);
  }
  return windows;
}

bool Window::covers(const Shape& images, const Shape& taps) const {
  const Shape outputs = positions(images, taps);
  for (int64_t axis = 0; axis < rank(); ++axis) {
    if (dilations[axis] > 1 && taps[axis] != 1 && mode == kGiven) return false;
    if (strides[axis] == 1) continue;
    if (dilations[axis] > 1 || taps[axis] < strides[axis] || mode == kCausal) return false;
    if (mode != kGiven) continue;
    const int64_t end = (outputs[axis + 1] - 1) * strides[axis] + taps[axis] - padding[axis];
    if (outputs[axis + 1] == Shape::kUnknown || end < images[axis + 1]) return false;
  }
  return true;
}

SDVariable Window::inputSize(int64_t axis, const SDVariable& outputs,
                             const SDVariable& taps) const {
  if (mode != kGiven) return outputs * strides[axis];
  return (outputs - 1) * strides[axis] + (taps - 1) * dilations[axis] +
         (1 - padding[axis] - padding[rank() + axis]);
}

Sliding::Sliding(const Conv1DConfig& config)
    : taps{config.k},
      window(windowOf({config.s}, {config.p}, {config.d}, config.paddingMode)),
      format(config.dataFormat),
      groups(config.groups) {}
Sliding::Sliding(const Conv2DConfig& config)
    : taps{config.kH, config.kW},
      window(windowOf2d(config)),
      format(config.dataFormat),
      groups(config.groups) {}
Sliding::Sliding(const Conv3DConfig& config)
    : taps{config.kD, config.kH, config.kW},
      window(windowOf3d(config)),
      format(config.dataFormat),
      groups(config.groups) {}
Sliding::Sliding(const Pooling2DConfig& config)
    : taps{config.kH, config.kW}, window(windowOf2d(config)), format(config.dataFormat) {}
Sliding::Sliding(const Pooling3DConfig& config)
    : taps{config.kD, config.kH, config.kW},
      window(windowOf3d(config)),
      format(config.dataFormat) {}

SDVariable Sliding::images(const SDVariable& x) const {
  requireWindowNumbers("the number of groups", {groups}, 1);
  return widened(channelsLast(require(x, kFloating), format, window.rank()));
}

SDVariable Sliding::result(const SDVariable& images, const SDVariable& like) const {
  return inFormat(castLike(images, like), format);
}

const List& Sliding::givenTaps() const {
  requireTaps(taps, window);
  return taps;
}

void requireWindowNumbers(std::string_view what, const List& values, int64_t least) {
  for (const int64_t value : values) {
    if (value >= least && value <= Window::kLargestNumber) continue;
    throw ValueError(what, " must be from ", least, " to ", Window::kLargestNumber, ", not ",
                     value);
  }
}

void requireFormat(DataFormat format, int64_t rank) {
  constexpr std::array kChoices = {"NCW or NWC", "NCHW or NHWC", "NCDHW or NDHWC"};
  if (rankOf(format) != rank) throw ValueError("the data format must be ", kChoices.at(rank - 1));
}

SDVariable channelsLast(const SDVariable& x, DataFormat format, int64_t rank) {
  requireFormat(format, rank);
  checkRank(x, rank + 2);
  return hasChannelsFirst(format) ? x.sd().permute(x, orderToChannelsLast(format)) : x;
}

SDVariable inFormat(const SDVariable& images, DataFormat format) {
  return hasChannelsFirst(format) ? permuteAxes(images, inverseOrder(orderToChannelsLast(format)))
                                  : images;
}

SDVariable imagesOfAllSteps(const OverSteps& s, size_t i) {
  const SDVariable stack = s.stacked(i);
  return stack.sd().reshape(stack, withFirstAxesJoined(stack.getShape()));
}

SDVariable shapeOfAllSteps(const OverSteps& s) {
  return Sizes(withFirstAxesJoined(s.outputShape())).toVariable(s.input(0).graph());
}

SDVariable imagesByStep(const OverSteps& s, const SDVariable& images) {
  return images.sd().reshape(images, s.outputShape());
}

Shape requireTaps(const List& taps, const Window& window) {
  if (std::ssize(taps) != window.rank()) {
    throw ValueError("the window needs ", window.rank(), " sizes");
  }
  requireWindowNumbers("each size of the window, such as kH,", taps, 1);
  return taps;
}

void requireImages(const InferContext& c, size_t i, const Window& window) {
  window.validate();
  c.require(i, kReal);
  c.requireRank(i, window.rank() + 2);
}

}  // namespace tapeless
