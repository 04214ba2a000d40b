#include "kernels/cumulative.h"

#include <array>

#include "ops/building/families.h"
#include "ops/statistics/squares.h"

namespace tapeless {
namespace {

using V = const SDVariable&;
using kernels::Cumulation;

/// Running totals. The scaled sum, of (x, factors), is there to be the gradient of the product:
/// it needs no division, and its own gradient is made of scaled sums.
struct Cumulative {
  Cumulation cumulation;
  std::vector<int64_t> axes;
  kernels::Direction direction;

  std::string_view name() const {
    constexpr std::array<std::string_view, 3> kNames = {"cumsum", "cumprod", "scaled_cumsum"};
    return kNames.at(static_cast<size_t>(cumulation));
  }
  void fields(FieldVisitor& v) {
    v("axes", axes);
    v("exclusive", direction.exclusive);
    v("reverse", direction.reverse);
  }
  OpTraits traits() const {
    return {.leavesGaps = direction.exclusive,
            .actsOnParts = cumulation == Cumulation::Sum,
            .widensHalvesBy = castOp};
  }
  TensorType infer(const InferContext& c) const {
    const bool isScaled = cumulation == Cumulation::ScaledSum;
    c.requireInputCount(isScaled ? 2 : 1);
    c.require(0, isScaled ? kFloating : kNumeric);
    ReduceOver{axes}.infer(c);
    if (isScaled) {
      c.requireSameType(0, 1);
      if (!c.shape(0).isCompatibleWith(c.shape(1))) {
        throw ShapeError(c.describe(0), " and ", c.describe(1), " must have the same shape");
      }
    }
    return c.input(0);
  }
  Rewrite::Result decompose(const Rewrite& r) const {
    const DataType dtype = r.output().dtype;
    if (!isInteger(dtype) || dtype == DataType::INT64) return {};
    const SDBase sd = r.input(0).sd();
    return sd.castTo(addNode(*this, {sd.castTo(r.input(0), DataType::INT64)}), dtype);
  }
  Rewrite::Result overSteps(const OverSteps& s) const {
    if (s.rank(0) == 0) return {};
    return addNode(Cumulative{cumulation, s.stackedAxes(0, axes), direction}, s.stackedInputs());
  }
  Kernel bind(const BindContext& c) const {
    const std::vector<bool> along = markAxes(axes, c.input(0).shape.rank());
    return kernels::cumulate(cumulation, c.input(0), along, direction, c.options);
  }

  void gradient(GradContext& g) const {
    if (cumulation == Cumulation::Sum) {
      g.set(0, addNode(Cumulative{cumulation, axes, {direction.exclusive, !direction.reverse}},
                       {g.dy()}));
      return;
    }
    // In DOUBLE, since either side of an element may overflow where their product does not.
    const size_t last = g.inputCount() - 1;
    const SDVariable factors = inDouble(g.input(last));
    const SDVariable dy = inDouble(g.dy());
    const SDVariable before =
        addNode(Cumulative{cumulation, axes, {true, direction.reverse}},
                last == 0 ? Vars{factors} : Vars{inDouble(g.input(0)), factors});
    // The gradient of the total just after each element was taken in.
    const Cumulative back{Cumulation::ScaledSum, axes, {true, !direction.reverse}};
    const SDVariable after = direction.exclusive
                                 ? addNode(back, {dy, factors})
                                 : dy + addNode(back, {g.times(dy, factors), factors});
    if (cumulation == Cumulation::ScaledSum) g.set(0, castLike(after, g.input(0)));
    g.set(last, castLike(g.times(after, before), g.input(last)));
  }
  static void reach(ReachContext& r) { r.applyToTallies(); }
};

SDVariable runningTotals(Cumulation cumulation, V x, const Axes& axes,
                         kernels::Direction direction) {
  const SDVariable totals = addNode(Cumulative{cumulation, axes.values, direction}, {widened(x)});
  return x.sd().castTo(totals, x.dataType());
}

}  // namespace

SDVariable SDBaseMath::cumsumImpl(V x, const Axes& axes) const {
  return cumsum(x, false, false, axes);
}

SDVariable SDBaseMath::cumsumImpl(V x, Flag exclusive, Flag reverse, const Axes& axes) const {
  return runningTotals(Cumulation::Sum, x, axes, {exclusive, reverse});
}

SDVariable SDBaseMath::cumprodImpl(V x, const Axes& axes) const {
  return cumprod(x, false, false, axes);
}

SDVariable SDBaseMath::cumprodImpl(V x, Flag exclusive, Flag reverse, const Axes& axes) const {
  return runningTotals(Cumulation::Product, x, axes, {exclusive, reverse});
}

void registerCumulativeOps(OpRegistry& ops) {
  for (const Cumulation cumulation :
       {Cumulation::Sum, Cumulation::Product, Cumulation::ScaledSum}) {
    ops.add(Cumulative{cumulation});
  }
}

}  // namespace tapeless
