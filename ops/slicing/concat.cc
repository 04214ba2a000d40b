// Joining arrays, and taking them apart again.

#include "kernels/movement/concat.h"

#include <utility>

#include "ops/building/families.h"
#include "ops/shape/checks.h"
#include "ops/slicing/boxes.h"

namespace tapeless {
namespace {

struct Concat {
  static constexpr std::string_view kName = "concat";
  int64_t axis = 0;

  void fields(FieldVisitor& v) { v("axis", axis); }
  OpTraits traits() const {
    return {.axes = {axis}, .work = OpTraits::Work::Concat, .actsOnParts = true};
  }
  TensorType infer(const InferContext& c) const {
    const DataType dtype = c.dataType(0);
    Shape across = Shape::unknown();
    int64_t length = 0;
    bool knowsLength = true;
    for (size_t i = 0; i < c.inputCount(); ++i) {
      c.requireSameType(0, i);
      c.requireRankAtLeast(i, 1);
      knowsLength &= !c.shape(i).isUnknown();
      if (c.shape(i).isUnknown()) continue;
      if (!across.isUnknown()) c.requireRank(i, across.rank());
      std::vector<int64_t> sizes = c.shape(i).dims();
      const int64_t size = std::exchange(sizes[c.requireAxis(i, axis)], Shape::kUnknown);
      const std::optional<Shape> shared = unifyShapes(across, sizes);
      if (!shared) {
        throw ShapeError("to be joined along axis ", axis, " to the inputs before it, ",
                         c.describe(i), " must have the shape ", across);
      }
      across = *shared;
      knowsLength &= size != Shape::kUnknown;
      if (__builtin_add_overflow(length, size, &length)) {
        throw ShapeError("the result has more than 2^63 elements");
      }
    }
    if (!knowsLength) return {dtype, across};
    std::vector<int64_t> sizes = across.dims();
    sizes[normalizeAxis(axis, across.rank())] = length;
    return {dtype, sizes};
  }
  static std::optional<KnownInts> knownInts(const InferContext& c) {
    KnownInts joined;
    for (size_t i = 0; i < c.inputCount(); ++i) {
      const std::optional<KnownInts> part = shortInts(c, i);
      if (!part) return std::nullopt;
      joined.insert(joined.end(), part->begin(), part->end());
    }
    return joined;
  }
  Rewrite::Result simplify(const Rewrite& r) const {
    for (const SDVariable& part : r.inputs()) {
      if (part.getShape() == r.output().shape) return part;
    }
    return resultOf(r, simplerConcat({r.inputs(), normalizeAxis(axis, r.output().shape.rank())}));
  }
  SDVariable overSteps(const OverSteps& s) const {
    return addNode(Concat{s.stackedAxes(0, {axis})[0]}, s.stackedInputs());
  }
  static bool acceptsStrides(size_t /*input*/, const Operand& /*layout*/) { return true; }
  Kernel bind(const BindContext& c) const {
    return kernels::concat(c.inputs, normalizeAxis(axis, c.output().shape.rank()), c.output(),
                           c.options);
  }
  void gradient(GradContext& g) const {
    const SDBase sd = g.dy().sd();
    SDVariable start = sd.constant(int64_t{0});
    for (size_t i = 0; i < g.inputCount(); ++i) {
      const SDVariable size = sd.sizeAt(g.input(i), axis);
      if (g.needs(i)) g.set(i, sliceAxis(g.dy(), axis, start, size));
      start += size;
    }
  }
};

/// Consecutive parts of these sizes. Each depends on `start`, so that can carry the checks.
Vars cutInto(const SDVariable& x, int64_t axis, SDVariable start, const Vars& sizes) {
  Vars parts;
  for (const SDVariable& size : sizes) {
    parts.push_back(sliceAxis(x, axis, start, size));
    start += size;
  }
  return parts;
}

}  // namespace

SDVariable SDBase::concatImpl(int64_t axis, const Vars& inputs) const {
  return addNode(Concat{axis}, inputs);
}

SDVariable SDBase::stackImpl(int64_t axis, const Vars& values) const {
  Vars slices;
  for (const SDVariable& value : values) {
    requireSameType(values[0], value);
    if (!value.getShape().isCompatibleWith(values[0].getShape())) {
      throw ShapeError("the shapes of ", values[0], " and ", value, " must be equal");
    }
    slices.push_back(expandDims(value, axis));
  }
  return concat(axis, slices);
}

SDVariable SDBase::flattenImpl(const Vars& inputs, char order) const {
  requireOrder(order);
  Vars runs;
  for (const SDVariable& x : inputs) {
    requireSameType(inputs[0], x);
    runs.push_back(flattened(order == 'c' ? x : transpose(x)));
  }
  return concat(0, runs);
}

Vars SDBase::unstackImpl(const SDVariable& x, int64_t axis, int64_t num) const {
  requirePartCount(num, 0);
  const SDVariable start = requireEqual(constant(int64_t{0}), sizeAt(x, axis), constant(num),
                                        ShapeError("axis ", axis, " does not have size ", num));
  Vars slices = cutInto(x, axis, start, Vars(num, constant(int64_t{1})));
  for (SDVariable& slice : slices) slice = squeeze(slice, axis);
  return slices;
}

Vars SDBase::splitImpl(const SDVariable& x, const SDInteger& numSplit, int64_t axis) const {
  if (!numSplit.number() && !numSplit.variables()[0].isConstant()) {
    throw ValueError("the number of parts ", numSplit.variables()[0], " must be a constant");
  }
  const SDVariable given = numSplit.toVariable(graph());
  const int64_t count =
      numSplit.number() ? *numSplit.number() : numSplit.variables()[0].getArr().item<int64_t>();
  requirePartCount(count, 1);
  const SDVariable length = sizeAt(x, axis);
  const SDVariable size = length / count;
  const SDVariable start =
      requireEqual(constant(int64_t{0}), size * given, length,
                   ShapeError("axis ", axis, " does not divide into ", count, " equal parts"));
  return cutInto(x, axis, start, Vars(count, size));
}

Vars SDBase::splitVImpl(const SDVariable& x, const Sizes& sizes, int64_t numSplit,
                        int64_t axis) const {
  requirePartCount(numSplit, 1);
  const SDVariable list = sizes.toVariable(graph());
  const SDVariable none = constant(int64_t{0});
  SDVariable start = requireEqual(none, size(list), constant(numSplit),
                                  ShapeError("there must be ", numSplit, " sizes"));
  start = requireNonNegative(start, min(list, none) + 1, ShapeError("a size cannot be below -1"));

  // Each size is its stated part, plus the rest of the axis if it is open.
  Vars stated;
  Vars isOpen;
  SDVariable rest = sizeAt(x, axis);
  SDVariable openCount = none;
  for (int64_t i = 0; i < numSplit; ++i) {
    const SDVariable given = gather(list, start + i, 0);
    rest -= stated.emplace_back(max(given, none));
    openCount += isOpen.emplace_back(stated[i] - given);
  }
  start = requireNonNegative(start, 1 - openCount, ShapeError("only one size may be -1"));
  start = requireNonNegative(start, min(rest, rest * (openCount - 1)),
                             ShapeError("the sizes must add up to that of axis ", axis));
  for (int64_t i = 0; i < numSplit; ++i) stated[i] += isOpen[i] * rest;
  return cutInto(x, axis, start, stated);
}

void registerConcatOps(OpRegistry& ops) { ops.add<Concat>(); }

}  // namespace tapeless
