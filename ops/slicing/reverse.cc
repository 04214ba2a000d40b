#include "ops/building/families.h"
#include "ops/shape/checks.h"

namespace tapeless {
namespace {

struct Reverse {
  static constexpr std::string_view kName = "reverse";
  static constexpr size_t kInputs = 1;
  std::vector<int64_t> axes;  ///< None for all.

  void fields(FieldVisitor& v) { v("axes", axes); }
  static OpTraits traits() { return {.actsOnParts = true}; }
  TensorType infer(const InferContext& c) const {
    ReduceOver{axes}.infer(c);
    return c.input(0);
  }
  SDVariable overSteps(const OverSteps& s) const {
    return s.rank(0) == 0 ? s.input(0) : addNode(Reverse{s.stackedAxes(0, axes)}, {s.input(0)});
  }
  std::optional<View> view(const BindContext& c) const {
    const Operand& x = c.input(0);
    const std::vector<bool> flips = markAxes(axes, x.shape.rank());
    View result{0, x.strides};
    for (int64_t axis = 0; axis < x.shape.rank(); ++axis) {
      if (!flips[axis]) continue;
      result.offset += (x.shape[axis] - 1) * x.strides[axis];
      result.strides[axis] = -x.strides[axis];
    }
    return result;
  }
  void gradient(GradContext& g) const { g.set(0, addNode(*this, {g.dy()})); }
};

}  // namespace

SDVariable SDBase::reverseImpl(const SDVariable& x, const Axes& axes) const {
  return addNode(Reverse{axes.values}, {x});
}

SDVariable SDBase::reverseSequenceImpl(const SDVariable& x, const SDVariable& lengths,
                                       int64_t seqDim, int64_t batchDim) const {
  const SDVariable steps = sizeAt(x, seqDim);
  SDVariable counts = asIndices(requireVector(lengths));
  const ShapeError oneEach("there must be one length for each position of axis ", batchDim);
  counts = requireEqual(counts, size(counts), sizeAt(x, batchDim), oneEach);
  // Sizing both axes at once refuses them if they are the same, even under an unknown rank.
  counts = requireNonNegative(counts, sizeOver(x, {seqDim, batchDim}), oneEach);
  counts =
      requireNonNegative(counts, min(counts, steps - counts),
                         ValueError("each length must be from 0 to the size of axis ", seqDim));
  const SDVariable length = alongAxisOf(counts, x, batchDim);
  const SDVariable step = alongAxisOf(positionsBelow(steps), x, seqDim);
  const SDVariable source = where(length - 1 - step, step, step < length);
  return requireShapeOf(x.math().takeAlongAxis(x, source, seqDim), x);
}

void registerReverseOps(OpRegistry& ops) { ops.add<Reverse>(); }

}  // namespace tapeless
