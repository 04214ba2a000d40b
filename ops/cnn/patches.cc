// Taking what windows see, and the transpose of that.

#include "kernels/windows/patches.h"

#include "kernels/windows/pooling.h"
#include "ops/building/families.h"
#include "ops/cnn/window.h"
#include "ops/shape/permute.h"
#include "ops/shape/size_lists.h"
#include "tapeless/ops/sd_cnn.h"

namespace tapeless {
namespace {

using V = const SDVariable&;

/// What the two ops of this file share. If `summed`, a patch has no axis for its taps: it is their
/// sum, or in the other direction the one value of them all.
struct Patching {
  std::vector<int64_t> taps;
  Window window;
  bool summed = false;

  void fields(FieldVisitor& v) {
    v("taps", taps);
    window.fields(v);
    v("summed", summed);
  }
  Shape patchShape(const Shape& images) const {
    const Shape positions = window.positions(images, requireTaps(taps, window));
    return (summed ? positions : positions.append(Shape(taps).size())).append(images[-1]);
  }
};

/// (images)
struct Patches : Patching {
  static constexpr std::string_view kName = "patches";
  static constexpr size_t kInputs = 1;
  double fill = 0;

  void fields(FieldVisitor& v) {
    Patching::fields(v);
    v("fill", fill);
  }
  TensorType infer(const InferContext& c) const {
    requireImages(c, 0, window);
    return {c.dataType(0), patchShape(c.shape(0))};
  }
  SDVariable overSteps(const OverSteps& s) const {
    return imagesByStep(s, addNode(*this, {imagesOfAllSteps(s, 0)}));
  }
  Kernel bind(const BindContext& c) const {
    const kernels::Windows windows = window.over(c.input(0).shape, taps);
    return summed ? kernels::sumPool(c.output().dtype, windows, c.options)
                  : kernels::extractPatches(c.output().dtype, windows, fill, c.options);
  }
  void gradient(GradContext& g) const;
};

/// (patches, the shape of the images)
struct AddPatches : Patching {
  static constexpr std::string_view kName = "add_patches";
  static constexpr size_t kInputs = 2;

  static OpTraits traits() { return {.leavesGaps = true}; }
  TensorType infer(const InferContext& c) const {
    window.validate();
    c.require(0, kReal);
    c.requireShape(1, {window.rank() + 2});
    const Shape images = shapeFromInput(c, 1);
    c.requireShape(0, patchShape(images));
    return {c.dataType(0), images};
  }
  SDVariable overSteps(const OverSteps& s) const {
    return imagesByStep(s, addNode(*this, {imagesOfAllSteps(s, 0), shapeOfAllSteps(s)}));
  }
  Kernel bind(const BindContext& c) const {
    return (summed ? kernels::spreadOverWindows : kernels::addPatches)(
        c.output().dtype, window.over(c.output().shape, taps), c.options);
  }
  void gradient(GradContext& g) const { g.set(0, addNode(Patches{*this}, {g.dy()})); }
  void reach(ReachContext& r) const {
    if (!r.mask(0).isNull() || !window.covers(r.output().getShape(), taps)) r.applyToTallies();
  }
};

void Patches::gradient(GradContext& g) const {
  g.set(0, addNode(AddPatches{*this}, {g.dy(), g.dy().sd().shape(g.input(0))}));
}

/// From [N, oH, oW, kH, kW, C] to what `im2Col` gives.
const std::vector<int64_t> kColumnOrder = {0, 5, 3, 4, 1, 2};

}  // namespace

SDVariable patchesOf(V x, const std::vector<int64_t>& taps, const Window& window, double fill) {
  return addNode(Patches{{taps, window}, fill}, {x});
}

SDVariable addPatches(V patches, V shape, const std::vector<int64_t>& taps, const Window& window) {
  return addNode(AddPatches{{taps, window}}, {patches, shape});
}

SDVariable sumPool(V x, const std::vector<int64_t>& taps, const Window& window) {
  return addNode(Patches{{taps, window, true}}, {x});
}

SDVariable sumPoolTransposed(V y, V shape, const std::vector<int64_t>& taps, const Window& window) {
  return addNode(AddPatches{{taps, window, true}}, {y, shape});
}

SDVariable SDCNN::im2ColImpl(V x, const Conv2DConfig& config) const {
  const Sliding how = config;
  const SDVariable patches = patchesOf(how.images(x), how.givenTaps(), how.window);
  const auto sizeAt = [&](int64_t axis) { return x.sd().sizeAt(patches, axis); };
  const Sizes split = {sizeAt(0), sizeAt(1), sizeAt(2), config.kH, config.kW, sizeAt(4)};
  return castLike(permuteAxes(x.sd().reshape(patches, split), kColumnOrder), x);
}

SDVariable SDCNN::col2ImImpl(V x, const Conv2DConfig& config) const {
  checkRank(x, 6);
  const Window window = Sliding(config).window;
  const auto size = [&](int64_t axis) {
    return window.inputSize(axis, x.sd().sizeAt(x, 4 + axis), x.sd().sizeAt(x, 2 + axis));
  };
  return col2Im(x, config, {size(0), size(1)});
}

SDVariable SDCNN::col2ImImpl(V x, const Conv2DConfig& config, const Sizes& size) const {
  const SDBase sd = require(x, kFloating).sd();
  Sliding how = config;
  requireFormat(how.format, 2);
  for (int64_t axis = 0; axis < 2; ++axis) {
    if (how.taps[axis] == -1 && x.getShape().rank() == 6) how.taps[axis] = x.getShape()[2 + axis];
  }
  checkShape(x, {-1, -1, how.givenTaps()[0], how.taps[1], -1, -1});
  const auto sizeAt = [&](int64_t axis) { return sd.sizeAt(x, axis); };
  const SDVariable patches =
      sd.reshape(sd.permute(widened(x), inverseOrder(kColumnOrder)),
                 {sizeAt(0), sizeAt(4), sizeAt(5), sizeOver(x, {2, 3}), sizeAt(1)});
  const SDVariable shape =
      Sizes{sizeAt(0), size.toVariable(graph()), sizeAt(1)}.toVariable(graph());
  return how.result(addPatches(patches, shape, how.taps, how.window), x);
}

SDVariable SDCNN::extractImagePatchesImpl(V x, int64_t kH, int64_t kW, int64_t sH, int64_t sW,
                                          int64_t rH, int64_t rW, Flag sameMode) const {
  const Sliding how = Conv2DConfig{kH,
                                   kW,
                                   sH,
                                   sW,
                                   0,
                                   0,
                                   rH,
                                   rW,
                                   sameMode ? PaddingMode::SAME : PaddingMode::VALID,
                                   DataFormat::NHWC};
  const SDVariable patches = patchesOf(how.images(x), how.givenTaps(), how.window);
  const auto sizeAt = [&](int64_t axis) { return x.sd().sizeAt(patches, axis); };
  return castLike(
      x.sd().reshape(patches, {sizeAt(0), sizeAt(1), sizeAt(2), sizeOver(patches, {3, 4})}), x);
}

void registerPatchOps(OpRegistry& ops) {
  ops.add<Patches>();
  ops.add<AddPatches>();
}

}  // namespace tapeless
