#include "kernels/windows/convolution.h"

#include <algorithm>
#include <array>

#include "ops/building/families.h"
#include "ops/cnn/window.h"
#include "ops/shape/checks.h"
#include "ops/shape/permute.h"
#include "tapeless/ops/sd_cnn.h"

namespace tapeless {
namespace {

using V = const SDVariable&;
using Gives = kernels::Convolution::Result;

/// The sum of y * convolve(x, w) is linear in each of the three, and each of these ops is its
/// derivative by one of them. So their gradients are one another.
struct Convolution {
  Gives gives = Gives::Output;
  Window window;
  int64_t groups = 1;

  struct Shapes {
    Shape x, w;
  };

  std::string_view name() const {
    constexpr std::array<std::string_view, 3> kNames = {"convolution", "convolution_input_gradient",
                                                        "convolution_filter_gradient"};
    return kNames.at(static_cast<size_t>(gives));
  }
  void fields(FieldVisitor& v) {
    window.fields(v);
    v("groups", groups);
  }
  OpTraits traits() const {
    return {.work = OpTraits::Work::Convolution,
            .isCostly = true,
            .leavesGaps = gives == Gives::InputGradient};
  }

  TensorType infer(const InferContext& c) const {
    c.requireInputCount(gives == Gives::Output ? 2 : 3);
    requireImages(c, 0, window);
    c.requireSameType(0, 1);
    c.requireRank(1, window.rank() + 2);
    if (gives == Gives::Output) return {c.dataType(0), outputShape({c.shape(0), c.shape(1)})};
    const Shape result = shapeFromInput(c, 2);
    if (!result.isUnknown() && result.rank() != window.rank() + 2) {
      throw RankError("the result cannot be ", result);
    }
    c.requireShape(gives == Gives::InputGradient ? 0 : 1,
                   outputShape(shapesOf(c.shape(0), c.shape(1), result)));
    return {c.dataType(0), result};
  }

  Rewrite::Result simplify(const Rewrite& r) const {
    const auto [x, w] = shapesOf(r.shape(0), r.shape(1), r.output().shape);
    const kernels::Windows windows = window.over(x, w);
    if (groupsOf(x) != 1 || std::ranges::count(window.strides, 1) != window.rank()) return {};
    if (windows.taps() == 1 && windows.inputPixels() == windows.outputPixels()) return asProduct(r);
    return gives == Gives::InputGradient ? asForward(r, windows) : Rewrite::Result();
  }

  /// With filters for each step, or for their gradient, a loop does the same work.
  Rewrite::Result overSteps(const OverSteps& s) const {
    if (gives == Gives::FilterGradient || s.isStacked(1)) return {};
    Vars inputs = {imagesOfAllSteps(s, 0), s.input(1)};
    if (gives == Gives::InputGradient) inputs.push_back(shapeOfAllSteps(s));
    return imagesByStep(s, addNode(*this, inputs));
  }

  Kernel bind(const BindContext& c) const {
    const auto [x, w] = shapesOf(c.input(0).shape, c.input(1).shape, c.output().shape);
    return kernels::convolve({gives, c.output().dtype, window.over(x, w), w[-1], groupsOf(x),
                              c.input(1).isWeight, !c.optimize},
                             c.options);
  }

  void gradient(GradContext& g) const {
    const auto apply = [&](Gives wanted, V a, V b, size_t input) {
      Vars inputs = {a, b};
      if (wanted != Gives::Output) inputs.push_back(a.sd().shape(g.input(input)));
      if (g.needs(input)) g.set(input, addNode(Convolution{wanted, window, groups}, inputs));
    };
    if (gives == Gives::Output) {
      apply(Gives::InputGradient, g.dy(), g.input(1), 0);
      apply(Gives::FilterGradient, g.input(0), g.dy(), 1);
    } else if (gives == Gives::InputGradient) {
      apply(Gives::Output, g.dy(), g.input(1), 0);
      apply(Gives::FilterGradient, g.dy(), g.input(0), 1);
    } else {
      apply(Gives::InputGradient, g.input(1), g.dy(), 0);
      apply(Gives::Output, g.input(0), g.dy(), 1);
    }
  }

  void reach(ReachContext& r) const {
    if (gives == Gives::FilterGradient || r.isGradient(1)) return;
    r.set(0, bothMasks(reachedPixels(r), reachedChannels(r)));
  }

  /// The result's channels in the groups of which some channel is reached.
  SDVariable reachedChannels(const ReachContext& r) const {
    if (groups == 1 || r.mask(0).isNull()) return {};
    const SDBase sd = r.input(0).sd();
    const SDVariable from = sd.sizeAt(r.input(0), -1);
    const SDVariable to = sd.sizeAt(r.output(), -1);
    const SDVariable count =
        groups != 0 ? sd.constant(groups) : sd.scalarMax(gives == Gives::Output ? from : to, 1);
    const std::vector<int64_t> others = axesBetween(0, window.rank() + 1);
    const SDVariable channels = sd.any(broadcastLike(r.mask(0), r.input(0)), others);
    const SDVariable each = sd.any(sd.reshape(channels, {count, from / count}), true, 1);
    return sd.reshape(broadcastTo(each, Sizes{count, to / count}.toVariable(sd.graph())), {to});
  }

  /// The result's pixels that a window links to a pixel which is reached.
  SDVariable reachedPixels(const ReachContext& r) const {
    const SDVariable source = r.input(0);
    const SDVariable pixels = anyOver(r.mask(0), source, {-1});
    const Shape filter = r.input(1).getShape();
    const Shape taps = filter.isUnknown() ? filter : filter.take(window.rank());
    if (taps.hasUnknownDimension()) return anyOver(pixels, source, {});
    const bool skips = gives == Gives::InputGradient && !window.covers(r.output().getShape(), taps);
    if (!skips && (pixels.isNull() || pixels.getShape().size() == 1)) return pixels;
    if (taps.size() == 1 && std::ranges::max(window.strides) == 1 &&
        std::ranges::max(window.padding) == 0) {
      return pixels;
    }

    // The examples take the place of the channels, along which the kernels are fast.
    const SDBase sd = source.sd();
    std::vector<int64_t> swap = axesBetween(0, window.rank() + 2);
    std::swap(swap.front(), swap.back());
    const auto swappedSizes = [&](V images) {
      std::vector<SDInteger> sizes = {1};
      for (size_t i = 1; i < swap.size(); ++i) sizes.emplace_back(sd.sizeAt(images, swap[i]));
      return Sizes(sizes).toVariable(sd.graph());
    };
    const SDVariable ones = castLike(pixels.isNull() ? sd.constant(true) : pixels, source);
    const SDVariable tally =
        broadcastTo(permuteAxes(withRankOf(ones, source), swap), swappedSizes(source));
    const SDVariable spread =
        gives == Gives::Output
            ? sumPool(tally, taps.dims(), window)
            : sumPoolTransposed(tally, swappedSizes(r.output()), taps.dims(), window);
    return permuteAxes(asTruth(spread), swap);
  }

  Shapes shapesOf(const Shape& first, const Shape& second, const Shape& result) const {
    return {gives == Gives::InputGradient ? result : first,
            gives == Gives::FilterGradient ? result : second};
  }

  int64_t groupsOf(const Shape& x) const {
    return groups == 0 ? std::max<int64_t>(x[-1], 1) : groups;
  }

  Shape outputShape(const Shapes& shapes) const {
    const auto& [x, w] = shapes;
    if (groups < 0) throw ValueError("there cannot be ", groups, " groups");
    const int64_t parts = groupsOf(x);
    if (x[-1] != Shape::kUnknown && w[-2] != Shape::kUnknown &&
        (x[-1] % parts != 0 || x[-1] / parts != w[-2])) {
      throw ShapeError("the data has ", x[-1], " channels, but the filters ", w, " take ", w[-2],
                       parts > 1 ? message(" in each of ", parts, " groups") : "",
                       ". Filters are [kernel..., in, out]; is the data format right?");
    }
    if (w[-1] != Shape::kUnknown && w[-1] % parts != 0) {
      throw ShapeError("the ", w[-1], " filters do not divide into ", parts, " groups");
    }
    return window.positions(x, w).append(w[-1]);
  }

  /// With one tap, pixels are the rows of a matrix.
  SDVariable asProduct(const Rewrite& r) const {
    const SDBase sd = r.input(0).sd();
    const auto matrix = [&](size_t i) {
      const Shape& shape = r.shape(i);
      return sd.reshape(r.input(i), {shape.take(shape.rank() - 1).size(), shape[-1]});
    };
    return sd.reshape(sd.mmul(matrix(0), matrix(1), gives == Gives::FilterGradient,
                              gives == Gives::InputGradient, false),
                      r.output().shape);
  }

  /// With stride 1 the input's gradient is a convolution by the filters turned round.
  Rewrite::Result asForward(const Rewrite& r, const kernels::Windows& windows) const {
    // It computes at every pixel of the input, which may have far more than the output.
    if (2 * windows.inputPixels() > 3 * windows.outputPixels()) return {};
    Window turned{window.strides, window.dilations, window.padding};
    const std::vector<int64_t> axes = axesBetween(0, window.rank());
    for (const int64_t axis : axes) {
      const kernels::WindowAxis& along = windows.axes[3 - window.rank() + axis];
      turned.padding[axis] = along.span() - 1 - along.padding;
      turned.padding[window.rank() + axis] = along.span() - 1 - along.paddingAfter();
    }
    const auto [least, most] = std::ranges::minmax(turned.padding);
    if (least < 0 || most > Window::kLargestNumber) return {};
    if (r.shape(0).size() == 0 || r.output().shape.size() == 0) return {};
    return convolve(r.input(0), transposeMatrices(r.input(1).sd().reverse(r.input(1), axes)),
                    turned, 1);
  }
};

/// The filters, widened, once they are known to suit the data and the config.
SDVariable checkedFilters(V w, V x, const Sliding& how) {
  requireSameType(x, w);
  checkRank(w, how.window.rank() + 2);
  SDVariable shape = w.sd().shape(w);
  bool isChecked = false;
  for (int64_t axis = 0; axis < how.window.rank(); ++axis) {
    if (how.taps[axis] == -1 || how.taps[axis] == w.getShape()[axis]) continue;
    shape = requireEqual(shape, w.sd().sizeAt(w, axis), w.sd().constant(how.taps[axis]),
                         ShapeError("the config's kernel is ", how.taps, ", but the filters are ",
                                    w, ". Filters are [kernel..., in, out]"));
    isChecked = true;
  }
  return widened(isChecked ? w.sd().reshape(w, shape) : w);
}

/// `bias` may be null.
SDVariable finished(V y, V bias, V x, const Sliding& how) {
  if (bias.isNull()) return how.result(y, x);
  requireSameType(x, bias);
  if (!bias.getShape().isCompatibleWith({y.getShape()[-1]})) {
    throw ShapeError("the bias ", bias, " must have the shape ", Shape{y.getShape()[-1]});
  }
  return how.result(y + widened(y.sd().reshape(bias, {y.sd().sizeAt(y, -1)})), x);
}

SDVariable convolved(V x, V w, V bias, const Sliding& how) {
  const SDVariable images = how.images(x);
  return finished(convolve(images, checkedFilters(w, x, how), how.window, how.groups), bias, x,
                  how);
}

SDVariable deconvolved(V x, V w, V bias, const Sliding& how) {
  const SDBase sd = x.sd();
  const SDVariable images = how.images(x);
  const SDVariable filters = checkedFilters(w, x, how);
  std::vector<SDInteger> sizes = {sd.sizeAt(images, 0)};
  for (int64_t axis = 0; axis < how.window.rank(); ++axis) {
    sizes.emplace_back(how.window.inputSize(axis, sd.sizeAt(images, axis + 1), sd.sizeAt(w, axis)));
  }
  sizes.emplace_back(sd.sizeAt(w, -2) * how.groups);
  const SDVariable shape =
      requireEqual(Sizes(sizes).toVariable(x.graph()), sd.sizeAt(images, -1), sd.sizeAt(w, -1),
                   ShapeError("the last axis of the filters ", w, " must match the channels of ", x,
                              ". These filters are [kernel..., out, in]"));
  return finished(convolveTransposed(images, filters, shape, how.window, how.groups), bias, x, how);
}

/// The result has its channels last.
SDVariable convolvedByChannel(V x, V w, const Sliding& how) {
  if (how.groups != 1) throw ValueError("each channel is a group already; leave `groups` alone");
  const SDBase sd = x.sd();
  const SDVariable images = how.images(x);
  const SDVariable filters = checkedFilters(w, x, how);
  const SDVariable count =
      requireEqual(sizeOver(w, {2, 3}), sd.sizeAt(images, -1), sd.sizeAt(w, 2),
                   ShapeError("axis 2 of the filters ", w, " must match the channels of ", x));
  return convolve(images, sd.reshape(filters, {sd.sizeAt(w, 0), sd.sizeAt(w, 1), 1, count}),
                  how.window, 0);
}

SDVariable convolvedSeparably(V x, V depthW, V pointW, V bias, const Sliding& how) {
  const SDVariable filtered = convolvedByChannel(x, depthW, how);
  const Sliding pointwise = Conv2DConfig{.kH = 1, .kW = 1};
  return finished(convolve(filtered, checkedFilters(pointW, x, pointwise), pointwise.window, 1),
                  bias, x, how);
}

}  // namespace

SDVariable convolve(V x, V w, const Window& window, int64_t groups) {
  return addNode(Convolution{Gives::Output, window, groups}, {x, w});
}

SDVariable convolveTransposed(V y, V w, V shape, const Window& window, int64_t groups) {
  return addNode(Convolution{Gives::InputGradient, window, groups}, {y, w, shape});
}

SDVariable SDCNN::conv1dImpl(V x, V w, V bias, const Conv1DConfig& config) const {
  return convolved(x, w, bias, config);
}

SDVariable SDCNN::conv1dImpl(V x, V w, const Conv1DConfig& config) const {
  return convolved(x, w, {}, config);
}

SDVariable SDCNN::conv2dImpl(V x, V w, V bias, const Conv2DConfig& config) const {
  return convolved(x, w, bias, config);
}

SDVariable SDCNN::conv2dImpl(V x, V w, const Conv2DConfig& config) const {
  return convolved(x, w, {}, config);
}

SDVariable SDCNN::conv3dImpl(V x, V w, V bias, const Conv3DConfig& config) const {
  return convolved(x, w, bias, config);
}

SDVariable SDCNN::conv3dImpl(V x, V w, const Conv3DConfig& config) const {
  return convolved(x, w, {}, config);
}

SDVariable SDCNN::deconv2dImpl(V x, V w, V bias, const DeConv2DConfig& config) const {
  return deconvolved(x, w, bias, config);
}

SDVariable SDCNN::deconv2dImpl(V x, V w, const DeConv2DConfig& config) const {
  return deconvolved(x, w, {}, config);
}

SDVariable SDCNN::deconv3dImpl(V x, V w, V bias, const DeConv3DConfig& config) const {
  return deconvolved(x, w, bias, config);
}

SDVariable SDCNN::deconv3dImpl(V x, V w, const DeConv3DConfig& config) const {
  return deconvolved(x, w, {}, config);
}

SDVariable SDCNN::depthWiseConv2dImpl(V x, V w, V bias, const Conv2DConfig& config) const {
  return finished(convolvedByChannel(x, w, config), bias, x, config);
}

SDVariable SDCNN::depthWiseConv2dImpl(V x, V w, const Conv2DConfig& config) const {
  return depthWiseConv2dImpl(x, w, {}, config);
}

SDVariable SDCNN::separableConv2dImpl(V x, V depthW, V pointW, V bias,
                                      const Conv2DConfig& config) const {
  return convolvedSeparably(x, depthW, pointW, bias, config);
}

SDVariable SDCNN::separableConv2dImpl(V x, V depthW, V pointW, const Conv2DConfig& config) const {
  return convolvedSeparably(x, depthW, pointW, {}, config);
}

void registerConvolutionOps(OpRegistry& ops) {
  for (const Gives gives : {Gives::Output, Gives::InputGradient, Gives::FilterGradient}) {
    ops.add(Convolution{gives});
  }
}

}  // namespace tapeless
