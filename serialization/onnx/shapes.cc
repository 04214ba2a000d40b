// Ops that make tensors, or rearrange them.

#include <algorithm>
#include <array>

#include "ops/linalg/matrix_tools.h"
#include "ops/shape/permute.h"
#include "serialization/onnx/known_entries.h"
#include "serialization/onnx/node.h"

namespace tapeless::onnx {
namespace {

SDVariable constantOf(N n) {
  Graph& graph = n.sd.graph();
  if (n.hasAttribute("value")) return {graph, graph.addLeaf(Value::constant(n.tensor("value")))};
  if (n.hasAttribute("value_int")) return n.sd.constant(n.integer("value_int"));
  if (n.hasAttribute("value_ints")) {
    return n.sd.constant(NDArray::vectorOf(n.integers("value_ints")));
  }
  if (n.hasAttribute("value_float")) {
    return n.sd.constant(static_cast<float>(n.real("value_float")));
  }
  if (n.hasAttribute("value_floats")) {
    return n.sd.constant(NDArray::vectorOf<float>(n.reals("value_floats")));
  }
  n.requireAllAsked();
  throw ValueError("it has no value");
}

SDVariable constantOfShape(N n) {
  const NDArray value = n.hasAttribute("value") ? n.tensor("value") : NDArray::zeros({});
  return broadcastTo(n.sd.constant(value.withShape({})), n[0]);
}

SDVariable rangeOf(N n) {
  n.ignore({"stash_type"});  // Ours counts in DOUBLE.
  return rangeByQuotient(asScalar(n[0]), asScalar(n[1]), asScalar(n[2]));
}

SDVariable eyeLike(N n) {
  return n.sd.castTo(n.sd.eq(diagonalNumbers(n[0]), n.integer("k", 0)),
                     n.dataType("dtype", n[0].dataType()));
}

SDVariable trilu(N n) {
  const SDVariable k = n.has(1) ? asScalar(n[1]) : n.sd.constant(int64_t{0});
  const SDVariable numbers = diagonalNumbers(n[0]);
  return keptWhere(n[0], n.flag("upper", true) ? numbers >= k : numbers <= k);
}

SDVariable shapeOf(N n) {
  const SDVariable shape = n.sd.shape(n[0]);
  if (!n.hasAttribute("start") && !n.hasAttribute("end")) return shape;
  return n.sd.stridedSlice(shape, {n.integer("start", 0)}, {n.integer("end", INT64_MAX)}, {1});
}

/// A size of 0 stands for that of the same axis of the data.
SDVariable reshape(N n) {
  const SDVariable x = n[0];
  const SDVariable given = requireVector(n[1]);
  if (n.flag("allowzero")) return n.sd.reshape(x, given);
  const std::optional<KnownInts> known = n.sd.graph().inferContext({{given.id()}}).knownInts(0);
  const bool mayBeZero =
      !known || std::ranges::any_of(*known, [](auto size) { return size.value_or(0) == 0; });
  if (!mayBeZero) return n.sd.reshape(x, given);
  if (!known || x.getShape().isUnknown()) {
    const SDVariable padded = n.sd.concat(0, {n.sd.shape(x), n.sd.zerosLike(given)});
    const SDVariable own = sliceAxis(padded, 0, 0, n.sd.size(given));
    return n.sd.reshape(x, n.sd.where(own, given, n.sd.eq(given, 0)));
  }
  // Taken one by one, the sizes that are known stay known.
  std::vector<SDInteger> sizes;
  for (int64_t axis = 0; axis < std::ssize(*known); ++axis) {
    const std::optional<int64_t> size = (*known)[axis];
    const SDVariable entry = size ? n.sd.constant(*size) : entryOf(given, axis);
    if (size.value_or(0) != 0 || axis >= knownRank(x)) {
      sizes.emplace_back(entry);
    } else {
      const SDVariable own = n.sd.sizeAt(x, axis);
      sizes.emplace_back(size ? own : n.sd.where(own, entry, n.sd.eq(entry, 0)));
    }
  }
  return n.sd.reshape(x, sizes);
}

SDVariable flatten(N n) {
  const int64_t axis = n.integer("axis", 1);
  const int64_t rank = knownRank(n[0]);
  return asMatrix(n[0], axis == rank ? rank : normalizeAxis(axis, rank));
}

SDVariable squeeze(N n) {
  if (n.has(1) || n.hasAttribute("axes")) {
    const List axes = n.listFrom(1, "axes");
    if (!axes.empty()) return dropAxes(n[0], axes);
  }
  if (n[0].getShape().hasUnknownDimension()) {
    const SDVariable sizes = n.sd.shape(n[0]);
    return n.sd.reshape(n[0], n.sd.where(sizes, n.sd.neq(sizes, 1)));
  }
  List sizes = n[0].getShape().dims();
  std::erase(sizes, 1);
  return n.sd.reshape(n[0], sizes);
}

SDVariable transpose(N n) { return n.sd.permute(n[0], n.integers("perm", List())); }

/// The data and the sizes broadcast both ways.
SDVariable expand(N n) {
  const SDVariable none = n.sd.constant(false);
  return broadcastLike(n[0], n.sd.eq(broadcastLike(none, n[0]), broadcastTo(none, n[1])));
}

Vars split(N n) {
  const int64_t axis = n.integer("axis", 0);
  const int64_t parts = n.outputCount();
  if (n.has(1)) return n.sd.splitV(n[0], n[1], parts, axis);
  if (n.hasAttribute("split")) return n.sd.splitV(n[0], n.integers("split"), parts, axis);
  if (!n.hasAttribute("num_outputs")) return n.sd.split(n[0], parts, axis);
  if (n.integer("num_outputs") != parts || parts == 0) {
    throw ValueError("num_outputs must be the number of outputs, and positive");
  }
  const SDVariable size = n.sd.sizeAt(n[0], axis);
  const SDVariable each = (size + (parts - 1)) / parts;
  std::vector<SDInteger> sizes;
  for (int64_t i = 0; i < parts; ++i) {
    sizes.emplace_back(n.sd.scalarMax(n.sd.min(each, size - each * i), 0));
  }
  return n.sd.splitV(n[0], sizes, parts, axis);
}

int64_t blockSize(N n) {
  checkRank(n[0], 4);
  const int64_t block = n.integer("blocksize");
  if (block < 1 || block > INT32_MAX) throw ValueError("the blocksize cannot be ", block);
  return block;
}

SDVariable depthToSpace(N n) {
  const int64_t b = blockSize(n);
  const auto size = [&](int64_t axis) { return n.sd.sizeAt(n[0], axis); };
  const SDVariable depth = size(1) / (b * b);
  const SDVariable blocks =
      n.choice("mode", {"DCR", "CRD"}) == "DCR"
          ? permuteAxes(n.sd.reshape(n[0], {size(0), b, b, depth, size(2), size(3)}),
                        {0, 3, 4, 1, 5, 2})
          : permuteAxes(n.sd.reshape(n[0], {size(0), depth, b, b, size(2), size(3)}),
                        {0, 1, 4, 2, 5, 3});
  return n.sd.reshape(blocks, {size(0), depth, size(2) * b, size(3) * b});
}

SDVariable spaceToDepth(N n) {
  const int64_t b = blockSize(n);
  const auto size = [&](int64_t axis) { return n.sd.sizeAt(n[0], axis); };
  const SDVariable blocks = n.sd.reshape(n[0], {size(0), size(1), size(2) / b, b, size(3) / b, b});
  const bool isDepthLast = n.choice("mode", {"DCR", "CRD"}) == "DCR";
  return n.sd.reshape(
      permuteAxes(blocks, isDepthLast ? List{0, 3, 5, 1, 2, 4} : List{0, 1, 3, 5, 2, 4}),
      {size(0), size(1) * (b * b), size(2) / b, size(3) / b});
}

SDVariable pad(N n) {
  const std::string_view mode = n.choice("mode", {"constant", "reflect", "edge", "wrap"});
  const SDVariable amounts = n.has(1) ? n[1] : n.sd.constant(NDArray::vectorOf(n.integers("pads")));
  const SDVariable fill = n.has(2) && n[2].getShape().size() != 0
                              ? asScalar(n[2])
                              : numberLike(n[0], n.real("value", 0));
  const List axes = n.has(3) ? n.constantList(3) : axesBetween(0, knownRank(n[0]));
  const int64_t count = std::ssize(axes);
  const Vars each = entriesOf(amounts, 2 * count);
  SDVariable x = n[0];
  for (int64_t i = 0; i < count; ++i) {
    x = padAxis(x, axes[i], each[i], each[count + i], mode, fill);
  }
  return x;
}

SDVariable centerCropPad(N n) {
  const List axes = n.integers("axes", axesBetween(0, knownRank(n[0])));
  SDVariable x = n[0];
  for (int64_t i = 0; i < std::ssize(axes); ++i) {
    const SDVariable growth = asIndices(entryOf(n[1], i)) - n.sd.sizeAt(x, axes[i]);
    const SDVariable before = growth / 2;
    x = padAxis(x, axes[i], before, growth - before, "constant", numberLike(x, 0));
  }
  return x;
}

/// Where each position of a padded axis of `size` comes from.
SDVariable sourcesOfPadding(V places, V size, std::string_view mode) {
  const SDBase sd = places.sd();
  if (mode == "edge") return sd.min(sd.scalarMax(places, 0), size - 1);
  if (mode == "wrap") return places.math().floorMod(places, size);
  const SDVariable period = sd.scalarMax(2 * (size - 1), 1);
  const SDVariable phase = places.math().floorMod(places, period);
  return sd.min(phase, period - phase);
}

}  // namespace

SDVariable asMatrix(V x, int64_t axis) {
  const auto sizeOfAxes = [&](int64_t first, int64_t end) {
    return first == end ? SDInteger(1) : SDInteger(sizeOver(x, axesBetween(first, end)));
  };
  return x.sd().reshape(x, {sizeOfAxes(0, axis), sizeOfAxes(axis, knownRank(x))});
}

SDVariable padAxis(V x, int64_t axis, V before, V after, std::string_view mode, V fill) {
  const SDBase sd = x.sd();
  const auto isZero = [](V amount) {
    const std::optional<NDArray> known = knownValue(amount);
    return known && known->item() == 0;
  };
  const auto outward = [&](V amount) { return sd.scalarMax(amount, 0); };
  const SDVariable cutBefore = outward(0 - before);
  const SDVariable cut = cutBefore + outward(0 - after);
  SDVariable size = sd.sizeAt(x, axis);
  SDVariable kept = x;
  SDVariable front = outward(before);
  SDVariable back = outward(after);
  const bool onlyCrops = isZero(front) && isZero(back);
  if (!isZero(cut)) {
    // A constant border at one end may be cropped from the other.
    const SDVariable left = mode == "constant" ? size + before + after : size - cut;
    const SDVariable excess = outward(cut - size);
    const SDVariable start = sd.min(cutBefore, size);
    size = requireNonNegative(size - cut + excess, left, ShapeError("it crops more than there is"));
    kept = sliceAxis(x, axis, start, size);
    front = outward(front - excess);
    back = outward(back - excess);
  }
  if (onlyCrops) return kept;
  if (mode != "constant") {
    const SDVariable places = positionsBelow(front + size + back);
    return sd.gather(kept, sourcesOfPadding(places - front, size, mode), axis);
  }
  const auto border = [&](V amount) {
    std::vector<SDInteger> sizes;
    for (const int64_t each : axesBetween(0, knownRank(x))) sizes.emplace_back(sd.sizeAt(x, each));
    sizes[normalizeAxis(axis, knownRank(x))] = amount;
    return broadcastTo(fill, Sizes(sizes).toVariable(x.graph()));
  };
  return sd.concat(axis, {border(front), kept, border(back)});
}

Lowerings shapeLowerings() {
  static constexpr auto kTable = std::to_array<Lowering>({
      {"CenterCropPad", centerCropPad},
      {"Concat", [](N n) { return n.sd.concat(n.integer("axis"), n.inputs()); }},
      {"Constant", constantOf, "not sparse"},
      {"ConstantOfShape", constantOfShape},
      {"DepthToSpace", depthToSpace},
      {"Expand", expand},
      {"EyeLike", eyeLike},
      {"Flatten", flatten},
      {"Pad", pad},
      {"Range", rangeOf},
      {"Reshape", reshape},
      {"Shape", shapeOf},
      {"Size", [](N n) { return n.sd.size(n[0]); }},
      {"SpaceToDepth", spaceToDepth},
      {"Split", split},
      {"Squeeze", squeeze},
      {"Tile", [](N n) { return n.sd.tile(n[0], n[1]); }},
      {"Transpose", transpose},
      {"Trilu", trilu},
      {"Unsqueeze", [](N n) { return insertAxes(n[0], n.listFrom(1, "axes")); }},
  });
  return kTable;
}

}  // namespace tapeless::onnx
