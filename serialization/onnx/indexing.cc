// Ops that pick or place elements by their positions.

#include <algorithm>
#include <array>
#include <map>

#include "ops/indexing/rows.h"
#include "serialization/onnx/node.h"
#include "tapeless/ops/control/control_flow.h"

namespace tapeless::onnx {
namespace {

/// ONNX counts a negative index from the end, and we do not.
SDVariable fromStart(V indices, V size) {
  const SDVariable wide = asIndices(indices);
  if (const std::optional<NDArray> known = knownValue(wide)) {
    const std::span<const int64_t> values = known->data<const int64_t>();
    if (std::ranges::all_of(values, [](int64_t index) { return index >= 0; })) return wide;
    // Unlike `where`, a sum is worked out while building.
    if (std::ranges::all_of(values, [](int64_t index) { return index < 0; })) return wide + size;
  }
  return wide.sd().where(wide + size, wide, wide < 0);
}

SDVariable gather(N n) {
  const int64_t axis = n.integer("axis", 0);
  return gatherRows(n[0], fromStart(n[1], n.sd.sizeAt(n[0], axis)), {axis});
}

SDVariable gatherElements(N n) {
  const int64_t axis = normalizeAxis(n.integer("axis", 0), knownRank(n[0]));
  SDVariable x = n[0];
  for (const int64_t other : axesBetween(0, knownRank(x))) {
    if (other != axis) x = sliceAxis(x, other, 0, n.sd.sizeAt(n[1], other));
  }
  return n.math.takeAlongAxis(x, fromStart(n[1], n.sd.sizeAt(x, axis)), axis);
}

/// For each element of `x`, its position along `axis`.
SDVariable placesAlong(V x, int64_t axis) {
  return broadcastLike(alongAxisOf(positionsBelow(x.sd().sizeAt(x, axis)), x, axis), x);
}

/// The coordinates of input 1, which index the axes of input 0 from `first` on.
SDVariable coordinatesOf(N n, int64_t first) {
  return fromStart(n[1], sliceAxis(n.sd.shape(n[0]), 0, first, n.sd.sizeAt(n[1], -1)));
}

SDVariable gatherNd(N n) {
  const int64_t batchAxes = n.integer("batch_dims", 0);
  if (batchAxes == 0) return n.sd.gatherNd(n[0], coordinatesOf(n, 0));
  if (batchAxes < 0 || batchAxes >= knownRank(n[1])) {
    throw RankError("batch_dims cannot be ", batchAxes);
  }
  Vars columns;
  for (const int64_t axis : axesBetween(0, batchAxes)) {
    columns.push_back(placesAlong(sliceAxis(n[1], -1, 0, 1), axis));
  }
  columns.push_back(coordinatesOf(n, batchAxes));
  return n.sd.gatherNd(n[0], n.sd.concat(-1, columns));
}

/// Each element becomes the mean of itself and its updates. That of integers is rounded down.
SDVariable scatterMean(N n, V coordinates) {
  const DataType dtype = require(n[0], kNumeric).dataType();
  requireSameType(n[0], n[2]);
  const DataType whole = dtype == DataType::UINT64 ? dtype : DataType::INT64;
  const SDVariable x = n.sd.castTo(n[0], isFloating(dtype) ? DataType::DOUBLE : whole);
  const SDVariable updates = castLike(n[2], x);
  const auto added = [&](V to, V terms) { return n.sd.scatterNdAdd(to, coordinates, terms); };
  const SDVariable counts = added(n.sd.onesLike(x), n.sd.onesLike(updates));
  // Terms that are divided first cannot overflow.
  const auto sumOf = [&](SDVariable (*part)(V term, V count)) {
    return added(part(x, counts), part(updates, n.sd.gatherNd(counts, coordinates)));
  };
  if (isFloating(dtype)) {
    const SDVariable sums = added(x, updates);
    const SDVariable shares = sumOf([](V term, V count) { return term / count; });
    return castLike(n.sd.where(sums / counts, shares, n.math.isFinite(sums)), n[0]);
  }
  const SDVariable quotients = sumOf([](V a, V b) { return a.math().floorDiv(a, b); });
  const SDVariable remainders = sumOf([](V a, V b) { return a.math().floorMod(a, b); });
  return castLike(quotients + remainders / counts, n[0]);
}

SDVariable scatterAt(N n, V coordinates) {
  static const std::map<std::string_view, Combine> kWays = {{"none", Combine::Replace},
                                                            {"add", Combine::Add},
                                                            {"mul", Combine::Mul},
                                                            {"max", Combine::Max},
                                                            {"min", Combine::Min}};
  const std::string_view way = n.choice("reduction", {"none", "add", "mul", "max", "min", "mean"});
  if (way == "mean") return scatterMean(n, coordinates);
  return scatterRows(kWays.at(way), n[0], coordinates, n[2], {{.coordinates = true}});
}

SDVariable scatterElements(N n) {
  const int64_t axis = normalizeAxis(n.integer("axis", 0), knownRank(n[0]));
  Vars columns;
  for (const int64_t each : axesBetween(0, knownRank(n[0]))) {
    columns.push_back(each == axis ? fromStart(n[1], n.sd.sizeAt(n[0], axis))
                                   : placesAlong(n[1], each));
  }
  return scatterAt(n, n.sd.stack(-1, columns));
}

SDVariable tensorScatter(N n) {
  const SDVariable cache = moveAxis(n[0], n.integer("axis", -2), 1);
  const SDVariable update = moveAxis(n[1], n.integer("axis", -2), 1);
  const SDVariable grid =
      n.sd.create({n.sd.sizeAt(update, 0), n.sd.sizeAt(update, 1)}, DataType::INT64);
  SDVariable places = placesAlong(grid, 1);
  if (n.has(2)) places += insertAxes(asIndices(n[2]), {1});
  if (n.choice("mode", {"linear", "circular"}) == "circular") {
    places = n.math.floorMod(places, n.sd.sizeAt(cache, 1));
  }
  const SDVariable coordinates = n.sd.stack(-1, {placesAlong(grid, 0), places});
  return moveAxis(
      scatterRows(Combine::Replace, cache, coordinates, update, {{.coordinates = true}}), 1,
      n.integer("axis", -2));
}

SDVariable slice(N n) {
  const auto list = [&](size_t input, std::string_view name) {
    return n.has(input) ? asIndices(n[input]) : n.sd.constant(NDArray::vectorOf(n.integers(name)));
  };
  const SDVariable starts = list(1, "starts");
  const SDVariable ends = list(2, "ends");
  List axes = n.listFrom(3, "axes");
  if (axes.empty()) {
    constexpr int64_t kMostAxes = 64;
    if (starts.getShape().hasUnknownDimension()) throw UnknownValueError(starts);
    axes = axesBetween(0, std::min(starts.getShape().size(), kMostAxes));
  }
  const List steps = n.has(4) ? n.constantList(4) : List(axes.size(), 1);
  if (steps.size() != axes.size() || !starts.getShape().isCompatibleWith({axes.size()}) ||
      !ends.getShape().isCompatibleWith({axes.size()})) {
    throw ShapeError("the starts, ends, axes and steps must be equally many");
  }
  SDVariable x = n[0];
  for (int64_t i = 0; i < std::ssize(axes); ++i) {
    const int64_t axis = normalizeAxis(axes[i], knownRank(x));
    SDVariable start = entryOf(starts, i);
    // Going down from before the axis, ONNX takes its first element and Python none.
    if (steps[i] < 0) start = n.sd.max(start, 0 - n.sd.sizeAt(x, axis));
    std::vector<SDIndex> selectors(axis, SDIndex::all());
    selectors.push_back(SDIndex::interval(start, steps[i], entryOf(ends, i)));
    x = n.sd.createView(x, selectors);
  }
  return x;
}

SDVariable compress(N n) {
  const SDVariable kept = dropAxes(n.sd.where(requireVector(n[1])), {1});
  return n.hasAttribute("axis") ? gatherRows(n[0], kept, {n.integer("axis")})
                                : gatherRows(flattened(n[0]), kept);
}

SDVariable oneHot(N n) {
  const int64_t axis = n.integer("axis", -1);
  const SDVariable depth = n.sd.castTo(asScalar(n[1]), DataType::INT64);
  const SDVariable hot = insertAxes(fromStart(asClasses(n[0], depth), depth), {axis});
  return n.sd.where(entryOf(n[2], 1), entryOf(n[2], 0),
                    n.sd.eq(hot, alongAxisOf(positionsBelow(depth), hot, axis)));
}

/// The positions of the rows of a matrix, from the largest row down. Equal rows keep their order.
SDVariable descendingRows(N n, V rows) {
  const SDVariable count = n.sd.sizeAt(rows, 0);
  const auto byColumn = [&](const Vars& order, const Vars& column) {
    return ScanResult{{gatherRows(order[0], n.nn.topK(gatherRows(column[0], order[0]), count)[1])}};
  };
  const SDVariable lastColumnFirst = n.sd.reverse(n.sd.transpose(rows), 0);
  return control::scan(n.sd.graph(), {positionsBelow(count)}, {lastColumnFirst}, byColumn).carry[0];
}

/// 1 for each row that differs from the one before it, and else 0. NaN equals NaN.
SDVariable startsOfRuns(N n, V rows) {
  const SDVariable places = positionsBelow(n.sd.sizeAt(rows, 0));
  const SDVariable before = gatherRows(rows, n.sd.scalarMax(places - 1, 0));
  const SDVariable hasNumber = n.math.logicalOr(n.sd.eq(rows, rows), n.sd.eq(before, before));
  const SDVariable differs = n.sd.any(n.math.logicalAnd(n.sd.neq(rows, before), hasNumber), 1);
  return n.sd.castTo(n.math.logicalOr(differs, n.sd.eq(places, 0)), DataType::INT64);
}

Vars unique(N n) {
  const SDBase& sd = n.sd;
  const SDVariable x = n.hasAttribute("axis") ? n[0] : flattened(n[0]);
  const int64_t axis = normalizeAxis(n.integer("axis", 0), knownRank(x));
  const SDVariable keys = x.dataType() == DataType::BOOL ? sd.castTo(x, DataType::INT64) : x;
  const SDVariable rows = asMatrix(moveAxis(sd.stopGradient(keys), axis, 0), 1);
  const SDVariable order = descendingRows(n, rows);
  const SDVariable starts = startsOfRuns(n, gatherRows(rows, order));
  const SDVariable firsts = gatherRows(order, flattened(sd.where(starts)));
  const SDVariable count = sd.size(firsts);
  const SDVariable listed =
      n.flag("sorted", true) ? count - 1 - positionsBelow(count) : n.nn.topK(-firsts, count)[1];
  const SDVariable runs =
      gatherRows(sd.cumsum(starts, false, false, 0) - 1, sd.invertPermutation(order));
  const SDVariable indices = gatherRows(firsts, listed);
  const SDVariable inverse = gatherRows(sd.invertPermutation(listed), runs);
  return {gatherRows(x, indices, {axis}), indices, inverse,
          sd.unsortedSegmentSum(sd.onesLike(inverse), inverse, count)};
}

SDVariable reverseSequence(N n) {
  return n.sd.reverseSequence(n[0], n[1], n.integer("time_axis", 0), n.integer("batch_axis", 1));
}

}  // namespace

Lowerings indexingLowerings() {
  static constexpr auto kTable = std::to_array<Lowering>({
      {"Compress", compress},
      {"Gather", gather},
      {"GatherElements", gatherElements},
      {"GatherND", gatherNd},
      {"NonZero", [](N n) { return n.sd.transpose(n.sd.where(n[0])); }},
      {"OneHot", oneHot},
      {"ReverseSequence", reverseSequence},
      {"Scatter", scatterElements},
      {"ScatterElements", scatterElements},
      {"ScatterND", [](N n) { return scatterAt(n, coordinatesOf(n, 0)); }},
      {"Slice", slice},
      {"TensorScatter", tensorScatter},
      {"Unique", unique},
  });
  return kTable;
}

}  // namespace tapeless::onnx
