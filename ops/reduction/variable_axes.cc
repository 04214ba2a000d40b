#include "ops/reduction/variable_axes.h"

#include <algorithm>
#include <string>

#include "ops/building/families.h"
#include "ops/building/toolkit.h"

namespace tapeless {
namespace {

using V = const SDVariable&;

/// (x, axes) gives one of the INT64 lists that turn a reduction over `axes` into one of rows.
struct ReductionLayout {
  static constexpr std::string_view kName = "reduction_layout";
  static constexpr size_t kInputs = 2;
  /// "order": the permutation that puts those axes last. "matrix": the number of slices and their
  /// size. "kept" and "dropped": the shape of the result, with and without the axes.
  std::string part;

  void fields(FieldVisitor& v) { v("part", part); }
  static OpTraits traits() { return {.canFail = true}; }
  TensorType infer(const InferContext& c) const {
    c.require(1, kInt64);
    if (c.shape(1).rank() > 1) {
      throw RankError("the axes ", c.describe(1), " must have rank 0 or 1");
    }
    if (const std::optional<std::vector<int64_t>> axes = c.ints(1)) ReduceOver{*axes}.infer(c);
    return {DataType::INT64, {length(c.shape(0).rank(), c.shape(1).size())}};
  }
  std::optional<KnownInts> knownInts(const InferContext& c) const {
    const std::optional<std::vector<int64_t>> axes = c.ints(1);
    if (!axes || c.shape(0).isUnknown()) return std::nullopt;
    KnownInts known;
    for (const int64_t value : values(c.shape(0), *axes)) {
      known.push_back(value == Shape::kUnknown ? std::nullopt : std::optional(value));
    }
    return known;
  }
  Kernel bind(const BindContext& c) const {
    const auto run = [op = *this, shape = c.input(0).shape,
                      count = c.input(1).shape.size()](const KernelArgs& args) {
      const std::vector<int64_t> axes(args.in<int64_t>(1), args.in<int64_t>(1) + count);
      std::ranges::copy(op.values(shape, axes), args.out<int64_t>());
    };
    return {.run = run, .allocates = true};
  }

  int64_t length(int64_t rank, int64_t axisCount) const {
    if (part == "matrix") return 2;
    if (part == "order" || part == "kept") return rank;
    if (part != "dropped") throw ValueError("there is no part '", part, "'");
    if (axisCount == 0) return 0;
    if (rank == Shape::kUnknown || axisCount == Shape::kUnknown) return Shape::kUnknown;
    if (axisCount > rank) throw ShapeError("rank ", rank, " has no ", axisCount, " axes to reduce");
    return rank - axisCount;
  }

  std::vector<int64_t> values(const Shape& shape, const std::vector<int64_t>& axes) const {
    if (part == "kept" || part == "dropped") {
      return reducedShape(shape, axes, part == "kept").dims();
    }
    const std::vector<bool> reduced = markAxes(axes, shape.rank());
    std::vector<int64_t> order;
    std::vector<int64_t> matrix;
    for (const bool wanted : {false, true}) {
      std::vector<int64_t> sizes;
      for (int64_t axis = 0; axis < shape.rank(); ++axis) {
        if (reduced[axis] != wanted) continue;
        order.push_back(axis);
        sizes.push_back(shape[axis]);
      }
      matrix.push_back(Shape(sizes).size());
    }
    return part == "order" ? order : matrix;
  }
};

}  // namespace

SDVariable reduceOverVariable(V x, V axes, bool keepDims, SDVariable (*reduceRows)(V rows)) {
  const SDBase sd = x.sd();
  const Vars inputs = {x, asIndices(axes)};
  const auto list = [&](const char* part) { return addNode(ReductionLayout{part}, inputs); };
  const SDVariable rows = sd.reshape(sd.permute(x, list("order")), list("matrix"));
  return sd.reshape(reduceRows(rows), list(keepDims ? "kept" : "dropped"));
}

SDVariable SDBaseMath::meanImpl(V x, const AxesVariable& axes, Flag keepDims) const {
  return reduceOverVariable(require(x, kFloating), axes.variable, keepDims,
                            [](V rows) { return rows.sd().mean(rows, 1); });
}

SDVariable SDBaseMath::prodImpl(V x, const AxesVariable& axes, Flag keepDims) const {
  return reduceOverVariable(require(x, kNumeric), axes.variable, keepDims,
                            [](V rows) { return rows.sd().prod(rows, 1); });
}

void registerVariableAxesOps(OpRegistry& ops) { ops.add<ReductionLayout>(); }

}  // namespace tapeless
