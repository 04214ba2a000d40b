// Each round chooses the best box that is left, for all images and classes at once.

#include "ops/image/suppression.h"

#include <array>
#include <cmath>
#include <limits>

#include "ops/nn/pad.h"
#include "ops/shape/checks.h"
#include "tapeless/ops/control/control_flow.h"
#include "tapeless/ops/sd_image.h"

namespace tapeless {
namespace {

using V = const SDVariable&;

/// The two ends of boxes along one axis, each [batch, 1, boxes].
struct Extent {
  SDVariable low, high;
};

Extent extentOf(V boxes, int64_t axis, bool hasCentres) {
  const SDVariable first = transposeMatrices(sliceAxis(boxes, 2, axis, 1));
  const SDVariable second = transposeMatrices(sliceAxis(boxes, 2, axis + 2, 1));
  if (hasCentres) return {first - second / 2, first + second / 2};
  return {boxes.sd().min(first, second), boxes.sd().max(first, second)};
}

/// The intersection over the union of each box with the `chosen` one, [batch, classes, 1].
SDVariable overlapsWith(V chosen, const std::array<Extent, 2>& extents) {
  const SDBase sd = chosen.sd();
  const auto ofChosen = [&](V x) { return x.math().takeAlongAxis(x, chosen, 2); };
  const auto common = [&](const Extent& e) {
    return sd.scalarMax(sd.min(e.high, ofChosen(e.high)) - sd.max(e.low, ofChosen(e.low)), 0);
  };
  const SDVariable areas = (extents[0].high - extents[0].low) * (extents[1].high - extents[1].low);
  const SDVariable shared = common(extents[0]) * common(extents[1]);
  return shared / (areas + ofChosen(areas) - shared);
}

}  // namespace

SDVariable suppressOverlaps(V givenBoxes, V givenScores, const Suppression& how) {
  Graph& graph = givenBoxes.graph();
  const SDBase sd(graph);
  // A last box, which is never chosen, gives even an empty list a best one.
  const auto padded = [&](V x, int64_t axis) {
    return paddedAlong(sd.stopGradient(x), axis, 0, 1, std::numeric_limits<double>::quiet_NaN());
  };
  const SDVariable scores = padded(givenScores, 2);
  const SDVariable boxes = padded(givenBoxes, 1);
  const std::array extents = {extentOf(boxes, 0, how.hasCentres),
                              extentOf(boxes, 1, how.hasCentres)};
  const SDVariable places = positionsBelow(sd.sizeAt(scores, 2));
  const SDVariable lowest = numberLike(scores, -std::numeric_limits<double>::infinity());
  const SDVariable candidates =
      how.scoreThreshold.isNull() ? scores >= lowest : scores > how.scoreThreshold;

  const auto goesOn = [&, call = graph.currentCall](const Vars& state) {
    const CallScope ours(graph, call);
    return state[0] < how.most && sd.any(state[1]);
  };
  const auto choose = [&, call = graph.currentCall](const Vars& state) {
    const CallScope ours(graph, call);
    const SDVariable &round = state[0], &left = state[1], &choices = state[2];
    const SDVariable best = sd.max(sd.where(scores, lowest, left), true, 2);
    const SDVariable isBest = left && sd.eq(scores, best);
    const SDVariable chosen = sd.argmax(sd.castTo(isBest, DataType::INT32), true, 2);
    const SDVariable goes =
        overlapsWith(chosen, extents) > how.overlapLimit || sd.eq(places, chosen);
    const SDVariable isNoted = sd.eq(places, round) && left.math().takeAlongAxis(left, chosen, 2);
    return Vars{round + 1, left && !goes, sd.where(chosen, choices, isNoted)};
  };
  const Vars start = {sd.constant(int64_t{0}), candidates, filledLike(scores, DataType::INT64, -1)};
  const SDVariable choices = control::whileLoop(graph, start, goesOn, choose)[2];
  const SDVariable made = sd.where(choices >= 0);
  return sd.concat(1, {sliceAxis(made, 1, 0, 2), insertAxes(sd.gatherNd(choices, made), {1})});
}

SDVariable SDImage::nonMaxSuppressionImpl(V boxes, V scores, const SDInteger& maxOutSize,
                                          double iouThreshold, double scoreThreshold) const {
  if (!(iouThreshold >= 0 && iouThreshold <= 1)) {
    throw ValueError("iouThreshold must lie in [0, 1], not be ", iouThreshold);
  }
  if (std::isnan(scoreThreshold)) throw ValueError("scoreThreshold cannot be NaN");
  const SDVariable each = widened(requireVector(require(scores, kFloating)));
  const SDVariable corners =
      widened(requireShape(require(boxes, kFloating), {SDBase(graph()).size(each), 4}));
  const SDVariable most = maxOutSize.toVariable(graph());
  const Suppression how{requireNonNegative(most, most, ValueError("maxOutSize cannot be negative")),
                        numberLike(corners, iouThreshold), numberLike(each, scoreThreshold)};
  const SDVariable choices =
      suppressOverlaps(insertAxes(corners, {0}), insertAxes(each, {0, 1}), how);
  return dropAxes(sliceAxis(choices, 1, 2, 1), {1});
}

}  // namespace tapeless
