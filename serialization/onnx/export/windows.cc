// Convolution, pooling and their gradients. We have the channels last, and ONNX has them first.

#include <algorithm>
#include <array>
#include <limits>
#include <tuple>

#include "ops/cnn/window.h"
#include "ops/shape/permute.h"
#include "serialization/onnx/export/site.h"

namespace tapeless::onnx::writing {
namespace {

/// A node's window, and the images that it slides over.
class Slider {
 public:
  Slider(S s, Shape images, const Shape& taps)
      : emitter_(s.emitter),
        window_{s.get<List>("strides"), s.get<List>("dilations"), s.get<List>("padding"),
                s.get<std::string>("mode")},
        rank_(window_.rank()),
        images_(std::move(images)) {
    for (const int64_t axis : axesBetween(0, rank_)) taps_.push_back(taps[axis]);
    if (Shape(taps_).hasUnknownDimension()) throw ValueError("the size of its window is not known");
    channelsFirst_ = axesBetween(0, rank_ + 1);
    channelsFirst_.insert(channelsFirst_.begin() + 1, rank_ + 1);
  }

  int64_t rank() const { return rank_; }
  int64_t tapCount() const { return Shape(taps_).size(); }

  /// ONNX's `name`, for an op that takes padding as an attribute.
  Wire slid(std::string_view name, Wires inputs, double fill, Settings settings) const {
    const std::optional<List> fixed = fixedPadding();
    // ONNX Runtime pools only with less padding than the window has taps.
    const bool isAttribute =
        fixed && (name == "Conv" || std::ranges::max(*fixed) < std::ranges::min(taps_));
    if (!isAttribute) inputs[0] = padded(inputs[0], number(inputs[0], fill));
    settings.push_back({"pads", isAttribute ? *fixed : List(2 * rank_)});
    return applied(name, inputs, settings);
  }

  /// For (images, filters, and the zero points of the two).
  Wire slidOverBytes(Wires inputs) const {
    const std::optional<List> fixed = fixedPadding();
    if (!fixed) inputs[0] = padded(inputs[0], inputs[2]);
    return applied("ConvInteger", inputs, {{"pads", fixed.value_or(List(2 * rank_))}},
                   DataType::INT32);
  }

  /// The images whose convolution by `filters` has the shape of `y`.
  Wire spread(W y, W filters, int64_t groups, W shape) const {
    const Wire whole = applied("ConvTranspose", {y, filters}, {{"group", groups}});
    Wires cuts(2 * (rank_ + 2), emitter_.integer(0));
    for (const int64_t axis : axesBetween(0, rank_)) {
      const Wire before = paddingAlong(axis, shape).first;
      cuts[axis + 1] = before * -1;
      cuts[rank_ + axis + 3] = entry(shape, axis + 1) + before - sizeAt(whole, axis + 1);
    }
    return op("Pad", {whole, join(cuts)});
  }

  /// [N, outputs..., taps, channels]
  Wire patches(W x, W fill) const {
    const Wire whole = padded(x, fill);
    Wires parts;
    for (int64_t tap = 0; tap < tapCount(); ++tap) {
      List begin;
      List end;
      for (const int64_t axis : axesBetween(0, rank_)) {
        begin.push_back(tap / rowMajorStrides(taps_)[axis] % taps_[axis] * window_.dilations[axis]);
        const int64_t spare = spanOf(axis) - 1 - begin.back();
        end.push_back(spare == 0 ? INT64_MAX : -spare);
      }
      const Wire part = op("Slice", {whole, emitter_.integers(begin), emitter_.integers(end),
                                     emitter_.integers(axesBetween(1, rank_ + 1)),
                                     emitter_.integers(window_.strides)});
      parts.push_back(unsqueeze(part, {rank_ + 1}));
    }
    return op("Concat", parts, {{"axis", rank_ + 1}});
  }

  /// Adds what broadcasts to the patches of images of `shape` back to their pixels.
  Wire addedBack(W values, W shape) const {
    const Wire numbers = numbered(shape);
    const Wire count = op("Size", {numbers});
    const Wire places = patches(numbers, count);  // Padding goes to a spare element.
    const Wire sums = scatterFlat(op("Expand", {number(values, 0), flatten(count + 1)}), places,
                                  op("Expand", {values, shapeOf(places)}), "add");
    return reshape(op("Slice", {sums, emitter_.integers({0}), flatten(count)}), shape);
  }

 private:
  int64_t spanOf(int64_t axis) const { return (taps_[axis] - 1) * window_.dilations[axis] + 1; }

  Wire applied(std::string_view name, Wires inputs, Settings settings,
               std::optional<DataType> result = {}) const {
    inputs[0] = transpose(inputs[0], channelsFirst_);
    settings.insert(
        settings.end(),
        {{"kernel_shape", taps_}, {"strides", window_.strides}, {"dilations", window_.dilations}});
    return transpose(op(name, result.value_or(inputs[0].dtype), inputs, settings),
                     inverseOrder(channelsFirst_));
  }

  /// None if it depends on a size that is not known.
  std::optional<List> fixedPadding() const {
    if (window_.mode == Window::kGiven) return window_.padding;
    List padding(2 * rank_);
    for (const int64_t axis : axesBetween(0, rank_)) {
      const int64_t size = images_[axis + 1];
      const int64_t stride = window_.strides[axis];
      if (window_.mode == Window::kCausal) {
        padding[axis] = spanOf(axis) - 1;
        continue;
      }
      if (size == Shape::kUnknown && stride > 1) return std::nullopt;
      const int64_t total = std::max<int64_t>(spanOf(axis) - 1 - (size + stride - 1) % stride, 0);
      padding[axis] = (total + (window_.mode == Window::kSame ? 0 : 1)) / 2;
      padding[rank_ + axis] = total - padding[axis];
    }
    return padding;
  }

  std::pair<Wire, Wire> paddingAlong(int64_t axis, W shape) const {
    if (const std::optional<List> fixed = fixedPadding()) {
      return {emitter_.integer((*fixed)[axis]), emitter_.integer((*fixed)[rank_ + axis])};
    }
    const Wire stride = emitter_.integer(window_.strides[axis]);
    const Wire beyond = op("Mod", {entry(shape, axis + 1) + stride - 1, stride});
    const Wire total =
        op("Max", {emitter_.integer(spanOf(axis) - 1) - beyond, emitter_.integer(0)});
    const Wire before = (total + (window_.mode == Window::kSame ? 0 : 1)) / 2;
    return {before, total - before};
  }

  Wire padded(W x, W fill) const {
    const Wire shape = shapeOf(x);
    Wires amounts(2 * (rank_ + 2), emitter_.integer(0));
    for (const int64_t axis : axesBetween(0, rank_)) {
      std::tie(amounts[axis + 1], amounts[rank_ + axis + 3]) = paddingAlong(axis, shape);
    }
    return op("Pad", {x, join(amounts), fill});
  }

  Emitter& emitter_;
  Window window_;
  int64_t rank_;
  Shape images_;
  List taps_;
  List channelsFirst_;
};

int64_t groupCount(S s, const Shape& images) {
  const int64_t groups = s.get<int64_t>("groups");
  if (groups == 0 && images[-1] == Shape::kUnknown) throw ValueError("its channels are not known");
  return groups == 0 ? images[-1] : groups;
}

/// [taps..., a, b] as [b, a, taps...].
Wire filtersOf(W w, int64_t rank) {
  List order = axesBetween(0, rank);
  order.insert(order.begin(), {rank + 1, rank});
  return transpose(w, order);
}

Wire convolvedBytes(S s) {
  const Slider slider(s, s.shape(0), s.shape(1));
  const Wire filters = filtersOf(s[1], slider.rank());
  return slider.slidOverBytes({s[0], filters, s[2], s[3]});
}

Wire convolved(S s) {
  const Slider slider(s, s.shape(0), s.shape(1));
  return slider.slid("Conv", {s[0], filtersOf(s[1], slider.rank())}, 0,
                     {{"group", groupCount(s, s.shape(0))}});
}

Wire inputGradient(S s) {
  const Slider slider(s, s.result().shape, s.shape(1));
  return slider.spread(s[0], filtersOf(s[1], slider.rank()), groupCount(s, s.result().shape), s[2]);
}

/// For each group, the patches' transpose times the result's gradient.
Wire filterGradient(S s) {
  const Slider slider(s, s.shape(0), s.result().shape);
  Emitter& e = s.emitter;
  const Wire groups = e.integer(groupCount(s, s.shape(0)));
  const Wire any = e.integer(-1);
  const Wire patches = reshape(slider.patches(s[0], number(s[0], 0)),
                               join({any, e.integer(slider.tapCount()), groups, entry(s[2], -2)}));
  const Wire slopes = reshape(s[1], join({any, groups, entry(s[2], -1) / groups}));
  const Wire products =
      op("MatMul", {transpose(patches, {1, 2, 3, 0}), transpose(slopes, {1, 0, 2})});
  return reshape(transpose(products, {0, 2, 1, 3}), s[2]);
}

Slider poolOf(S s, const Shape& images) { return {s, images, s.get<List>("taps")}; }

Wire patchesOrSums(S s) {
  const Slider pool = poolOf(s, s.shape(0));
  if (!s.get<bool>("summed")) return pool.patches(s[0], number(s[0], s.get<double>("fill")));
  return pool.slid("AveragePool", {s[0]}, 0, {{"count_include_pad", 1}}) * pool.tapCount();
}

Wire patchesAddedBack(S s) {
  const Slider pool = poolOf(s, s.result().shape);
  return pool.addedBack(s.get<bool>("summed") ? unsqueeze(s[0], {pool.rank() + 1}) : s[0], s[1]);
}

Wire maxPooled(S s) {
  return poolOf(s, s.shape(0))
      .slid("MaxPool", {s[0]}, -std::numeric_limits<double>::infinity(), {});
}

/// Ties share the gradient evenly.
Wire maxPoolGradient(S s) {
  const Slider pool = poolOf(s, s.shape(0));
  const List tapAxis = {pool.rank() + 1};
  const Wire candidates =
      pool.patches(s[0], number(s[0], std::numeric_limits<double>::quiet_NaN()));
  const Wire wins = cast(test("Equal", {candidates, unsqueeze(s[1], tapAxis)}), s[0].dtype);
  const Wire share = unsqueeze(s[2], tapAxis) / reduce("ReduceSum", wins, tapAxis, true);
  return pool.addedBack(productOrZero(wins, share), shapeOf(s[0]));
}

}  // namespace

Translations windowTranslations() {
  static constexpr auto kTable = std::to_array<Translation>({
      {"add_patches", patchesAddedBack},
      {"byte_convolution", convolvedBytes},
      {"convolution", convolved},
      {"convolution_filter_gradient", filterGradient},
      {"convolution_input_gradient", inputGradient},
      {"max_pool", maxPooled},
      {"max_pool_gradient", maxPoolGradient},
      {"patches", patchesOrSums},
  });
  return kTable;
}

}  // namespace tapeless::onnx::writing
