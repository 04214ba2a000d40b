// Ops that keep the elements and their order.

#include <algorithm>

#include "kernels/movement/strided_walk.h"
#include "ops/building/families.h"
#include "ops/building/toolkit.h"
#include "ops/shape/reshaped_permutation.h"

namespace tapeless {
namespace {

/// What the ops of this file share.
struct KeepsElements {
  static OpTraits traits() { return {.kind = OpTraits::Kind::Reshape, .actsOnParts = true}; }
  static std::optional<KnownInts> knownInts(const InferContext& c) {
    constexpr int64_t kLongestTable = 256;
    const NDArray* table = c.constant(0);
    if (table == nullptr || table->size() > kLongestTable) return c.knownInts(0);
    const std::vector<int64_t> values = table->toVector<int64_t>();
    return KnownInts(values.begin(), values.end());
  }

  static Rewrite::Result simplify(const Rewrite& r) {
    const SDVariable x = r.input(0);
    const Shape& target = r.output().shape;
    if (r.shape(0) == target) return x;
    const Node* producer = x.graph().producer(x.id());
    if (producer != nullptr && producer->op->traits().kind == OpTraits::Kind::Reshape) {
      return x.sd().reshape(SDVariable(x.graph(), producer->inputs[0]), target);
    }
    const std::optional<ReshapedPermutation> both = ReshapedPermutation::of(x, target);
    return both ? resultOf(r, both->reshapedFirst()) : Rewrite::Result();
  }

  static SDVariable overSteps(const OverSteps& s) {
    return s.input(0).sd().reshape(s.input(0), s.outputShape());
  }

  /// Possible if each new axis lies within one evenly strided run of the old ones.
  static std::optional<View> view(const BindContext& c) {
    const Shape& shape = c.output().shape;
    std::vector<kernels::StridedWalk::Axis> runs = kernels::StridedWalk(c.input(0)).axes();
    View result{0, std::vector<int64_t>(shape.rank())};
    for (int64_t axis = shape.rank() - 1; axis >= 0; --axis) {
      if (runs.back().size == 1 && runs.size() > 1) runs.pop_back();
      auto& [size, stride] = runs.back();
      if (size % shape[axis] != 0) return std::nullopt;
      result.strides[axis] = stride;
      size /= shape[axis];
      stride *= shape[axis];
    }
    return result;
  }
};

struct Identity : KeepsElements {
  static constexpr std::string_view kName = "identity";
  static constexpr size_t kInputs = 1;

  static OpTraits traits() { return {.kind = OpTraits::Kind::Reshape, .handsOnInputs = true}; }
  static TensorType infer(const InferContext& c) { return c.input(0); }
  static void gradient(GradContext& g) { g.set(0, g.wideDy()); }
};

struct StopGradient : Identity {
  static constexpr std::string_view kName = "stop_gradient";

  static OpTraits traits() { return {.kind = OpTraits::Kind::StopGradient, .handsOnInputs = true}; }
};

/// (x, like) is x, which must have the shape of `like` without its last `dropped` axes.
struct RequireShape : Identity {
  static constexpr std::string_view kName = "require_shape";
  static constexpr size_t kInputs = 2;
  int64_t dropped = 0;

  void fields(FieldVisitor& v) { v("dropped", dropped); }
  static OpTraits traits() { return {OpTraits::Kind::Reshape}; }
  TensorType infer(const InferContext& c) const {
    c.requireRankAtLeast(1, dropped);
    const Shape& like = c.shape(1);
    const Shape wanted =
        like.isUnknown() ? like : like.take(like.rank() - std::max<int64_t>(dropped, 0));
    if (const std::optional<Shape> shape = unifyShapes(c.shape(0), wanted)) {
      return {c.dataType(0), *shape};
    }
    throw ShapeError("to go with ", c.describe(1), ", ", c.describe(0), " must have the shape ",
                     wanted);
  }
};

/// (x, mask). See `readWhere`.
struct ReadWhere : Identity {
  static constexpr std::string_view kName = "read_where";
  static constexpr size_t kInputs = 2;

  static TensorType infer(const InferContext& c) {
    c.require(1, kBool);
    return c.input(0);
  }
  static void gradient(GradContext& g) { g.set(0, finiteUnless(g.input(1), g.wideDy())); }
};

/// (x, shape), where one size may be -1.
struct Reshape : KeepsElements {
  static constexpr std::string_view kName = "reshape";
  static constexpr size_t kInputs = 2;

  static TensorType infer(const InferContext& c) {
    c.require(1, kInt64);
    c.requireRank(1, 1);
    const std::optional<KnownInts> given = c.knownInts(1);
    if (!given) return {c.dataType(0), Shape::unknown()};
    std::vector<int64_t> sizes;
    for (const std::optional<int64_t>& size : *given) {
      sizes.push_back(size.value_or(Shape::kUnknown));
    }
    const auto fail = [&](std::string_view cause) {
      return ShapeError("cannot reshape ", c.describe(0), " to ", sizes, ": ", cause);
    };
    const int64_t inferred = std::ranges::count(*given, std::optional<int64_t>(-1));
    if (inferred > 1) throw fail("only one size may be -1");
    const int64_t total = c.shape(0).size();
    if (!c.ints(1) || total == Shape::kUnknown) return {c.dataType(0), sizes};

    std::vector<int64_t> others = sizes;
    std::erase(others, -1);
    const int64_t product = Shape(others).size();
    if (inferred == 1 && product == 0) throw fail("-1 beside a 0 could be any size");
    if (inferred == 1 ? total % product != 0 : total != product) {
      throw fail(message("it has ", total, " elements"));
    }
    if (inferred == 1) std::ranges::replace(sizes, -1, total / product);
    return {c.dataType(0), sizes};
  }
  static void gradient(GradContext& g) { g.set(0, reshapeLike(g.wideDy(), g.input(0))); }
};

struct InsertAxes : KeepsElements {
  static constexpr std::string_view kName = "insert_axes";
  static constexpr size_t kInputs = 1;
  std::vector<int64_t> axes;

  void fields(FieldVisitor& v) { v("axes", axes); }
  TensorType infer(const InferContext& c) const {
    if (c.shape(0).isUnknown() || axes.empty()) return c.input(0);
    std::vector<int64_t> sizes;
    int64_t next = 0;
    for (const bool isNew : markAxes(axes, c.shape(0).rank() + std::ssize(axes))) {
      sizes.push_back(isNew ? 1 : c.shape(0)[next++]);
    }
    return {c.dataType(0), sizes};
  }
  void gradient(GradContext& g) const { g.set(0, dropAxes(g.wideDy(), axes)); }
};

struct DropAxes : KeepsElements {
  static constexpr std::string_view kName = "drop_axes";
  static constexpr size_t kInputs = 1;
  std::vector<int64_t> axes;

  void fields(FieldVisitor& v) { v("axes", axes); }
  TensorType infer(const InferContext& c) const {
    if (axes.empty()) return c.input(0);
    const Shape shape = ReduceOver{axes}.infer(c);
    for (const int64_t axis : axes) {
      if (c.shape(0)[axis] == 1 || c.shape(0)[axis] == Shape::kUnknown) continue;
      throw ShapeError("axis ", axis, " of ", c.describe(0), " does not have size 1");
    }
    return {c.dataType(0), shape};
  }
  void gradient(GradContext& g) const { g.set(0, insertAxes(g.wideDy(), axes)); }
};

}  // namespace

SDVariable reshapeLike(const SDVariable& x, const SDVariable& like) {
  return x.sd().reshape(x, like.sd().shape(like));
}

SDVariable insertAxes(const SDVariable& x, const std::vector<int64_t>& axes) {
  return axes.empty() ? x : addNode(InsertAxes{{}, axes}, {x});
}

SDVariable dropAxes(const SDVariable& x, const std::vector<int64_t>& axes) {
  return axes.empty() ? x : addNode(DropAxes{{}, axes}, {x});
}

SDVariable requireShapeOf(const SDVariable& x, const SDVariable& like, int64_t dropped) {
  return addNode(RequireShape{{}, dropped}, {x, like});
}

SDVariable readWhere(const SDVariable& mask, const SDVariable& x) {
  return mask.isNull() ? x : addNode(ReadWhere{}, {x, mask});
}

SDVariable SDBaseMath::identityImpl(const SDVariable& x) const { return addNode(Identity{}, {x}); }

SDVariable SDBaseMath::stopGradientImpl(const SDVariable& x) const {
  return addNode(StopGradient{}, {x});
}

SDVariable SDBase::reshapeImpl(const SDVariable& x, const Sizes& shape) const {
  return addNode(Reshape{}, {x, shape.toVariable(graph())});
}

SDVariable SDBase::setShapeImpl(const SDVariable& x, const Sizes& shape) const {
  return reshape(x, shape);
}

SDVariable SDBase::expandDimsImpl(const SDVariable& x, int64_t axis) const {
  return insertAxes(x, {axis});
}

SDVariable SDBase::squeezeImpl(const SDVariable& x, int64_t axis) const {
  return dropAxes(x, {axis});
}

void registerReshapeOps(OpRegistry& ops) {
  ops.add<Identity>();
  ops.add<StopGradient>();
  ops.add<ReadWhere>();
  ops.add<RequireShape>();
  ops.add<Reshape>();
  ops.add<InsertAxes>();
  ops.add<DropAxes>();
}

}  // namespace tapeless
