// The ops of object detectors.

#include <array>
#include <limits>

#include "ops/cnn/window.h"
#include "ops/image/suppression.h"
#include "ops/indexing/rows.h"
#include "serialization/onnx/node.h"

namespace tapeless::onnx {
namespace {

SDVariable nonMaxSuppression(N n) {
  const SDVariable scores = requireRank(require(n[1], kFloating), 3);
  const SDVariable boxes = requireShape(n[0], {n.sd.sizeAt(scores, 0), n.sd.sizeAt(scores, 2), 4});
  return suppressOverlaps(boxes, scores,
                          {.most = n.has(2) ? asIndices(asScalar(n[2])) : n.sd.constant(int64_t{0}),
                           .overlapLimit = n.has(3) ? asScalar(n[3]) : numberLike(boxes, 0),
                           .scoreThreshold = n.has(4) ? asScalar(n[4]) : SDVariable(),
                           .hasCentres = n.flag("center_point_box")});
}

/// The pixels that the bins of regions read along one axis.
struct RegionTaps {
  SDVariable places, weights;  ///< [regions, bins, taps].
};

/// `axis` is 0 for the width, as in the regions' coordinates.
RegionTaps regionTapsAlong(N n, V regions, int64_t axis, bool averages) {
  const SDBase& sd = n.sd;
  const bool shifts =
      n.opset >= 16 && n.choice("coordinate_transformation_mode",
                                {"half_pixel", "output_half_pixel"}) == "half_pixel";
  const int64_t bins = n.integer(axis == 0 ? "output_width" : "output_height", 1);
  const int64_t ratio = n.integer("sampling_ratio", 0);
  requireWindowNumbers("the sizes of the output", {bins}, 1);
  requireWindowNumbers("the sampling_ratio", {ratio}, 0);
  const auto edge = [&](int64_t i) {
    const SDVariable scaled = sliceAxis(regions, 1, i, 1) * n.real("spatial_scale", 1);
    return insertAxes(shifts ? scaled - 0.5 : scaled, {2});
  };
  const SDVariable span = edge(axis + 2) - edge(axis);
  const SDVariable width = (shifts ? span : sd.scalarMax(span, 1)) / bins;
  const SDVariable counts = ratio > 0 ? filledLike(width, width.dataType(), ratio) : ceil(width);
  // All regions take as many samples as the largest. The spare ones repeat the last.
  const SDVariable most =
      ratio > 0 ? sd.constant(ratio) : lengthToHold(sd.castTo(counts - 1, DataType::INT64));
  const SDVariable samples = castLike(positionsBelow(sd.scalarMax(most, 1)), width);
  const SDVariable divisor = sd.scalarMax(counts, 1);
  const SDVariable starts = insertAxes(sd.range(0, bins, 1, width.dataType()), {1}) * width;
  const SDVariable at =
      edge(axis) + starts + (sd.min(samples, divisor - 1) + 0.5) * width / divisor;
  const SDVariable size = castLike(sd.sizeAt(n[0], 3 - axis), width);
  const SDVariable isRead = n.math.logicalAnd(n.math.logicalAnd(at >= -1, at <= size),
                                              averages ? samples < counts : counts > 0);
  const SDVariable inside = sd.min(sd.scalarMax(keptWhere(at, isRead), 0), size - 1);
  const SDVariable low = floor(inside);
  const SDVariable share = keptWhere(averages ? 1 / divisor : sd.onesLike(divisor), isRead);
  return {sd.castTo(sd.concat(2, {low, sd.min(low + 1, size - 1)}), DataType::INT64),
          sd.concat(2, {(1 - (inside - low)) * share, (inside - low) * share})};
}

SDVariable roiAlign(N n) {
  const SDBase& sd = n.sd;
  const SDVariable x = requireRank(widened(require(n[0], kFloating)), 4);
  const SDVariable regions = requireShape(castLike(n[1], x), {sd.size(requireVector(n[2])), 4});
  const bool averages = n.choice("mode", {"avg", "max"}) == "avg";
  const RegionTaps across = regionTapsAlong(n, regions, 0, averages);
  const RegionTaps down = regionTapsAlong(n, regions, 1, averages);
  const SDVariable images = gatherRows(positionsBelow(sd.sizeAt(x, 0)), asIndices(n[2]));
  // These are [regions, bins down, bins across, taps down, taps across].
  const SDVariable rows =
      insertAxes(insertAxes(images, {1, 2}) * sd.sizeAt(x, 2) + down.places, {2, 4});
  const SDVariable places = rows * sd.sizeAt(x, 3) + insertAxes(across.places, {1, 3});
  const SDVariable weights = insertAxes(down.weights, {2, 4}) * insertAxes(across.weights, {1, 3});
  const SDVariable terms =
      gated(gatherRows(asMatrix(moveAxis(x, 1, 3), 3), places), insertAxes(weights, {5}));
  return moveAxis(castLike(averages ? sd.sum(terms, {3, 4}) : sd.max(terms, {3, 4}), n[0]), 3, 1);
}

/// For each element of `x` without its first two axes, in row-major order, its place along `axis`.
SDVariable flatPlacesAlong(V x, int64_t axis) {
  const SDVariable line = positionsBelow(x.sd().sizeAt(x, axis + 2));
  return flattened(
      broadcastTo(insertAxes(line, axesBetween(1, knownRank(x) - 2 - axis)), sizesAfter(x, 2)));
}

/// Interpolates linearly in `images`, with zeros around them. The places, one array for each axis,
/// are [batch, groups, 1, points], and each group has its own run of the channels.
SDVariable interpolatedInGroups(V images, int64_t groups, const Vars& places) {
  const SDBase sd = images.sd();
  const int64_t rank = std::ssize(places);
  const SDVariable pixels =
      sd.reshape(images, {sd.sizeAt(images, 0), groups, sd.sizeAt(images, 1) / groups,
                          sizeOver(images, axesBetween(2, rank + 2))});
  SDVariable sum = numberLike(images, 0);
  for (int corner = 0; corner < 1 << rank; ++corner) {
    SDVariable index = sd.constant(int64_t{0});
    SDVariable weight = numberLike(images, 1);
    SDVariable isInside = sd.constant(true);
    for (const int64_t axis : axesBetween(0, rank)) {
      const int step = (corner >> axis) & 1;
      const SDVariable size = sd.sizeAt(images, axis + 2);
      const SDVariable fraction = places[axis] - floor(places[axis]);
      const SDVariable at = floor(places[axis]) + step;
      const SDVariable fits = at.math().logicalAnd(at >= 0, at < castLike(size, at));
      index = index * size + sd.castTo(keptWhere(at, fits), DataType::INT64);
      weight *= step == 1 ? fraction : 1 - fraction;
      isInside = at.math().logicalAnd(isInside, fits);
    }
    sum += keptWhere(images.math().takeAlongAxis(pixels, index, 3) * weight, isInside);
  }
  return sum;
}

/// Checks that input 2 has `count` channels, and a pixel for each window.
SDVariable checkedOffsets(N n, const Window& window, V count) {
  std::vector<SDInteger> sizes = {n.sd.sizeAt(n[0], 0), count};
  for (const int64_t axis : axesBetween(0, window.rank())) {
    const SDVariable room = n.sd.sizeAt(n[0], axis + 2) +
                            (window.padding[axis] + window.padding[window.rank() + axis] - 1) -
                            (n.sd.sizeAt(n[1], axis + 2) - 1) * window.dilations[axis];
    sizes.emplace_back(room / window.strides[axis] + 1);
  }
  return requireShape(widened(n[2]), sizes);
}

SDVariable deformConv(N n) {
  const SDBase& sd = n.sd;
  const SDVariable x = widened(require(n[0], kFloating));
  const int64_t rank = knownRank(x) - 2;
  const Window window = windowOf(n, rank);
  if (window.mode != Window::kGiven) throw ValueError("auto_pad is not supported");
  const int64_t groups = n.integer("group", 1);
  const int64_t sets = n.integer("offset_group", 1);
  requireWindowNumbers("the numbers of groups", {groups, sets}, 1);
  const SDVariable w = requireRank(widened(n[1]), rank + 2);
  if (n.hasAttribute("kernel_shape")) {
    checkShape(w, Shape(n.integers("kernel_shape")).prepend(-1).prepend(-1));
  }
  const SDVariable batch = sd.sizeAt(x, 0);
  const SDVariable taps = sizeOver(w, axesBetween(2, rank + 2));
  const SDVariable offsets = checkedOffsets(n, window, taps * (sets * rank));
  const SDVariable windows = sizeOver(offsets, axesBetween(2, rank + 2));
  const auto byPoint = [&](V y) { return sd.reshape(y, {batch, sets, 1, taps * windows}); };
  const SDVariable byAxis = sd.reshape(offsets, {batch, sets, taps, rank, windows});
  Vars places;
  for (const int64_t axis : axesBetween(0, rank)) {
    const SDVariable regular =
        insertAxes(flatPlacesAlong(w, axis), {1, 2}) * window.dilations[axis] +
        flatPlacesAlong(offsets, axis) * window.strides[axis];
    places.push_back(
        byPoint(sliceAxis(byAxis, 3, axis, 1) + castLike(regular - window.padding[axis], x)));
  }
  SDVariable samples = interpolatedInGroups(x, sets, places);
  if (n.has(4)) {
    samples *= byPoint(requireShape(widened(n[4]), {batch, taps * sets, sizesAfter(offsets, 2)}));
  }
  const SDVariable filters = sd.sizeAt(w, 0);
  const SDVariable depth = sd.sizeAt(w, 1) * taps;
  const SDVariable products = sd.mmul(sd.reshape(w, {groups, filters / groups, depth}),
                                      sd.reshape(samples, {batch, groups, depth, windows}));
  SDVariable y = sd.reshape(products, {batch, filters, windows});
  if (n.has(3)) y += insertAxes(requireShape(widened(n[3]), {filters}), {1});
  std::vector<SDInteger> sizes = {batch, filters};
  for (const int64_t axis : axesBetween(2, rank + 2)) sizes.emplace_back(sd.sizeAt(offsets, axis));
  return castLike(sd.reshape(y, sizes), n[0]);
}

}  // namespace

Lowerings detectionLowerings() {
  static constexpr auto kTable = std::to_array<Lowering>({
      {"DeformConv", deformConv, "1 to 3 spatial axes"},
      {"NonMaxSuppression", nonMaxSuppression},
      {"RoiAlign", roiAlign},
  });
  return kTable;
}

}  // namespace tapeless::onnx
