#include "ops/slicing/selection.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "tapeless/core/errors.h"

namespace tapeless {
namespace {

using kernels::AxisCut;
using kernels::Region;

Region windowsIn(const Shape& whole, const std::vector<int64_t>& axes, int64_t entries) {
  const int64_t wanted = axes.empty() ? whole.rank() : std::ssize(axes);
  if (entries != wanted) {
    throw RankError("a slice of ", whole, " needs ", wanted, " entries in each list, not ",
                    entries);
  }
  markAxes(axes, whole.rank());
  Region region{.sources = std::vector<int64_t>(whole.rank())};
  std::iota(region.sources.begin(), region.sources.end(), 0);
  for (int64_t entry = 0; entry < entries; ++entry) {
    const int64_t axis = axes.empty() ? entry : normalizeAxis(axes[entry], whole.rank());
    region.cuts.push_back({AxisCut::Kind::Window, static_cast<size_t>(entry), axis, axis});
  }
  return region;
}

using KnownInt = std::optional<int64_t>;

/// How many of `size` positions a cut takes, if that is known.
int64_t countTaken(const AxisCut& cut, int64_t size, KnownInt begin, KnownInt end,
                   KnownInt stride) {
  const bool knowsSize = size != Shape::kUnknown;
  // What is not known is replaced by what can least fail.
  const int64_t count = cut.kind == AxisCut::Kind::Window && !knowsSize
                            ? end.value_or(Shape::kUnknown)
                            : cut.resolve(knowsSize ? size : INT64_MAX, begin.value_or(0),
                                          end.value_or(0), stride.value_or(1))
                                  .count;
  if (cut.kind == AxisCut::Kind::Window) {
    if (count < -1) throw IndexError("a slice cannot have the size ", count);
    return end && (begin || end != -1) ? count : Shape::kUnknown;
  }
  const bool isKnown = knowsSize && stride && (begin || cut.openBegin) && (end || cut.openEnd);
  return isKnown ? count : Shape::kUnknown;
}

}  // namespace

void Selection::fields(FieldVisitor& v) {
  v("windows", windows);
  v("axes", axes);
  v("beginMask", beginMask);
  v("endMask", endMask);
  v("ellipsisMask", ellipsisMask);
  v("newAxisMask", newAxisMask);
  v("shrinkAxisMask", shrinkAxisMask);
}

Region Selection::regionIn(const Shape& whole, int64_t entries) const {
  if (windows) return windowsIn(whole, axes, entries);
  const uint64_t listed = entries < 64 ? (uint64_t{1} << entries) - 1 : ~uint64_t{0};
  if (std::popcount(ellipsisMask & listed) > 1) throw ValueError("there can be only one ellipsis");
  const int64_t named = entries - std::popcount((ellipsisMask | newAxisMask) & listed);
  if (named > whole.rank()) {
    throw RankError("the slice cuts ", named, " axes, but the shape ", whole, " has fewer");
  }
  Region region;
  int64_t axis = 0;
  for (int64_t entry = 0; entry < entries; ++entry) {
    const auto isIn = [&](int64_t mask) { return entry < 64 && (mask >> entry & 1) != 0; };
    if (isIn(ellipsisMask)) {
      for (int64_t i = named; i < whole.rank(); ++i) region.sources.push_back(axis++);
    } else if (isIn(newAxisMask)) {
      region.sources.push_back(Region::kNewAxis);
    } else {
      region.cuts.push_back({isIn(shrinkAxisMask) ? AxisCut::Kind::Point : AxisCut::Kind::Range,
                             static_cast<size_t>(entry), axis, std::ssize(region.sources),
                             isIn(beginMask), isIn(endMask)});
      if (!isIn(shrinkAxisMask)) region.sources.push_back(axis);
      ++axis;
    }
  }
  while (axis < whole.rank()) region.sources.push_back(axis++);
  return region;
}

Shape Selection::infer(const InferContext& c) const {
  Shape length{Shape::kUnknown};
  for (size_t i = 1; i <= listCount(); ++i) {
    c.require(i, kInt64);
    c.requireRank(i, 1);
    const std::optional<Shape> shared = unifyShapes(length, c.shape(i));
    if (!shared) {
      throw ShapeError("the lists of a slice must be equally long, not ", length[0], " and ",
                       c.shape(i)[0]);
    }
    length = *shared;
  }
  const int64_t entries = length[0];
  Shape whole = c.shape(0);
  const bool listsEveryAxis = windows && axes.empty();
  if (whole.isUnknown() && listsEveryAxis && entries >= 0 && c.knownInts(2)) {
    whole = std::vector(entries, Shape::kUnknown);
  }
  if (whole.isUnknown()) return whole;
  if (entries == Shape::kUnknown) {
    return windows ? Shape(std::vector(whole.rank(), Shape::kUnknown)) : Shape::unknown();
  }
  for (const int64_t axis : axes) c.requireAxis(0, axis);

  const Region region = regionIn(whole, entries);
  std::vector<int64_t> sizes;
  for (const int64_t axis : region.sources) {
    sizes.push_back(axis == Region::kNewAxis ? 1 : whole[axis]);
  }
  const auto listOf = [&](size_t i) { return c.knownInts(i).value_or(KnownInts(entries)); };
  const KnownInts begin = listOf(1);
  const KnownInts end = listOf(2);
  // A kernel is bound to its strides, so they count as known only all together.
  const KnownInts strides = !windows && c.ints(3) ? listOf(3) : KnownInts(entries);
  for (const AxisCut& cut : region.cuts) {
    const size_t i = cut.entry;
    const int64_t count = countTaken(cut, whole[cut.axis], begin[i], end[i], strides[i]);
    if (cut.kind != AxisCut::Kind::Point) sizes[cut.partAxis] = count;
  }
  return sizes;
}

}  // namespace tapeless
