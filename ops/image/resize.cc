#include "ops/shape/checks.h"
#include "tapeless/ops/sd_image.h"

namespace tapeless {
namespace {

using V = const SDVariable&;

SDVariable tentWeight(V distance) { return 1 - distance; }

SDVariable keysWeight(V distance) {
  const SDVariable near = (1.5 * distance - 2.5) * square(distance) + 1;
  const SDVariable far = -0.5 * (distance - 1) * square(distance - 2);
  return distance.sd().where(near, far, distance < 1);
}

SDVariable resizedAxis(V x, int64_t axis, V size, ImageResizeMethod method) {
  const SDBase sd = x.sd();
  const SDVariable from = sd.sizeAt(x, axis);
  const SDVariable one = numberLike(size, 1);
  const SDVariable to =
      requireNonNegative(size, from - sd.min(size, one), ValueError("an empty image cannot grow"));
  // The centre of each new pixel lies at centres / parts, in old pixels. Integers keep it exact.
  const SDVariable centres = (2 * positionsBelow(to) + 1) * from;
  const SDVariable parts = sd.max(2 * to, one);
  if (method == ImageResizeMethod::ResizeNearest) return sd.gather(x, centres / parts, axis);

  const SDVariable before = x.math().floorDiv(centres - to, parts);
  const SDVariable fraction =
      (centres - to - before * parts).castTo(DataType::DOUBLE) / parts.castTo(DataType::DOUBLE);
  const int64_t reach = method == ImageResizeMethod::ResizeBicubic ? 2 : 1;
  Vars sources;
  Vars weights;
  for (int64_t tap = 1 - reach; tap <= reach; ++tap) {
    const SDVariable wanted = before + tap;
    const SDVariable source = sd.max(sd.min(wanted, from - 1), numberLike(from, 0));
    const SDVariable weight = (reach == 2 ? keysWeight : tentWeight)(abs(fraction - tap));
    sources.push_back(source);
    weights.push_back(keptWhere(weight, sd.eq(source, wanted)));
  }
  const SDVariable total = x.math().mergeAdd(weights);
  SDVariable resized;
  for (size_t i = 0; i < sources.size(); ++i) {
    const SDVariable share = alongAxisOf(castLike(weights[i] / total, x), x, axis);
    const SDVariable term = mulOrZero(sd.gather(x, sources[i], axis), share);
    resized = resized.isNull() ? term : resized + term;
  }
  return resized;
}

}  // namespace

SDVariable SDImage::imageResizeImpl(V x, const Sizes& size, ImageResizeMethod method) const {
  const SDBase sd = x.sd();
  const bool computes = method != ImageResizeMethod::ResizeNearest;
  SDVariable images = requireRank(require(x, computes ? kFloating : kAnyType), 4);
  if (computes) images = widened(images);
  const SDVariable given = requireShape(size.toVariable(graph()), {2});
  const SDVariable sizes =
      requireNonNegative(given, given, ValueError("a size cannot be negative"));
  for (const int64_t axis : {2, 1}) {
    images = resizedAxis(images, axis, sd.gather(sizes, sd.constant(axis - 1), 0), method);
  }
  return castLike(images, x);
}

}  // namespace tapeless
