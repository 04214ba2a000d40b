#include "kernels/windows/pooling.h"

#include <cmath>
#include <limits>

#include "core/rounding.h"
#include "ops/building/families.h"
#include "ops/cnn/window.h"
#include "ops/shape/size_lists.h"
#include "tapeless/ops/sd_cnn.h"

namespace tapeless {
namespace {

using V = const SDVariable&;

struct Pooling {
  std::vector<int64_t> taps;
  Window window;

  void fields(FieldVisitor& v) {
    v("taps", taps);
    window.fields(v);
  }
  Shape pooledShape(const InferContext& c) const {
    requireImages(c, 0, window);
    return window.positions(c.shape(0), requireTaps(taps, window)).append(c.shape(0)[-1]);
  }
  /// The patches of `x`, in whose padding nothing can equal a maximum.
  SDVariable candidates(V x) const {
    return patchesOf(x, taps, window, std::numeric_limits<double>::quiet_NaN());
  }
};

/// (x, its maxima, their gradient)
struct MaxPoolGradient : Pooling {
  static constexpr std::string_view kName = "max_pool_gradient";
  static constexpr size_t kInputs = 3;

  static OpTraits traits() { return {.leavesGaps = true}; }
  TensorType infer(const InferContext& c) const {
    for (const size_t i : {1, 2}) {
      c.requireSameType(0, i);
      c.requireShape(i, pooledShape(c));
    }
    return c.input(0);
  }
  SDVariable overSteps(const OverSteps& s) const {
    return imagesByStep(s, addNode(*this, {imagesOfAllSteps(s, 0), imagesOfAllSteps(s, 1),
                                           imagesOfAllSteps(s, 2)}));
  }
  Kernel bind(const BindContext& c) const {
    return kernels::maxPoolGradient(c.output().dtype, window.over(c.input(0).shape, taps),
                                    c.options);
  }
  void gradient(GradContext& g) const {
    const SDBase sd = g.dy().sd();
    const SDVariable wins = sd.eq(candidates(g.input(0)), insertAxes(g.input(1), {-2}));
    g.set(2, sd.sum(keptWhere(patchesOf(g.dy(), taps, window), wins), -2) /
                 sd.scalarMax(sd.sum(castLike(wins, g.dy()), -2), 1));
  }
  void reach(ReachContext& r) const {
    r.setTally(0, addNode(*this, {r.input(0), r.input(1), r.tally(2)}));
  }
};

struct MaxPool : Pooling {
  static constexpr std::string_view kName = "max_pool";
  static constexpr size_t kInputs = 1;

  TensorType infer(const InferContext& c) const { return {c.dataType(0), pooledShape(c)}; }
  SDVariable overSteps(const OverSteps& s) const {
    return imagesByStep(s, addNode(*this, {imagesOfAllSteps(s, 0)}));
  }
  Kernel bind(const BindContext& c) const {
    return kernels::maxPool(c.output().dtype, window.over(c.input(0).shape, taps), c.options);
  }
  void gradient(GradContext& g) const {
    g.set(0, addNode(MaxPoolGradient{*this}, {g.input(0), g.output(), g.dy()}));
  }
};

/// The window's sizes. Throws if one could lie wholly in the padding, and so have nothing to pool.
const std::vector<int64_t>& poolingTaps(const Sliding& how) {
  const std::vector<int64_t>& taps = how.givenTaps();
  for (size_t axis = 0; axis < taps.size(); ++axis) {
    if (how.window.padding[axis] <= (taps[axis] - 1) * how.window.dilations[axis]) continue;
    throw ValueError("the padding ", how.window.padding[axis], " must be less than the window");
  }
  return taps;
}

SDVariable maxPooled(V x, const Sliding& how) {
  return how.result(maxPool(how.images(x), poolingTaps(how), how.window), x);
}

SDVariable meanPooled(V x, const Sliding& how, bool countPadding) {
  return how.result(meanPool(how.images(x), poolingTaps(how), how.window, countPadding), x);
}

}  // namespace

SDVariable maxPool(V x, const std::vector<int64_t>& taps, const Window& window) {
  return addNode(MaxPool{{taps, window}}, {x});
}

SDVariable meanPool(V x, const std::vector<int64_t>& taps, const Window& window,
                    bool countPadding) {
  // Data whose sums could overflow is scaled by a power of 2 meanwhile.
  const SDBase sd = x.sd();
  const int64_t size = Shape(taps).size();
  const double shrink = std::scalbn(1, -1 - std::ilogb(size));
  const SDVariable isSafe = sd.max(abs(sd.stopGradient(x))) <= largestFinite(x.dataType()) * shrink;
  const SDVariable scale = sd.where(numberLike(x, 1), numberLike(x, shrink), isSafe);
  const SDVariable sums = sumPool(x * scale, taps, window);
  if (countPadding) return sums / (scale * size);
  std::vector<SDInteger> plane = {1};
  for (int64_t axis = 1; axis <= window.rank(); ++axis) plane.emplace_back(sd.sizeAt(x, axis));
  plane.emplace_back(1);
  return sums / (scale * sumPool(sd.fill(plane, x.dataType(), 1), taps, window));
}

SDVariable placesOfMaxima(V x, V maxima, V places, const std::vector<int64_t>& taps,
                          const Window& window) {
  constexpr double kNowhere = std::numeric_limits<double>::infinity();
  const SDBase sd = x.sd();
  const SDVariable seen = Pooling{taps, window}.candidates(x);
  // A NaN is either its window's maximum or padding, which lies nowhere.
  const SDVariable wins =
      x.math().logicalOr(sd.eq(seen, insertAxes(maxima, {-2})), x.math().isNaN(seen));
  return sd.min(
      sd.where(patchesOf(places, taps, window, kNowhere), numberLike(places, kNowhere), wins), -2);
}

SDVariable SDCNN::maxPooling2dImpl(V x, const Pooling2DConfig& config) const {
  return maxPooled(x, config);
}
SDVariable SDCNN::maxPooling3dImpl(V x, const Pooling3DConfig& config) const {
  return maxPooled(x, config);
}

SDVariable SDCNN::avgPooling2dImpl(V x, const Pooling2DConfig& config) const {
  return meanPooled(x, config, config.countPadding);
}

SDVariable SDCNN::avgPooling3dImpl(V x, const Pooling3DConfig& config) const {
  return meanPooled(x, config, config.countPadding);
}

Vars SDCNN::maxPoolWithArgmaxImpl(V x, const Pooling2DConfig& config) const {
  const SDBase sd = x.sd();
  const Sliding how = config;
  const SDVariable images = how.images(x);
  const SDVariable maxima = maxPool(images, poolingTaps(how), how.window);
  const SDVariable counted = sd.castTo(positionsBelow(sizeOver(x, {1, 2, 3})), DataType::DOUBLE);
  const SDVariable places = how.images(sd.reshape(counted, {1, sizesAfter(x, 1)}));
  const SDVariable found = placesOfMaxima(images, maxima, places, how.taps, how.window);
  return {how.result(maxima, x), inFormat(sd.castTo(found, DataType::INT64), how.format)};
}

SDVariable SDCNN::localResponseNormalizationImpl(
    V x, const LocalResponseNormalizationConfig& config) const {
  const SDBase sd = x.sd();
  const Sliding how = Pooling2DConfig{.dataFormat = config.dataFormat};
  requireWindowNumbers("the depth", {config.depth}, 0);
  const Window across{{1}, {1}, {config.depth, config.depth}};
  const SDVariable images = how.images(x);
  const auto divisors = [&](double scale) {
    const SDVariable lines =
        sd.reshape(square(images * scale), {sizeOver(images, {0, 1, 2}), sd.sizeAt(images, 3), 1});
    return config.bias * scale * scale +
           config.alpha * reshapeLike(sumPool(lines, {2 * config.depth + 1}, across), images);
  };
  // A window whose squares overflow takes them from smaller data. Half of the correction for that
  // goes to each factor, since the whole could underflow.
  const double shrink = std::scalbn(1, -std::ilogb(largestFinite(images.dataType())) * 5 / 8);
  const SDVariable plain = divisors(1);
  const SDVariable isSafe = plain <= largestFinite(images.dataType());
  const SDVariable half =
      sd.where(numberLike(images, 1), numberLike(images, std::pow(shrink, config.beta)), isSafe);
  const SDVariable factors = x.math().pow(sd.where(plain, divisors(shrink), isSafe), -config.beta);
  return how.result((images * half) * (factors * half), x);
}

void registerPoolingOps(OpRegistry& ops) {
  ops.add<MaxPool>();
  ops.add<MaxPoolGradient>();
}

}  // namespace tapeless
