#include <array>

#include "kernels/tiles/reduce_axes.h"
#include "ops/building/families.h"
#include "ops/elementwise/components.h"
#include "ops/shape/permute.h"
#include "ops/shape/reshaped_permutation.h"
#include "ops/statistics/squares.h"

namespace tapeless {
namespace {

using V = const SDVariable&;
using kernels::Reduction;

struct Reduce {
  static constexpr size_t kInputs = 1;
  Reduction reduction;
  ReduceOver over;

  std::string_view name() const {
    constexpr std::array<std::string_view, 4> kNames = {"reduce_sum", "reduce_prod", "reduce_max",
                                                        "reduce_min"};
    return kNames.at(static_cast<size_t>(reduction));
  }
  void fields(FieldVisitor& v) { over.fields(v); }
  OpTraits traits() const {
    return {.kind = OpTraits::Kind::Reduce,
            .reduction = reduction,
            .axes = over.axes,
            .actsOnParts = reduction == Reduction::Sum};
  }
  TensorType infer(const InferContext& c) const {
    const bool orders = reduction == Reduction::Max || reduction == Reduction::Min;
    c.require(0, orders ? kNumericOrBool : kNumeric);
    return {c.dataType(0), over.infer(c)};
  }
  Rewrite::Result simplify(const Rewrite& r) const {
    const SDVariable x = r.input(0);
    if (r.shape(0).size() == r.output().shape.size()) return x.sd().reshape(x, r.output().shape);
    if (const SDVariable best = ofRepeated(r); !best.isNull()) return best;
    const std::vector<bool> reduced = markAxes(over.axes, r.shape(0).rank());
    if (const std::optional<ReshapedPermutation> reshaped = ReshapedPermutation::of(x)) {
      return resultOf(r, reduce(reduction, reshaped->refine(x), {reshaped->partsOf(reduced)}));
    }
    const std::optional<Permutation> permuted = Permutation::of(x);
    if (!permuted) {
      const SDVariable each = reduceByComponent(reduction, x, reduced);
      return resultOf(r, each.isNull() ? runByRun(x, reduced) : each);
    }
    std::vector<int64_t> axes;
    for (const int64_t axis : over.axes) {
      axes.push_back(permuted->order[normalizeAxis(axis, r.shape(0).rank())]);
    }
    const SDVariable kept = reduce(reduction, permuted->source, {axes, true});
    return x.sd().reshape(permuteAxes(kept, permuted->order), r.output().shape);
  }
  /// A tile program reduces only neighbouring axes. So the longest run of those goes first, and the
  /// rest is little work. Null if there is only one run, or for a small array.
  SDVariable runByRun(V x, const std::vector<bool>& reduced) const {
    constexpr int64_t kLeastSize = int64_t{1} << 14;
    const Shape& shape = x.getShape();
    // A partial product could overflow, and a partial sum of a half type would be rounded.
    if (shape.size() < kLeastSize || reduction == Reduction::Prod || isHalfWidth(x.dataType())) {
      return {};
    }
    ReduceOver longest{.keepDims = true};
    std::vector<int64_t> run;
    int64_t runSize = 1;
    int64_t longestSize = 1;
    int64_t allSizes = 1;
    for (int64_t axis = 0; axis < shape.rank(); ++axis) {
      if (shape[axis] == 1) continue;
      if (!reduced[axis]) {
        run.clear();
        runSize = 1;
        continue;
      }
      run.push_back(axis);
      allSizes *= shape[axis];
      if (runSize *= shape[axis]; runSize >= longestSize) {
        longestSize = runSize;
        longest.axes = run;
      }
    }
    return longestSize == allSizes ? SDVariable()
                                   : reduce(reduction, reduce(reduction, x, longest), over);
  }
  /// Repeating elements changes no maximum or minimum. Null for any other case.
  SDVariable ofRepeated(const Rewrite& r) const {
    const SDVariable x = r.input(0);
    const Node* node = x.graph().producer(x.id());
    if (reduction == Reduction::Sum || reduction == Reduction::Prod || r.shape(0).size() == 0 ||
        node == nullptr || node->op->traits().kind != OpTraits::Kind::Broadcast) {
      return {};
    }
    const SDVariable source(x.graph(), node->inputs[0]);
    const Shape padding(std::vector<int64_t>(r.shape(0).rank() - source.getShape().rank(), 1));
    const SDVariable padded = x.sd().reshape(source, padding.append(source.getShape()));
    return broadcastTo(reduce(reduction, padded, over),
                       Sizes(r.output().shape).toVariable(x.graph()));
  }
  SDVariable overSteps(const OverSteps& s) const {
    const ReduceOver each{s.stackedAxes(0, over.axes), over.keepDims};
    return each.axes.empty() ? s.input(0) : reduce(reduction, s.input(0), each);
  }
  static bool acceptsStrides(size_t /*input*/, const Operand& /*layout*/) { return true; }
  Kernel bind(const BindContext& c) const {
    const std::vector<bool> reduced = markAxes(over.axes, c.input(0).shape.rank());
    return kernels::reduceAxes(reduction, c.input(0), reduced, c.options);
  }
  void gradient(GradContext& g) const {
    const SDVariable x = g.input(0);
    const SDBase sd = x.sd();
    const SDVariable dy = over.aligned(g.wideDy());
    if (reduction == Reduction::Sum) {
      g.set(0, broadcastLike(dy, x));
    } else if (reduction == Reduction::Prod) {
      g.set(0, castLike(g.times(inDouble(dy), productOfOthers(inDouble(x))), dy));
    } else {
      const SDVariable wins = sd.eq(x, over.aligned(g.output()));
      g.set(0, keptWhere(dy / sd.sum(castLike(wins, dy), true, over.axes), wins));
    }
  }
  void reach(ReachContext& r) const {
    const SDVariable x = r.input(0);
    const SDVariable any = anyOver(r.mask(0), x, over.axes);
    if (any.isNull() || any.getShape().isScalar() || over.keepDims) {
      r.set(0, any);
    } else {
      r.set(0, foldedMask(x.sd().any(withRankOf(any, x), over.axes)));
    }
  }

  SDVariable productOfOthers(V x) const {
    return x.sd().cumprod(x, true, false, over.axes) * x.sd().cumprod(x, true, true, over.axes);
  }
};

/// Whether the elements of a DOUBLE were cast from another dtype, so that no sum of them overflows.
bool wasNarrower(V x) {
  using Kind = OpTraits::Kind;
  const Graph& graph = x.graph();
  const Node* node = graph.producer(x.id());
  while (node != nullptr &&
         (node->op->traits().kind == Kind::Reshape || node->op->traits().kind == Kind::Permute)) {
    node = graph.producer(node->inputs[0]);
  }
  return node != nullptr && node->op->traits().kind == Kind::Cast &&
         graph.type(node->inputs[0]).dtype != DataType::DOUBLE;
}

/// The sum is taken in DOUBLE, and does not overflow. It is a primitive to keep that out of its
/// gradient and of exports.
struct Mean {
  static constexpr std::string_view kName = "reduce_mean";
  static constexpr size_t kInputs = 1;
  ReduceOver over;

  void fields(FieldVisitor& v) { over.fields(v); }
  static OpTraits traits() { return {.actsOnParts = true}; }
  TensorType infer(const InferContext& c) const {
    c.require(0, kFloating);
    return {c.dataType(0), over.infer(c)};
  }
  Rewrite::Result decompose(const Rewrite& r) const {
    const SDVariable x = inDouble(r.input(0));
    const SDVariable count = castLike(sizeOver(x, over.axes), x);
    const SDVariable mean = reduce(Reduction::Sum, x, over) / count;
    if (r.output().dtype != DataType::DOUBLE || wasNarrower(x)) return castLike(mean, r.input(0));
    constexpr double kRoom = 0x1p64;
    const SDVariable ofLarge = reduce(Reduction::Sum, x / kRoom, over) / count * kRoom;
    return x.sd().where(mean, ofLarge, x.math().isFinite(mean));
  }
  void gradient(GradContext& g) const {
    const SDVariable dy = over.aligned(g.wideDy());
    g.set(0, broadcastLike(dy / castLike(sizeOver(g.input(0), over.axes), dy), g.input(0)));
  }
};

}  // namespace

SDVariable reduce(Reduction reduction, V x, const ReduceOver& over) {
  return addNode(Reduce{reduction, over}, {x});
}

SDVariable SDBaseMath::sumImpl(V x, const Axes& axes) const { return sum(x, false, axes); }
SDVariable SDBaseMath::prodImpl(V x, const Axes& axes) const { return prod(x, false, axes); }
SDVariable SDBaseMath::allImpl(V x, const Axes& axes) const { return all(x, false, axes); }
SDVariable SDBaseMath::anyImpl(V x, const Axes& axes) const { return any(x, false, axes); }
SDVariable SDBaseMath::meanImpl(V x, const Axes& axes) const { return mean(x, false, axes); }
SDVariable SDBaseMath::maxImpl(V x, const Axes& axes) const { return max(x, false, axes); }
SDVariable SDBaseMath::minImpl(V x, const Axes& axes) const { return min(x, false, axes); }

SDVariable SDBaseMath::sumImpl(V x, Flag keepDims, const Axes& axes) const {
  return reduce(Reduction::Sum, x, {axes.values, keepDims});
}

SDVariable SDBaseMath::prodImpl(V x, Flag keepDims, const Axes& axes) const {
  return reduce(Reduction::Prod, x, {axes.values, keepDims});
}

SDVariable SDBaseMath::allImpl(V x, Flag keepDims, const Axes& axes) const {
  return reduce(Reduction::Min, asTruth(x), {axes.values, keepDims});
}

SDVariable SDBaseMath::anyImpl(V x, Flag keepDims, const Axes& axes) const {
  return reduce(Reduction::Max, asTruth(x), {axes.values, keepDims});
}

SDVariable SDBaseMath::meanImpl(V x, Flag keepDims, const Axes& axes) const {
  return addNode(Mean{{axes.values, keepDims}}, {x});
}

SDVariable SDBaseMath::maxImpl(V x, Flag keepDims, const Axes& axes) const {
  return reduce(Reduction::Max, require(x, kNumeric), {axes.values, keepDims});
}

SDVariable SDBaseMath::minImpl(V x, Flag keepDims, const Axes& axes) const {
  return reduce(Reduction::Min, require(x, kNumeric), {axes.values, keepDims});
}

void registerReduceOps(OpRegistry& ops) {
  for (const Reduction reduction :
       {Reduction::Sum, Reduction::Prod, Reduction::Max, Reduction::Min}) {
    ops.add(Reduce{reduction});
  }
  ops.add<Mean>();
}

}  // namespace tapeless
