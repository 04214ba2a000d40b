// Evenly spaced parts of an array. They are views of it if their bounds are constants.

#include <algorithm>

#include "ops/building/families.h"
#include "ops/shape/size_lists.h"
#include "ops/slicing/boxes.h"
#include "ops/slicing/selection.h"

namespace tapeless {
namespace {

const int64_t* constantList(const BindContext& c, size_t i) {
  return c.constants[i] == nullptr ? nullptr : c.constants[i]->data<const int64_t>().data();
}

/// What the two ops of this file share. Their inputs start with the whole and the lists.
struct Cuts : Selection {
  static OpTraits traits() { return {.canFail = true, .actsOnParts = true}; }
  static bool acceptsStrides(size_t input, const Operand& /*layout*/) { return input == 0; }

  kernels::Region regionOf(const BindContext& c, const Shape& part) const {
    kernels::Region region = regionIn(c.input(0).shape, c.input(1).shape[0]);
    region.part = part;
    return region;
  }
  const int64_t* stridesOf(const BindContext& c) const {
    return windows ? nullptr : constantList(c, 3);
  }
  /// None unless the lists are known, and take some neighbouring positions of each axis.
  std::optional<Box> boxIn(const Rewrite& r) const {
    const InferContext c = r.known();
    const auto begin = c.ints(1);
    const auto end = c.ints(2);
    const auto strides = c.ints(listCount());
    const Shape& whole = r.shape(0);
    if (!begin || !end || !strides || whole.size() == 0) return std::nullopt;
    Box box{std::vector<int64_t>(whole.rank()), whole.dims()};
    for (const kernels::AxisCut& cut : regionIn(whole, std::ssize(*begin)).cuts) {
      const auto [first, count, step] = cut.resolve(whole[cut.axis], (*begin)[cut.entry],
                                                    (*end)[cut.entry], (*strides)[cut.entry]);
      if (count == 0 || (count > 1 && step != 1)) return std::nullopt;
      box.start[cut.axis] = first;
      box.sizes[cut.axis] = count;
    }
    return box;
  }
  /// The same cuts in each step of a stack, which need the same lists in all. Adds the stacked
  /// whole and the lists to `inputs`.
  std::optional<Cuts> inEachStep(const OverSteps& s, Vars& inputs) const {
    constexpr int64_t kMostEntries = 62;  // The masks need a bit for one more.
    const int64_t entries = s.input(1).getShape()[-1];
    if (s.rank(0) == 0 || entries > kMostEntries) return std::nullopt;
    for (size_t i = 1; i <= listCount(); ++i) {
      if (s.isStacked(i)) return std::nullopt;
    }
    Cuts each = *this;
    inputs.push_back(s.stacked(0));
    if (windows) {
      if (axes.empty()) each.axes = s.stackedAxes(0, {});
      for (size_t i = 0; i < axes.size(); ++i) each.axes[i] = s.stackedAxes(0, {axes[i]})[0];
      inputs.insert(inputs.end(), {s.input(1), s.input(2)});
      return each;
    }
    // A first entry takes all the steps.
    for (int64_t* mask : {&each.beginMask, &each.endMask, &each.ellipsisMask, &each.newAxisMask,
                          &each.shrinkAxisMask}) {
      *mask = (*mask & ((int64_t{1} << entries) - 1)) << 1;
    }
    each.beginMask |= 1;
    each.endMask |= 1;
    const SDVariable one = Sizes{1}.toVariable(s.input(0).graph());
    for (size_t i = 1; i <= listCount(); ++i) {
      inputs.push_back(one.sd().concat(0, {one, s.input(i)}));
    }
    return each;
  }
  /// The inputs of a slice of `whole` by the same lists.
  Vars withWhole(const SDVariable& whole, const GradContext& g) const {
    Vars inputs = {whole};
    for (size_t i = 1; i <= listCount(); ++i) inputs.push_back(g.input(i));
    return inputs;
  }
};

/// (x, lists...)
struct Slice : Cuts {
  static constexpr std::string_view kName = "slice";

  TensorType infer(const InferContext& c) const {
    c.requireInputCount(1 + listCount());
    return {c.dataType(0), Selection::infer(c)};
  }
  std::optional<KnownInts> knownInts(const InferContext& c) const {
    std::optional<KnownInts> whole = shortInts(c, 0);
    const auto begin = c.ints(1);
    const auto end = c.ints(2);
    const auto strides = c.ints(listCount());
    if (!whole || !begin || !end || !strides) return std::nullopt;
    const kernels::Region region = regionIn(c.shape(0), std::ssize(*begin));
    if (region.cuts.empty()) return whole;
    const size_t entry = region.cuts[0].entry;
    const auto [first, count, step] =
        region.cuts[0].resolve(c.shape(0)[0], (*begin)[entry], (*end)[entry], (*strides)[entry]);
    KnownInts part;
    for (int64_t i = 0; i < count; ++i) part.push_back((*whole)[first + i * step]);
    return part;
  }
  Rewrite::Result simplify(const Rewrite& r) const {
    const std::optional<Box> box = boxIn(r);
    return box ? resultOf(r, simplerSlice(r.input(0), *box)) : Rewrite::Result();
  }
  Rewrite::Result overSteps(const OverSteps& s) const {
    Vars inputs;
    const std::optional<Cuts> each = inEachStep(s, inputs);
    return each ? addNode(Slice{*each}, inputs) : Rewrite::Result();
  }
  std::optional<View> view(const BindContext& c) const {
    if (std::count(c.constants.begin() + 1, c.constants.end(), nullptr) > 0) return std::nullopt;
    const kernels::Region region = regionOf(c, c.output().shape);
    const kernels::CutLists lists{constantList(c, 1), constantList(c, 2), stridesOf(c)};
    return View{region.offsetIn(c.input(0), lists),
                region.layoutIn(c.input(0), lists.strides).strides};
  }
  Kernel bind(const BindContext& c) const {
    return kernels::copySlice(c.input(0), regionOf(c, c.output().shape), stridesOf(c), c.options);
  }
  void gradient(GradContext& g) const;
  static void reach(ReachContext& r) {
    if (r.mask(0).getShape().isScalar()) {
      r.set(0, r.mask(0));
    } else {
      r.applyToTallies();
    }
  }
};

/// (x, lists..., part) gives x with the part added where a slice would take it from.
struct AddSlice : Cuts {
  static constexpr std::string_view kName = "add_slice";

  size_t partInput() const { return 1 + listCount(); }
  static OpTraits traits() { return {.actsOnParts = true, .widensHalvesBy = castOp}; }
  TensorType infer(const InferContext& c) const {
    c.requireInputCount(partInput() + 1);
    c.require(0, kFloating);
    c.requireSameType(0, partInput());
    const Shape part = Selection::infer(c);
    if (c.shape(partInput()).isCompatibleWith(part)) return c.input(0);
    throw ShapeError("the part ", c.describe(partInput()), " must have the shape ", part);
  }
  Rewrite::Result simplify(const Rewrite& r) const {
    const std::optional<Box> box = boxIn(r);
    if (!box) return {};
    const SDVariable part = r.input(0).sd().reshape(r.input(partInput()), box->sizes);
    return resultOf(r, simplerSliceSum(r.input(0), *box, part));
  }
  Rewrite::Result overSteps(const OverSteps& s) const {
    Vars inputs;
    const std::optional<Cuts> each = inEachStep(s, inputs);
    if (!each) return {};
    inputs.push_back(s.stacked(partInput()));
    return addNode(AddSlice{*each}, inputs);
  }
  Kernel bind(const BindContext& c) const {
    return kernels::addSlice(c.input(0), regionOf(c, c.input(partInput()).shape), stridesOf(c),
                             partInput(), c.options);
  }
  void gradient(GradContext& g) const {
    g.set(0, g.dy());
    if (g.needs(partInput())) g.set(partInput(), addNode(Slice{*this}, withWhole(g.dy(), g)));
  }
  /// Known cuts give a constant, so parts that cover the whole, as those of a split, leave no mask.
  void reach(ReachContext& r) const {
    if (r.mask(0).isNull()) return;
    const SDVariable part = r.mask(partInput());
    const std::optional<SDVariable> taken =
        knownMask(r.known(), r.input(0).sd(), part.isNull() ? Shape() : part.getShape());
    if (taken) {
      r.set(0, eitherMask(r.mask(0), bothMasks(*taken, part)));
    } else {
      r.applyToTallies();
    }
  }

  /// The mask of the part's place in the whole, if that is known while building, and if the part's
  /// own mask, of the shape `within`, is the same all along the axes that are cut.
  std::optional<SDVariable> knownMask(const InferContext& c, const SDBase& sd,
                                      const Shape& within) const {
    constexpr int64_t kLongestAxis = int64_t{1} << 16;
    const Shape& whole = c.shape(0);
    const auto begin = c.ints(1);
    const auto end = c.ints(2);
    const auto strides = c.ints(listCount());
    if (whole.isUnknown() || within.isUnknown() || !begin || !end || !strides) return std::nullopt;
    if (!within.isScalar() && !windows && (newAxisMask | shrinkAxisMask) != 0) return std::nullopt;
    SDVariable mask;
    for (const kernels::AxisCut& cut : regionIn(whole, std::ssize(*begin)).cuts) {
      const int64_t size = whole[cut.axis];
      const bool isKnown = size != Shape::kUnknown && size <= kLongestAxis;
      const int64_t length = isKnown ? size : INT64_MAX;
      const auto [first, count, step] =
          cut.resolve(length, (*begin)[cut.entry], (*end)[cut.entry], (*strides)[cut.entry]);
      const int64_t fromBack = whole.rank() - cut.axis;
      const bool varies = fromBack <= within.rank() && within[-fromBack] != 1;
      if (count == length && (step > 0 || !varies)) continue;
      if (!isKnown || varies) return std::nullopt;
      std::vector<int64_t> sizes(whole.rank() - cut.axis, 1);
      sizes[0] = size;
      const NDArray along = NDArray::zeros(sizes, DataType::BOOL);
      for (int64_t i = 0; i < count; ++i) along.data<bool>()[first + i * step] = true;
      mask = bothMasks(mask, sd.constant(along));
    }
    return mask;
  }
};

void Slice::gradient(GradContext& g) const {
  Vars inputs = withWhole({}, g);
  inputs.push_back(g.dy());
  g.accumulate(0, [add = AddSlice{*this}, inputs](const SDVariable& total) {
    Vars withTotal = inputs;
    withTotal[0] = total;
    return addNode(add, withTotal);
  });
}

/// The end that makes a slice by `stride` reach the position `last`.
SDVariable endBeyond(const SDVariable& last, const SDVariable& stride) {
  const SDBase sd = last.sd();
  const SDVariable one = numberLike(last, 1);
  const auto within = [&](const SDVariable& x, int64_t limit) {
    return sd.max(sd.min(x, numberLike(x, limit)), numberLike(x, -limit));
  };
  // Arithmetic, unlike `where`, is worked out while building.
  constexpr int64_t kFar = int64_t{1} << 62;
  const SDVariable step = within(stride, 1);
  const SDVariable from = within(last, kFar);
  // Going up from -1 or down from 0 must leave the axis, not wrap round to its other end.
  const SDVariable wraps = within(2 * within(from, 2) + 1 + step, 1);
  return from + step + (one - wraps * wraps) * step * kFar;
}

}  // namespace

SDVariable addToBox(const SDVariable& whole, const Box& box, const SDVariable& part) {
  Graph& graph = whole.graph();
  return addNode(AddSlice{{{.windows = true}}}, {whole, Sizes(box.start).toVariable(graph),
                                                 Sizes(box.sizes).toVariable(graph), part});
}

SDVariable sliceAxis(const SDVariable& x, int64_t axis, const SDInteger& begin,
                     const SDInteger& size) {
  return addNode(Slice{{{.windows = true, .axes = {axis}}}},
                 {x, Sizes{begin}.toVariable(x.graph()), Sizes{size}.toVariable(x.graph())});
}

SDVariable SDBase::sliceImpl(const SDVariable& x, const Sizes& begin, const Sizes& size) const {
  return addNode(Slice{{{.windows = true}}},
                 {x, begin.toVariable(graph()), size.toVariable(graph())});
}

SDVariable SDBase::stridedSliceImpl(const SDVariable& x, const Sizes& begin, const Sizes& end,
                                    const Sizes& strides) const {
  return stridedSlice(x, begin, end, strides, 0, 0, 0, 0, 0);
}

SDVariable SDBase::stridedSliceImpl(const SDVariable& x, const Sizes& begin, const Sizes& end,
                                    const Sizes& strides, int64_t beginMask, int64_t endMask,
                                    int64_t ellipsisMask, int64_t newAxisMask,
                                    int64_t shrinkAxisMask) const {
  const Selection masks{false, {}, beginMask, endMask, ellipsisMask, newAxisMask, shrinkAxisMask};
  return addNode(Slice{{masks}}, {x, begin.toVariable(graph()), end.toVariable(graph()),
                                  strides.toVariable(graph())});
}

SDVariable SDBase::createViewImpl(const SDVariable& x, const std::vector<SDIndex>& indices) const {
  Selection masks;
  std::vector<SDInteger> begin;
  std::vector<SDInteger> end;
  std::vector<SDInteger> strides;
  const auto checked = [&](const SDInteger& position) -> SDInteger {
    idsOf(graph(), Vars(position.variables().begin(), position.variables().end()));
    return position.number() ? position : position.toVariable(graph());
  };
  const auto append = [&](const SDIndex& index) {
    if (begin.size() == 63) throw ValueError("there are too many selectors");
    const int64_t bit = int64_t{1} << begin.size();
    if (!index.begin) masks.beginMask |= bit;
    if (!index.end) masks.endMask |= bit;
    if (index.kind == SDIndex::Kind::Point) masks.shrinkAxisMask |= bit;
    if (index.kind == SDIndex::Kind::NewAxis) masks.newAxisMask |= bit;
    begin.push_back(checked(index.begin.value_or(0)));
    end.push_back(checked(index.end.value_or(0)));
    strides.push_back(checked(index.stride));
    if (index.inclusive && index.end) {
      end.back() = endBeyond(end.back().toVariable(graph()), strides.back().toVariable(graph()));
    }
  };
  for (const SDIndex& index : indices) {
    append(index);
    if (index.keepDim) append(SDIndex::newAxis());
  }
  return stridedSlice(x, begin, end, strides, masks.beginMask, masks.endMask, 0, masks.newAxisMask,
                      masks.shrinkAxisMask);
}

void registerSliceOps(OpRegistry& ops) {
  ops.add<Slice>();
  ops.add<AddSlice>();
}

}  // namespace tapeless
