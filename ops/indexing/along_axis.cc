#include "kernels/movement/along_axis.h"

#include "ops/building/families.h"
#include "ops/building/toolkit.h"

namespace tapeless {
namespace {

/// The shape of what the indices, input 1, take from input 0.
Shape takenShape(const InferContext& c, int64_t axis) {
  c.require(1, kInt64);
  if (c.shape(0).isUnknown() || c.shape(1).isUnknown()) return Shape::unknown();
  c.requireRank(1, c.shape(0).rank());
  std::vector<int64_t> across = c.shape(0).dims();
  across[c.requireAxis(0, axis)] = 1;
  if (const std::optional<Shape> shape = broadcastShapes(across, c.shape(1))) return *shape;
  throw ShapeError("but for axis ", axis, ", ", c.describe(0), " and the indices ", c.describe(1),
                   " must broadcast");
}

/// (x, indices)
struct TakeAlongAxis {
  static constexpr std::string_view kName = "take_along_axis";
  static constexpr size_t kInputs = 2;
  int64_t axis = 0;

  void fields(FieldVisitor& v) { v("axis", axis); }
  static OpTraits traits() { return {.canFail = true, .actsOnParts = true}; }
  TensorType infer(const InferContext& c) const { return {c.dataType(0), takenShape(c, axis)}; }
  SDVariable overSteps(const OverSteps& s) const {
    return addNode(TakeAlongAxis{s.stackedAxes(0, {axis})[0]}, s.stackedInputs());
  }
  static bool acceptsStrides(size_t /*input*/, const Operand& /*layout*/) { return true; }
  Kernel bind(const BindContext& c) const {
    const Shape& result = c.output().shape;
    return kernels::takeAlongAxis(c.input(0), c.input(1), normalizeAxis(axis, result.rank()),
                                  result);
  }
  void gradient(GradContext& g) const;
  static void reach(ReachContext& r) { r.applyToTallies(); }
};

/// (x, indices, updates)
struct AddAlongAxis {
  static constexpr std::string_view kName = "add_along_axis";
  static constexpr size_t kInputs = 3;
  int64_t axis = 0;

  void fields(FieldVisitor& v) { v("axis", axis); }
  static OpTraits traits() {
    return {.canFail = true, .actsOnParts = true, .widensHalvesBy = castOp};
  }
  TensorType infer(const InferContext& c) const {
    c.require(0, kFloating);
    c.requireSameType(0, 2);
    if (!c.shape(2).isCompatibleWith(takenShape(c, axis))) {
      throw ShapeError("the updates ", c.describe(2), " must have the shape ", takenShape(c, axis));
    }
    return c.input(0);
  }
  Rewrite::Result overSteps(const OverSteps& s) const {
    if (s.wouldOutgrowResult(2)) return {};
    return addNode(AddAlongAxis{s.stackedAxes(0, {axis})[0]}, s.stackedInputs());
  }
  Kernel bind(const BindContext& c) const {
    const Shape& updates = c.input(2).shape;
    return kernels::addAlongAxis(c.input(0), c.input(1), updates,
                                 normalizeAxis(axis, updates.rank()));
  }
  void gradient(GradContext& g) const {
    g.set(0, g.dy());
    if (g.needs(2)) g.set(2, addNode(TakeAlongAxis{axis}, {g.dy(), g.input(1)}));
  }
  static void reach(ReachContext& r) {
    if (!r.mask(0).isNull()) r.applyToTallies();
  }
};

void TakeAlongAxis::gradient(GradContext& g) const {
  g.accumulate(0, [add = AddAlongAxis{axis}, indices = g.input(1), dy = g.dy()](
                      const SDVariable& total) { return addNode(add, {total, indices, dy}); });
}

}  // namespace

SDVariable SDMath::takeAlongAxisImpl(const SDVariable& x, const SDVariable& indices,
                                     int64_t axis) const {
  return addNode(TakeAlongAxis{axis}, {x, asIndices(indices)});
}

void registerAlongAxisOps(OpRegistry& ops) {
  ops.add<TakeAlongAxis>();
  ops.add<AddAlongAxis>();
}

}  // namespace tapeless
