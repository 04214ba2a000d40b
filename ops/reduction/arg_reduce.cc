#include "kernels/arg_reduce.h"

#include "ops/building/families.h"
#include "ops/building/toolkit.h"

namespace tapeless {
namespace {

using V = const SDVariable&;

struct ArgReduce {
  static constexpr size_t kInputs = 1;
  bool largest;
  ReduceOver over;

  std::string_view name() const { return largest ? "argmax" : "argmin"; }
  void fields(FieldVisitor& v) { over.fields(v); }
  static OpTraits traits() { return {.widensHalvesBy = castOp}; }
  TensorType infer(const InferContext& c) const {
    c.require(0, kNumeric);
    const Shape result = over.infer(c);
    const Shape& shape = c.shape(0);
    if (!shape.isUnknown()) {
      const std::vector<bool> reduced = markAxes(over.axes, shape.rank());
      for (int64_t axis = 0; axis < shape.rank(); ++axis) {
        if (!reduced[axis] || shape[axis] != 0) continue;
        throw ShapeError("axis ", axis, " of ", c.describe(0), " has no element to choose");
      }
    }
    return {DataType::INT64, result};
  }
  Rewrite::Result overSteps(const OverSteps& s) const {
    if (s.rank(0) == 0) return {};
    return addNode(ArgReduce{largest, {s.stackedAxes(0, over.axes), over.keepDims}}, {s.input(0)});
  }
  static bool acceptsStrides(size_t /*input*/, const Operand& /*layout*/) { return true; }
  Kernel bind(const BindContext& c) const {
    const std::vector<bool> reduced = markAxes(over.axes, c.input(0).shape.rank());
    return kernels::argReduce(largest, c.input(0), reduced, c.options);
  }
};

}  // namespace

SDVariable SDBaseMath::argmaxImpl(V x, const Axes& axes) const { return argmax(x, false, axes); }
SDVariable SDBaseMath::argminImpl(V x, const Axes& axes) const { return argmin(x, false, axes); }

SDVariable SDBaseMath::argmaxImpl(V x, Flag keepDims, const Axes& axes) const {
  return addNode(ArgReduce{true, {axes.values, keepDims}}, {x});
}

SDVariable SDBaseMath::argminImpl(V x, Flag keepDims, const Axes& axes) const {
  return addNode(ArgReduce{false, {axes.values, keepDims}}, {x});
}

void registerArgReduceOps(OpRegistry& ops) {
  ops.add(ArgReduce{true});
  ops.add(ArgReduce{false});
}

}  // namespace tapeless
