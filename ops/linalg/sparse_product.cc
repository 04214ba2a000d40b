#include "kernels/sparse/sparse_product.h"

#include "ops/building/families.h"
#include "ops/indexing/rows.h"
#include "ops/shape/checks.h"
#include "ops/shape/permute.h"
#include "tapeless/core/sparse_ndarray.h"
#include "tapeless/ops/sd_linalg.h"

namespace tapeless {
namespace {

using V = const SDVariable&;

/// (coordinates [k, 2], values [k], x [n, width], m) gives [m, width].
struct SparseProduct {
  static constexpr std::string_view kName = "sparse_product";
  static constexpr size_t kInputs = 4;
  bool transposed = false;  ///< Whether the first coordinate picks the row of x.

  void fields(FieldVisitor& v) { v("transposed", transposed); }
  static OpTraits traits() { return {.canFail = true, .isCostly = true, .leavesGaps = true}; }
  static TensorType infer(const InferContext& c) {
    c.require(0, kInt64);
    c.require(1, kReal);
    c.requireSameType(1, 2);
    c.requireRank(1, 1);
    c.requireShape(0, {c.shape(1)[0], 2});
    c.requireRank(2, 2);
    c.requireShape(3, {1});
    return {c.dataType(2), {shapeFromInput(c, 3)[0], c.shape(2)[1]}};
  }
  Rewrite::Result overSteps(const OverSteps& s) const {
    if (s.isStacked(0) || s.isStacked(3)) return {};
    const SDBase sd = s.input(0).sd();
    const Shape result = s.outputShape();
    if (s.isStacked(1)) {
      const SDVariable terms =
          insertAxes(s.input(1), {2}) * gatherRows(s.input(2), column(s.input(0), 1), {-2});
      return scatterRows(Combine::Add, sd.create(result, terms.dataType()), column(s.input(0), 0),
                         terms, {{1}});
    }
    // The steps are more columns.
    const SDVariable x = moveAxis(s.input(2), 0, 1);
    const SDVariable wide = sd.reshape(x, {x.getShape()[0], result[0] * result[2]});
    const SDVariable product = addNode(*this, {s.input(0), s.input(1), wide, s.input(3)});
    return moveAxis(sd.reshape(product, {result[1], result[0], result[2]}), 1, 0);
  }
  Kernel bind(const BindContext& c) const {
    const Shape& result = c.output().shape;
    return kernels::sparseProduct({result[0], c.input(2).shape[0], c.input(1).shape[0], transposed},
                                  c.output().dtype, result[1], c.options);
  }
  void gradient(GradContext& g) const {
    const SDVariable x = g.input(2);
    const SDBase sd = x.sd();
    if (g.needs(1)) {
      g.set(1, sd.sum(g.times(gatherRows(g.dy(), column(g.input(0), 0)),
                              gatherRows(x, column(g.input(0), 1))),
                      1));
    }
    if (g.needs(2)) {
      const SDVariable rows = Sizes{sd.sizeAt(x, 0)}.toVariable(x.graph());
      g.set(2, addNode(SparseProduct{!transposed}, {g.input(0), g.input(1), g.dy(), rows}));
    }
  }
  void reach(ReachContext& r) const {
    const auto tally = [&](size_t i) {
      return r.isGradient(i) ? r.tally(i) : r.input(i).sd().onesLike(r.input(i));
    };
    r.setTally(0, addNode(*this, {r.input(0), tally(1), tally(2), r.input(3)}));
  }

  /// The entries' rows in the result for 0, and in x for 1.
  SDVariable column(V coordinates, int64_t which) const {
    return dropAxes(sliceAxis(coordinates, 1, transposed ? 1 - which : which, 1), {1});
  }
};

}  // namespace

SDVariable SDLinalg::sparseMmulImpl(V indices, V values, const Sizes& shape, V x) const {
  const SDBase sd(graph());
  requireSameType(require(values, kFloating), x);
  if (knownRank(x) != 1 && knownRank(x) != 2) {
    throw RankError(toString(x), " must have rank 1 or 2");
  }
  const SDVariable entries = widened(requireVector(values));
  const SDVariable coordinates = asIndices(requireShape(indices, {sd.size(entries), 2}));
  const SDVariable sizes = requireShape(shape.toVariable(graph()), {2});
  const SDVariable rows =
      requireEqual(sliceAxis(sizes, 0, 0, 1), sliceAxis(sizes, 0, 1, 1), sd.sizeAt(x, 0),
                   ShapeError(toString(x), " must have a row for each column of the matrix"));
  const std::vector<int64_t> added(2 - knownRank(x), 1);
  const SDVariable product =
      addNode(SparseProduct{}, {coordinates, entries, insertAxes(widened(x), added), rows});
  return castLike(dropAxes(product, added), x);
}

SDVariable SDLinalg::sparseMmulImpl(const SparseNDArray& matrix, V x) const {
  if (matrix.rank() != 2) throw RankError("the sparse array must have rank 2, not ", matrix.rank());
  if (matrix.dataType() != require(x, kFloating).dataType()) {
    throw TypeError("the sparse array is ", matrix.dataType(), ", and so cannot go with ", x);
  }
  if (matrix.defaultValue().item() != 0) {
    throw ValueError("the sparse array's default value must be 0, not ",
                     matrix.defaultValue().item());
  }
  const SDBase sd(graph());
  return sparseMmul(sd.constant(matrix.indices()), sd.constant(matrix.values()), matrix.shape(), x);
}

void registerSparseOps(OpRegistry& ops) { ops.add<SparseProduct>(); }

}  // namespace tapeless
