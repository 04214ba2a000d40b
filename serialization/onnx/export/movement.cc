// The primitives that move elements, or only pass them on.

#include <algorithm>
#include <array>

#include "core/rounding.h"
#include "ops/slicing/selection.h"
#include "serialization/onnx/export/site.h"

namespace tapeless::onnx::writing {
namespace {

Wires passedOn(S s) { return {s.inputs.begin(), s.inputs.begin() + s.node.outputCount}; }

Wire sizeOverAxes(S s) {
  const List& axes = s.get<List>("axes");
  if (axes.empty()) return op("Size", DataType::INT64, s.inputs);
  Wire size = sizeAt(s[0], axes[0]);
  for (size_t i = 1; i < axes.size(); ++i) size = size * sizeAt(s[0], axes[i]);
  return size;
}

/// `order` names the last axes. None reverses them all.
Wire permuted(S s, const List& order, bool inverse) {
  if (order.empty()) return op("Transpose", {s[0]});
  List whole = axesBetween(0, s.rank(0));
  const int64_t first = s.rank(0) - std::ssize(order);
  for (int64_t i = 0; i < std::ssize(order); ++i) {
    const int64_t source = normalizeAxis(order[i], std::ssize(order));
    whole[first + (inverse ? source : i)] = first + (inverse ? i : source);
  }
  return transpose(s[0], whole);
}

Wire droppedAxes(S s) {
  const List& axes = s.get<List>("axes");
  return axes.empty() ? s[0] : op("Squeeze", {s[0], s.emitter.integers(axes)});
}

Wire cutAlong(S s, W x, const kernels::AxisCut& cut) {
  using Kind = kernels::AxisCut::Kind;
  Emitter& e = s.emitter;
  const auto at = static_cast<int64_t>(cut.entry);
  Wire begin = entry(s[1], at);
  if (cut.kind == Kind::Point) return op("Gather", {x, begin}, {{"axis", cut.axis}});
  Wire end = entry(s[2], at);
  const int64_t stride = cut.kind == Kind::Window ? 1 : s.knownList(3)[at];
  if (cut.kind == Kind::Window) end = select(end < 0, e.integer(INT64_MAX), begin + end);
  if (cut.openBegin && cut.openEnd && stride == 1) return x;
  if (cut.openBegin) begin = e.integer(stride > 0 ? 0 : -1);
  if (cut.openEnd) end = e.integer(stride > 0 ? INT64_MAX : -INT64_MAX);
  if (stride < 0) {
    // ONNX takes the first element for a start before the axis, and we take none.
    const Wire size = sizeAt(x, cut.axis);
    end = select(test("And", {begin < size * -1, end < 0}), e.integer(0),
                 select(size < end, size, end));
  }
  return op("Slice",
            {x, flatten(begin), flatten(end), e.integers({cut.axis}), e.integers({stride})});
}

/// Takes from `x`, which has the shape of input 0, what the node's lists select.
Wire sliced(S s, Wire x) {
  Selection selection;
  FieldVisitor::read(s.attributes, selection);
  s.rank(0);
  if (s.shape(1).hasUnknownDimension()) throw ValueError("the length of its lists is not known");
  kernels::Region region = selection.regionIn(s.shape(0), s.shape(1)[0]);
  std::ranges::sort(region.cuts, std::greater(), &kernels::AxisCut::axis);
  for (const kernels::AxisCut& cut : region.cuts) x = cutAlong(s, x, cut);
  List added;
  for (int64_t axis = 0; axis < std::ssize(region.sources); ++axis) {
    if (region.sources[axis] == kernels::Region::kNewAxis) added.push_back(axis);
  }
  return unsqueeze(x, added);
}

Wire gathered(S s, W x) {
  const int64_t axis = s.get<int64_t>("axis");
  if (!s.get<bool>("coordinates")) return op("Gather", {x, s[1]}, {{"axis", axis}});
  if (axis != 0) throw ValueError("its coordinates do not start at axis 0");
  return op("GatherND", {x, s[1]});
}

Wire takenAlong(S s, W x) {
  const int64_t axis = normalizeAxis(s.get<int64_t>("axis"), s.rank(0));
  List across(s.rank(0), 1);
  across[axis] = 0;
  const auto expanded = [&](W narrow, W other) {
    const Wire mask = s.emitter.integers(across);
    return op("Expand", {narrow, (shapeOf(other) - 1) * mask + 1});
  };
  return op("GatherElements", {expanded(x, s[1]), expanded(s[1], x)}, {{"axis", axis}});
}

/// Whatever reads a part of an array also tells, from numbered elements, where to write that part.
Wire placesOf(S s, Wire (*read)(S, W)) { return read(s, numbered(shapeOf(s[0]))); }

Wire scattered(S s) {
  const std::string& combine = s.get<std::string>("combine");
  if (combine == "div") throw ValueError("ONNX's scatters do not divide");
  const Wire updates = combine == "sub" ? number(s[2], 0) - s[2] : s[2];
  const std::string reduction = combine == "sub" ? "add" : combine.substr(0, 3);
  return scatterFlat(s[0], placesOf(s, gathered), updates, reduction.empty() ? "none" : reduction);
}

Wire coordinatesOfTrue(S s) {
  if (s[0].dtype != DataType::BOOL) throw ValueError("it repeats by counts");
  if (s.rank(0) == 0) throw ValueError("its condition is a scalar");
  return op("Transpose", {op("NonZero", DataType::INT64, s.inputs)});
}

Wire rangeOf(S s) {
  Wires bounds;
  for (const Wire& bound : s.inputs) bounds.push_back(cast(bound, s.result().dtype));
  return op("Range", bounds);
}

/// Its end is drawn in by as much as rounding may have moved the last element.
Wire openRangeOf(S s) {
  Wires bounds;
  double epsilon = 0;
  for (const Wire& bound : s.inputs) {
    bounds.push_back(cast(bound, s.result().dtype));
    if (isFloating(bound.dtype)) epsilon = std::max(epsilon, spacingAboveOne(bound.dtype));
  }
  const Wire rounding = (op("Abs", {bounds[0]}) + op("Abs", {bounds[1]})) *
                        (epsilon + spacingAboveOne(DataType::DOUBLE));
  const Wire margin = op(
      "Min", {rounding, op("Abs", {bounds[2]}) * 0.25, op("Abs", {bounds[1] - bounds[0]}) * 0.5});
  bounds[1] = bounds[1] - margin * op("Sign", {bounds[2]});
  return op("Range", bounds);
}

Wire knownResult(S s) {
  const std::optional<List> known = s.graph.inferContext({{s.node.firstOutput}}).ints(0);
  if (!known) throw ValueError("its axes or sizes are not constants");
  return s.emitter.integers(*known);
}

}  // namespace

Translations movementTranslations() {
  static constexpr auto kTable = std::to_array<Translation>({
      {"add_along_axis",
       [](S s) { return scatterFlat(s[0], placesOf(s, takenAlong), s[2], "add"); }},
      {"add_slice",
       [](S s) {
         return scatterFlat(s[0], sliced(s, numbered(shapeOf(s[0]))), s.inputs.back(), "add");
       }},
      {"after", passedOn},
      {"branch_key", passedOn},  // Only the ops that draw would read it, and those are refused.
      {"broadcast_to", [](S s) { return op("Expand", s.inputs); }},
      {"concat", [](S s) { return op("Concat", s.inputs, {{"axis", s.get<int64_t>("axis")}}); }},
      {"custom_gradient", passedOn},
      {"drop_axes", droppedAxes},
      {"flushDenormal", passedOn},
      {"gather", [](S s) { return gathered(s, s[0]); }},
      {"identity", passedOn},
      {"print", passedOn},
      {"insert_axes", [](S s) { return unsqueeze(s[0], s.get<List>("axes")); }},
      {"open_range", openRangeOf},
      {"permute", [](S s) { return permuted(s, s.get<List>("order"), false); }},
      {"permute_by", [](S s) { return permuted(s, s.knownList(1), s.get<bool>("inverse")); }},
      {"range", rangeOf},
      {"read_where", passedOn},
      {"recompute", passedOn},
      {"reduction_layout", knownResult},
      {"repeat_coordinates", coordinatesOfTrue},
      {"require_non_negative", passedOn},
      {"require_shape", passedOn},
      {"reshape", [](S s) { return reshape(s[0], s[1]); }},
      {"reverse", [](S s) { return reverse(s[0], s.axes()); }},
      {"scatter", scattered},
      {"shape", [](S s) { return shapeOf(s[0]); }},
      {"size", sizeOverAxes},
      {"slice", [](S s) { return sliced(s, s[0]); }},
      {"stop_gradient", passedOn},
      {"take_along_axis", [](S s) { return takenAlong(s, s[0]); }},
      {"track", passedOn},
  });
  return kTable;
}

}  // namespace tapeless::onnx::writing
