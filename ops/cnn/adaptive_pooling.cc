#include "ops/cnn/window.h"
#include "ops/shape/checks.h"
#include "tapeless/ops/sd_cnn.h"

namespace tapeless {
namespace {

using V = const SDVariable&;

/// For `images` with their channels last, `count` means along axis 1 or 2.
SDVariable adaptiveMeans(V images, int64_t axis, V count) {
  const SDBase sd = images.sd();
  const SDVariable given = sd.sizeAt(images, axis);
  const SDVariable length =
      requireNonNegative(given, given - 1, ShapeError("the images have no pixels"));
  const SDVariable results = insertAxes(positionsBelow(count), {1});
  const SDVariable starts = results * length / count;
  const SDVariable ends = ((results + 1) * length + count - 1) / count;
  // All windows take as many pixels as the widest may have. The spare ones count as 0.
  const SDVariable widest = length / count + sd.scalarMin(length - length / count * count, 2);
  const SDVariable places = starts + positionsBelow(widest);
  const auto aligned = [&](V byPlace) {
    return insertAxes(byPlace, axis == 1 ? std::vector<int64_t>{2, 3} : std::vector<int64_t>{2});
  };
  const SDVariable pixels = sd.gather(images, sd.min(places, ends - 1), axis);
  const SDVariable sums = sd.sum(keptWhere(pixels, aligned(places < ends)), true, axis + 1);
  return dropAxes(sums / aligned(castLike(ends - starts, images)), {axis + 1});
}

}  // namespace

SDVariable SDCNN::adaptiveAvgPooling2dImpl(V x, const Sizes& size, DataFormat dataFormat) const {
  const Sliding how = Pooling2DConfig{.dataFormat = dataFormat};
  const Vars counts = requirePlaneSize(size, graph());
  return how.result(adaptiveMeans(adaptiveMeans(how.images(x), 1, counts[0]), 2, counts[1]), x);
}

}  // namespace tapeless
