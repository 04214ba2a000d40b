#include "kernels/matmul/matmul.h"

#include <algorithm>

#include "ops/building/families.h"
#include "ops/building/toolkit.h"
#include "ops/complex/arithmetic.h"
#include "ops/linalg/matmul.h"
#include "ops/quantized/dequantize.h"
#include "ops/shape/permute.h"

namespace tapeless {
namespace {

using V = const SDVariable&;

/// [..., m, k] by [..., k, n]. Transposes are views, which the kernel reads as they lie.
struct MatMul {
  static constexpr std::string_view kName = "matmul";
  static constexpr size_t kInputs = 2;

  static OpTraits traits() {
    return {.work = OpTraits::Work::Product, .isCostly = true, .widensHalvesBy = castOp};
  }

  static TensorType infer(const InferContext& c) {
    c.require(0, kNumeric);
    c.requireSameType(0, 1);
    return {c.dataType(0), productShapeOf(c)};
  }

  static Rewrite::Result simplify(const Rewrite& r) {
    const SDVariable narrow = productWithNarrow(r.input(0), r.input(1));
    return narrow.isNull() ? Rewrite::Result() : narrow;
  }

  static SDVariable overSteps(const OverSteps& s) { return addNode(MatMul{}, s.alignedInputs()); }

  static bool acceptsStrides(size_t /*input*/, const Operand& layout) {
    return kernels::matmulAccepts(layout);
  }

  static Kernel bind(const BindContext& c) {
    return kernels::matmul(c.input(0), c.input(1), c.output().shape, c.options);
  }

  static void gradient(GradContext& g) {
    const SDVariable a = g.input(0);
    const SDVariable b = g.input(1);
    const auto unbroadcast = [](V gradient, V input, V other) {
      return other.getShape().isMatrix() ? gradient : sumToShapeOf(gradient, input);
    };
    if (g.needs(0)) g.set(0, unbroadcast(addNode(MatMul{}, {g.dy(), transposeMatrices(b)}), a, b));
    if (!g.needs(1)) return;
    const Shape& shape = b.getShape();
    if (shape.isMatrix() && shape.size() > 0 && !a.getShape().isMatrix()) {
      // One weight for a batch of matrices: a single long product, not many and their sum.
      const SDVariable rows = a.sd().reshape(a, {-1, shape[0]});
      g.set(1,
            addNode(MatMul{}, {transposeMatrices(rows), a.sd().reshape(g.dy(), {-1, shape[1]})}));
    } else {
      g.set(1, unbroadcast(addNode(MatMul{}, {transposeMatrices(a), g.dy()}), b, a));
    }
  }

  static void reach(ReachContext& r) {
    const auto lines = [&](size_t i) { return anyOver(r.mask(i), r.input(i), {i == 0 ? -1 : -2}); };
    r.set(0, r.isGradient(0) && r.isGradient(1) ? eitherMask(lines(0), lines(1))
                                                : lines(r.isGradient(0) ? 0 : 1));
  }
};

SDVariable transposedIf(bool wanted, V x) {
  return wanted && !x.getShape().isScalar() && !x.getShape().isVector() ? transposeMatrices(x) : x;
}

}  // namespace

Shape productShapeOf(const InferContext& c) {
  c.requireRankAtLeast(0, 2);
  c.requireRankAtLeast(1, 2);
  const Shape& a = c.shape(0);
  const Shape& b = c.shape(1);
  if (!Shape{a[-1]}.isCompatibleWith({b[-2]})) {
    throw ShapeError(c.describe(0), " has ", a[-1], " columns but ", c.describe(1), " has ", b[-2],
                     " rows. Does one of them need transposing?");
  }
  if (a.isUnknown() || b.isUnknown()) return Shape::unknown();
  const std::optional<Shape> batch = broadcastShapes(a.take(a.rank() - 2), b.take(b.rank() - 2));
  if (!batch) {
    throw ShapeError("the leading axes of ", c.describe(0), " and ", c.describe(1),
                     " do not broadcast");
  }
  return batch->append({a[-2], b[-1]});
}

SDVariable sumOfSlices(V x) {
  const Node* node = x.graph().producer(x.id());
  if (node == nullptr || opAs<MatMul>(*node->op) == nullptr) return x.sd().sum(x, 0);
  const Vars factors = variablesOf(x.graph(), node->inputs);
  const int64_t rank = x.getShape().rank();
  const auto isStacked = [&](V factor) {
    return factor.getShape().rank() == rank && factor.getShape()[0] == x.getShape()[0];
  };
  // Summing one factor first would be cheaper, but could overflow where the products do not.
  if (!std::ranges::all_of(factors, isStacked)) return x.sd().sum(x, 0);
  // [slices, ..., rows, columns] as [..., slices * rows, columns].
  const auto joined = [&](V factor) {
    const Shape& shape = factor.getShape();
    return x.sd().reshape(moveAxis(factor, 0, -3),
                          shape.subShape(1, rank - 2).append({shape[0] * shape[-2], shape[-1]}));
  };
  return addNode(MatMul{},
                 {transposeMatrices(joined(transposeMatrices(factors[0]))), joined(factors[1])});
}

SDVariable SDBase::mmulImpl(V x, V y) const {
  if (x.getShape().isScalar() || y.getShape().isScalar()) {
    throw RankError("the scalar ", x.getShape().isScalar() ? x : y, " is no matrix. Use mul");
  }
  if (hasComplex({x, y})) return complexProduct(x, y, [](V a, V b) { return a.mmul(b); });
  const bool isRow = x.getShape().isVector();
  const bool isColumn = y.getShape().isVector();
  std::vector<int64_t> added;
  if (isRow) added.push_back(-2);
  if (isColumn) added.push_back(-1);
  const Vars matrices = {isRow ? expandDims(x, 0) : x, isColumn ? expandDims(y, 1) : y};
  return dropAxes(addNode(MatMul{}, matrices), added);
}

SDVariable SDBase::mmulImpl(V x, V y, Flag transposeX, Flag transposeY, Flag transposeZ) const {
  return transposedIf(transposeZ, mmul(transposedIf(transposeX, x), transposedIf(transposeY, y)));
}

void registerMatMulOps(OpRegistry& ops) { ops.add<MatMul>(); }

}  // namespace tapeless
