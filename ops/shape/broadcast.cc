// Broadcasting and its transpose.

#include "ops/building/families.h"
#include "ops/building/toolkit.h"
#include "ops/shape/size_lists.h"

namespace tapeless {
namespace {

bool mayBroadcast(const Shape& from, const Shape& to) {
  const std::optional<Shape> joint = broadcastShapes(from, to);
  return joint && joint->isCompatibleWith(to);
}

/// (x, shape)
struct BroadcastTo {
  static constexpr std::string_view kName = "broadcast_to";
  static constexpr size_t kInputs = 2;

  static OpTraits traits() { return {.kind = OpTraits::Kind::Broadcast, .actsOnParts = true}; }
  static TensorType infer(const InferContext& c) {
    const Shape target = shapeFromInput(c, 1);
    if (!mayBroadcast(c.shape(0), target)) {
      throw ShapeError("cannot broadcast ", c.describe(0), " to ", target);
    }
    return {c.dataType(0), target};
  }
  static Rewrite::Result simplify(const Rewrite& r) {
    const SDVariable x = r.input(0);
    if (r.shape(0) == r.output().shape) return x;
    if (r.shape(0).size() == r.output().shape.size()) return x.sd().reshape(x, r.output().shape);
    return {};
  }
  static SDVariable overSteps(const OverSteps& s) {
    return broadcastTo(s.alignedInputs()[0], Sizes(s.outputShape()).toVariable(s.input(0).graph()));
  }
  static std::optional<View> view(const BindContext& c) {
    return View{0, c.input(0).broadcastTo(c.output().shape).strides};
  }
  static void gradient(GradContext& g) { g.set(0, sumToShapeOf(g.wideDy(), g.input(0))); }
};

/// (x, shape) sums over the axes along which `shape` would be broadcast to that of x.
struct SumTo {
  static constexpr std::string_view kName = "sum_to";
  static constexpr size_t kInputs = 2;

  static OpTraits traits() { return {.actsOnParts = true}; }
  static TensorType infer(const InferContext& c) {
    c.require(0, kNumeric);
    const Shape target = shapeFromInput(c, 1);
    if (!mayBroadcast(target, c.shape(0))) {
      throw ShapeError("cannot sum ", c.describe(0), " down to ", target);
    }
    return {c.dataType(0), target};
  }
  static Rewrite::Result decompose(const Rewrite& r) {
    const Shape& from = r.shape(0);
    const Shape& to = r.output().shape;
    std::vector<int64_t> axes;
    for (int64_t back = from.rank(); back >= 1; --back) {
      if (from[-back] != (back <= to.rank() ? to[-back] : 1)) axes.push_back(from.rank() - back);
    }
    const SDVariable x = r.input(0);
    return x.sd().reshape(axes.empty() ? x : x.sd().sum(x, axes), to);
  }
  static void gradient(GradContext& g) { g.set(0, broadcastLike(g.dy(), g.input(0))); }
  /// While it is known which axes are summed, the mask need not be spread out.
  static void reach(ReachContext& r) {
    const SDVariable mask = r.mask(0);
    const Shape to = r.output().getShape();
    bool isKnown = !mask.getShape().isUnknown() && !to.isUnknown();
    std::vector<int64_t> summed;
    std::vector<int64_t> dropped;
    for (int64_t axis = -1; isKnown && -axis <= mask.getShape().rank(); --axis) {
      if (-axis > to.rank()) dropped.push_back(axis);
      if (-axis > to.rank() || to[axis] == 1) {
        summed.push_back(axis);
      } else {
        isKnown = to[axis] != Shape::kUnknown || mask.getShape()[axis] == 1;
      }
    }
    if (!isKnown) {
      r.applyToTallies();
      return;
    }
    const SDVariable any = summed.empty() ? mask : anyOver(mask, r.input(0), summed);
    r.set(0, any.isNull() || dropped.empty() ? any : foldedMask(dropAxes(any, dropped)));
  }
};

}  // namespace

SDVariable broadcastTo(const SDVariable& x, const SDVariable& shape) {
  return addNode(BroadcastTo{}, {x, shape});
}

SDVariable broadcastLike(const SDVariable& x, const SDVariable& like) {
  return broadcastTo(x, like.sd().shape(like));
}

SDVariable sumToShapeOf(const SDVariable& x, const SDVariable& like) {
  return addNode(SumTo{}, {x, like.sd().shape(like)});
}

SDVariable SDBase::zerosLikeImpl(const SDVariable& x) const {
  return broadcastLike(zero(x.dataType(), {}), x);
}

SDVariable SDBase::onesLikeImpl(const SDVariable& x) const { return onesLike(x, x.dataType()); }

SDVariable SDBase::onesLikeImpl(const SDVariable& x, DataType dtype) const {
  return filledLike(x, dtype, 1);
}

void registerBroadcastOps(OpRegistry& ops) {
  ops.add<BroadcastTo>();
  ops.add<SumTo>();
}

}  // namespace tapeless
