#include "ops/indexing/rows.h"
#include "ops/shape/checks.h"
#include "tapeless/ops/sd_image.h"

namespace tapeless {
namespace {

using V = const SDVariable&;

/// Where the points of all boxes lie along one axis of the images. Each is [boxes, points].
struct CropAxis {
  CropAxis(V images, V boxes, int64_t axis, V count) {
    const SDBase sd = images.sd();
    const auto real = [](V x) { return x.castTo(DataType::DOUBLE); };
    const SDVariable steps = real(positionsBelow(count)) / real(sd.scalarMax(count - 1, 1));
    const SDVariable along = sd.where(steps, 0.5, count > 1);
    const SDVariable last = sd.sizeAt(images, axis + 1) - 1;
    const auto side = [&](int64_t i) { return real(sliceAxis(boxes, 1, i, 1)); };
    const SDVariable at = (side(axis) * (1 - along) + side(axis + 2) * along) * real(last);
    isInside = at >= 0 && at <= real(last);
    const SDVariable inside = keptWhere(at, isInside);
    const SDVariable low = inside.castTo(DataType::INT64);
    const SDVariable fraction = castLike(inside - real(low), images);
    pixels = {low, sd.min(low + 1, last)};
    weights = {1 - fraction, fraction};
  }

  SDVariable isInside;
  Vars pixels, weights;  ///< Of the two neighbours.
};

}  // namespace

SDVariable SDImage::cropAndResizeImpl(V images, V boxes, V boxIndices, const Sizes& size,
                                      double extrapolationValue) const {
  const SDBase sd(graph());
  const SDVariable x = widened(requireRank(require(images, kFloating), 4));
  const SDVariable chosen =
      gatherRows(positionsBelow(sd.sizeAt(x, 0)), asIndices(requireVector(boxIndices)));
  const SDVariable corners = requireShape(require(boxes, kFloating), {sd.size(chosen), 4});
  const Vars counts = requirePlaneSize(size, graph());
  const CropAxis down(x, corners, 0, counts[0]);
  const CropAxis across(x, corners, 1, counts[1]);
  const auto byRow = [](V y) { return insertAxes(y, {2}); };
  const auto byColumn = [](V y) { return insertAxes(y, {1}); };

  const SDVariable table = sd.reshape(x, {sizeOver(x, {0, 1, 2}), sd.sizeAt(x, 3)});
  Vars terms;
  for (const int i : {0, 1}) {
    const SDVariable rows = byRow(byColumn(chosen) * sd.sizeAt(x, 1) + down.pixels[i]);
    for (const int j : {0, 1}) {
      terms.push_back(gated(gatherRows(table, rows * sd.sizeAt(x, 2) + byColumn(across.pixels[j])),
                            insertAxes(byRow(down.weights[i]) * byColumn(across.weights[j]), {3})));
    }
  }
  const SDVariable isInside = insertAxes(byRow(down.isInside) && byColumn(across.isInside), {3});
  const SDVariable sampled = terms[0] + terms[1] + terms[2] + terms[3];
  return castLike(sd.where(sampled, extrapolationValue, isInside), images);
}

}  // namespace tapeless
