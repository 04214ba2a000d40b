// Determinants and inverses.

#include "kernels/linalg/square_matrix.h"

#include "ops/building/families.h"
#include "ops/linalg/diagonal.h"
#include "ops/linalg/matrix_tools.h"
#include "ops/statistics/squares.h"

namespace tapeless {
namespace {

using V = const SDVariable&;

struct Cofactors {
  static constexpr std::string_view kName = "cofactors";
  static constexpr size_t kInputs = 1;

  static TensorType infer(const InferContext& c) {
    c.require(0, kDouble);
    return {DataType::DOUBLE, matrixShape(c, true)};
  }
  Rewrite::Result overSteps(const OverSteps& s) const {
    return addNodeOutputs(*this, s.stackedInputs());
  }
  static Kernel bind(const BindContext& c) { return kernels::cofactors(c.input(0), c.options); }
  /// A determinant is linear in each row, so its derivative along dy is a sum of m determinants,
  /// each with one row taken from dy. That costs m times as much as a formula with the inverse,
  /// but holds for singular matrices, and to every order.
  static void gradient(GradContext& g) {
    const SDVariable x = g.input(0);
    const SDBase sd = x.sd();
    const SDVariable isTaken = insertAxes(diagonalMask(x), {-1});
    const SDVariable mixed = sd.where(insertAxes(g.dy(), {-3}), insertAxes(x, {-3}), isTaken);
    g.set(0, sd.sum(sd.where(numberLike(x, 0), addNode(Cofactors{}, {mixed}), isTaken), -3));
  }
};

struct Determinant {
  static constexpr std::string_view kName = "determinant";
  static constexpr size_t kInputs = 1;

  static TensorType infer(const InferContext& c) {
    return {c.dataType(0), withMatrixSizes(matrixShape(c, true), Shape::scalar())};
  }
  static Rewrite::Result decompose(const Rewrite& r) {
    return r.shape(0)[-1] == 0 ? r.input(0).sd().prod(r.input(0), {-2, -1}) : Rewrite::Result();
  }
  Rewrite::Result overSteps(const OverSteps& s) const {
    return addNodeOutputs(*this, s.stackedInputs());
  }
  static Kernel bind(const BindContext& c) { return kernels::determinants(c.input(0), c.options); }
  static void gradient(GradContext& g) {
    const SDVariable x = g.input(0);
    const SDVariable slope = addNode(Cofactors{}, {inDouble(x)});
    g.set(0, castLike(g.times(inDouble(insertAxes(g.dy(), {-2, -1})), slope), x));
  }
};

struct Inverse {
  static constexpr std::string_view kName = "inverse";
  static constexpr size_t kInputs = 1;

  static OpTraits traits() { return {.canFail = true}; }
  static TensorType infer(const InferContext& c) { return {c.dataType(0), matrixShape(c, true)}; }
  static Rewrite::Result decompose(const Rewrite& r) {
    return r.shape(0).size() == 0 ? r.input(0) : Rewrite::Result();
  }
  Rewrite::Result overSteps(const OverSteps& s) const {
    return addNodeOutputs(*this, s.stackedInputs());
  }
  static Kernel bind(const BindContext& c) { return kernels::inverses(c.input(0), c.options); }
  static void gradient(GradContext& g) {
    const SDVariable transposed = transposeMatrices(g.output());
    const SDBase sd = transposed.sd();
    g.set(0, -sd.mmul(sd.mmul(transposed, g.dy()), transposed));
  }
};

}  // namespace

SDVariable SDMath::matrixDeterminantImpl(V x) const {
  return castLike(addNode(Determinant{}, {widened(require(x, kFloating))}), x);
}

SDVariable SDMath::matrixInverseImpl(V x) const {
  return castLike(addNode(Inverse{}, {widened(require(x, kFloating))}), x);
}

void registerSquareMatrixOps(OpRegistry& ops) {
  ops.add<Cofactors>();
  ops.add<Determinant>();
  ops.add<Inverse>();
}

}  // namespace tapeless
