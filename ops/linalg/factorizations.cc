#include <algorithm>
#include <limits>

#include "core/rounding.h"
#include "kernels/linalg/cholesky.h"
#include "kernels/linalg/orthogonal_factors.h"
#include "kernels/linalg/small_matrices.h"
#include "kernels/linalg/square_matrix.h"
#include "ops/building/families.h"
#include "ops/linalg/diagonal.h"
#include "ops/linalg/matrix_tools.h"
#include "ops/shape/checks.h"
#include "tapeless/ops/sd_linalg.h"

namespace tapeless {
namespace {

using V = const SDVariable&;

SDVariable symmetricPart(V x) { return 0.5 * (x + transposeMatrices(x)); }
SDVariable asRow(V vectors) { return insertAxes(vectors, {-2}); }
SDVariable asColumn(V vectors) { return insertAxes(vectors, {-1}); }
SDVariable shorterSide(V x) { return x.sd().min(x.sd().sizeAt(x, -2), x.sd().sizeAt(x, -1)); }

/// b times the inverse of the triangle a, or of its transpose.
SDVariable dividedOnRight(V b, V a, bool lower, bool adjoint) {
  return transposeMatrices(
      SDLinalg(a.graph()).triangularSolve(a, transposeMatrices(b), lower, !adjoint));
}

/// `differences` of `values`, with 0 for those that may be mere rounding error. Dividing by such a
/// one would give a derivative that is finite and arbitrary.
SDVariable beyondRounding(V differences, V values) {
  constexpr double kRoundings = 16;
  const double epsilon = spacingAboveOne(values.dataType());
  const SDVariable error = asRow(values.sd().normmax(values, true, -1)) * (kRoundings * epsilon);
  return differences * values.sd().stopGradient(stepAbove(abs(differences), error));
}

/// values[j] - values[i], at [i, j].
SDVariable gapsOf(V values) { return beyondRounding(asRow(values) - asColumn(values), values); }

/// (vectors' gradient, less its transpose) / gaps: how far the gradient turns each pair of
/// orthonormal vectors. It is not finite at a gap of 0, unless the loss reads neither of the two.
SDVariable turnsOverGaps(const GradContext& g, V vectors, V gradient, V gaps) {
  const SDVariable turns = transposedTimes(vectors, gradient);
  return g.reach().over(keptWhere(turns - transposeMatrices(turns), logicalNot(diagonalMask(gaps))),
                        gaps);
}

/// left * diag(gradient) * right'. It reads only the vectors of the values that the loss reads.
SDVariable throughValues(const GradContext& g, V left, V gradient, V right) {
  const SDVariable row = asRow(gradient);
  const SDVariable isRead = g.reach().maskOf(row);
  return timesTransposed(readWhere(isRead, left) * row, readWhere(isRead, right));
}

/// The number of columns of `basis`, once it is no more than `k`. Further ones are arbitrary.
SDVariable requireDetermined(V basis, V k) {
  return requireNonNegative(
      k, k - basis.sd().sizeAt(basis, -1),
      ValueError("the extra columns of a full basis have no derivative. Ask for the reduced one"));
}

/// A matrix without elements has empty factors, but for full bases, which are the identity.
Rewrite::Result factorsOfNothing(const Rewrite& r, size_t count) {
  if (r.shape(0).size() != 0) return {};
  const SDBase sd = r.input(0).sd();
  Vars factors;
  for (size_t i = 0; i < count; ++i) {
    const auto& [dtype, shape] = r.output(i);
    factors.push_back(shape.size() == 0
                          ? sd.create(shape, dtype)
                          : r.input(0).math().eye(shape[-2], shape[-1], dtype,
                                                  shape.take(shape.rank() - 2).dims()));
  }
  return factors;
}

int64_t shorterSide(const Shape& shape) { return std::min(shape[-2], shape[-1]); }

/// (factor, its gradient), both 0 above the diagonal. Its kernel leaves out the products of zeros.
struct CholeskyGradient {
  static constexpr std::string_view kName = "cholesky_gradient";
  static constexpr size_t kInputs = 2;

  static OpTraits traits() { return {.isCostly = true}; }
  static TensorType infer(const InferContext& c) {
    const Shape shape = matrixShape(c, true);
    c.requireSameType(0, 1);
    c.requireShape(1, shape);
    return {c.dataType(0), shape};
  }
  static Vars composed(const Vars& in) {
    const SDVariable& l = in[0];
    const SDVariable product = transposedTimes(l, in[1]);
    const SDVariable inner =
        l.sd().where(0.5 * product, keptWhere(product, diagonalNumbers(l) < 0), diagonalMask(l));
    const SDVariable left = SDLinalg(l.graph()).triangularSolve(l, inner, true, true);
    return {symmetricPart(dividedOnRight(left, l, true, false))};
  }
  static Rewrite::Result decompose(const Rewrite& r) {
    const bool isSmall = r.shape(0)[-1] <= kernels::SmallProblem::kLongestSide;
    return isSmall || r.shape(0).size() == 0 ? composed(r.inputs()) : Rewrite::Result();
  }
  Rewrite::Result overSteps(const OverSteps& s) const { return addNode(*this, s.stackedInputs()); }
  static Kernel bind(const BindContext& c) {
    return kernels::choleskyGradient(c.input(0), c.options);
  }
  static void gradient(GradContext& g) { g.differentiate(composed); }
  static void reach(ReachContext& r) {
    if (!r.isGradient(0)) r.set(0, anyOver(r.mask(1), r.input(1), {-2, -1}));
  }
};

struct Cholesky {
  static constexpr std::string_view kName = "cholesky";
  static constexpr size_t kInputs = 1;

  static OpTraits traits() { return {.canFail = true, .isCostly = true}; }
  static TensorType infer(const InferContext& c) { return {c.dataType(0), matrixShape(c, true)}; }
  static Rewrite::Result decompose(const Rewrite& r) { return factorsOfNothing(r, 1); }
  Rewrite::Result overSteps(const OverSteps& s) const {
    return addNodeOutputs(*this, s.stackedInputs());
  }
  static Kernel bind(const BindContext& c) { return kernels::cholesky(c.input(0), c.options); }
  static void gradient(GradContext& g) {
    const SDVariable l = g.output();
    g.set(0, addNode(CholeskyGradient{}, {l, keptWhere(g.dy(), diagonalNumbers(l) <= 0)}));
  }
};

struct IsPositiveDefinite {
  static constexpr std::string_view kName = "is_positive_definite";
  static constexpr size_t kInputs = 1;

  static TensorType infer(const InferContext& c) {
    return {DataType::BOOL, withMatrixSizes(matrixShape(c, true), Shape::scalar())};
  }
  static Rewrite::Result decompose(const Rewrite& r) {
    if (r.shape(0)[-1] > 0) return {};
    return r.input(0).sd().fill(r.output().shape, DataType::BOOL, true);
  }
  Rewrite::Result overSteps(const OverSteps& s) const { return addNode(*this, s.stackedInputs()); }
  static Kernel bind(const BindContext& c) {
    return kernels::isPositiveDefinite(c.input(0), c.options);
  }
};

struct Lu {
  static constexpr std::string_view kName = "lu";
  static constexpr size_t kInputs = 1;

  static OpTraits traits() { return {.canFail = true}; }
  static std::vector<TensorType> infer(const InferContext& c) {
    const Shape shape = matrixShape(c, true);
    return {{c.dataType(0), shape}, {DataType::INT64, withMatrixSizes(shape, {shape[-1]})}};
  }
  static Rewrite::Result decompose(const Rewrite& r) { return factorsOfNothing(r, 2); }
  Rewrite::Result overSteps(const OverSteps& s) const {
    return addNodeOutputs(*this, s.stackedInputs());
  }
  static Kernel bind(const BindContext& c) { return kernels::lu(c.input(0), c.options); }
  static void gradient(GradContext& g) {
    const SDVariable packed = g.output(0);
    const SDBase sd = packed.sd();
    const SDVariable n = sd.sizeAt(packed, -1);
    const SDVariable isLower = diagonalNumbers(packed) < 0;
    const SDVariable l = sd.where(packed, identityOfSize(n, packed), isLower);
    const SDVariable u = keptWhere(packed, logicalNot(isLower));
    const SDVariable inner =
        sd.where(transposedTimes(l, g.dy()), timesTransposed(g.dy(), u), isLower);
    const SDVariable left = SDLinalg(sd.graph()).triangularSolve(l, inner, true, true);
    const SDVariable rowsTaken = castLike(sd.eq(asColumn(g.output(1)), positionsBelow(n)), packed);
    g.set(0, transposedTimes(rowsTaken, dividedOnRight(left, u, false, true)));
  }
};

struct Qr {
  static constexpr std::string_view kName = "qr";
  static constexpr size_t kInputs = 1;
  bool full = false;

  void fields(FieldVisitor& v) { v("full", full); }
  static OpTraits traits() { return {.canFail = true}; }
  std::vector<TensorType> infer(const InferContext& c) const {
    const Shape shape = matrixShape(c, false);
    const int64_t inner = full ? shape[-2] : shorterSide(shape);
    return {{c.dataType(0), withMatrixSizes(shape, {shape[-2], inner})},
            {c.dataType(0), withMatrixSizes(shape, {inner, shape[-1]})}};
  }
  static Rewrite::Result decompose(const Rewrite& r) { return factorsOfNothing(r, 2); }
  Rewrite::Result overSteps(const OverSteps& s) const {
    return addNodeOutputs(*this, s.stackedInputs());
  }
  Kernel bind(const BindContext& c) const { return kernels::qr(c.input(0), full, c.options); }
  /// The first k columns of x fix q. The rest, which only a wide x has, are q times those of r.
  void gradient(GradContext& g) const {
    const SDVariable x = g.input(0);
    const SDBase sd = x.sd();
    const SDVariable k =
        full && g.hasDy(0) ? requireDetermined(g.output(0), shorterSide(x)) : shorterSide(x);
    const auto head = [&](V matrix) { return sliceAxis(matrix, -1, 0, k); };
    const auto tail = [&](V matrix) { return sliceAxis(matrix, -1, k, -1); };
    const Vars reduced = full ? addNodeOutputs(Qr{}, {x}) : Vars{g.output(0), g.output(1)};
    const SDVariable& q = reduced[0];
    const SDVariable r = head(reduced[1]);
    const SDVariable dr = sliceAxis(g.dy(1), -2, 0, k);
    const SDVariable dq = head(g.dy(0)) + timesTransposed(tail(x), tail(dr));
    const SDVariable inner = timesTransposed(r, head(dr)) - transposedTimes(dq, q);
    const SDVariable mirrored =
        sd.where(inner, transposeMatrices(inner), diagonalNumbers(inner) <= 0);
    g.set(0,
          sd.concat(-1, {dividedOnRight(dq + q.mmul(mirrored), r, false, true), q.mmul(tail(dr))}));
  }
};

struct Svd {
  static constexpr std::string_view kName = "svd";
  static constexpr size_t kInputs = 1;
  bool full = false;
  bool withVectors = true;

  void fields(FieldVisitor& v) {
    v("full", full);
    v("withVectors", withVectors);
  }
  static OpTraits traits() { return {.canFail = true}; }
  std::vector<TensorType> infer(const InferContext& c) const {
    const Shape shape = matrixShape(c, false);
    const int64_t k = shorterSide(shape);
    std::vector<TensorType> types = {{c.dataType(0), withMatrixSizes(shape, {k})}};
    if (!withVectors) return types;
    for (const int64_t side : {shape[-2], shape[-1]}) {
      types.push_back({c.dataType(0), withMatrixSizes(shape, {side, full ? side : k})});
    }
    return types;
  }
  Rewrite::Result decompose(const Rewrite& r) const {
    return factorsOfNothing(r, withVectors ? 3 : 1);
  }
  Rewrite::Result overSteps(const OverSteps& s) const {
    return addNodeOutputs(*this, s.stackedInputs());
  }
  Kernel bind(const BindContext& c) const {
    return kernels::svd(c.input(0), full, withVectors, c.options);
  }
  void gradient(GradContext& g) const {
    const SDVariable x = g.input(0);
    const SDBase sd = x.sd();
    const SDVariable s = g.output(0);
    const auto movesVectors = [&](size_t i) { return withVectors && g.hasDy(i); };
    if (!movesVectors(1) && !movesVectors(2)) {
      const Vars reduced = addNodeOutputs(Svd{}, {x});
      g.set(0, throughValues(g, reduced[1], g.dy(0), reduced[2]));
      return;
    }
    SDVariable k = shorterSide(x);
    for (const size_t i : {1, 2}) {
      if (full && movesVectors(i)) k = requireDetermined(g.output(i), k);
    }
    const SDVariable u = sliceAxis(g.output(1), -1, 0, k);
    const SDVariable v = sliceAxis(g.output(2), -1, 0, k);
    // A difference of squares could overflow, so it is divided out in two steps.
    const SDVariable shares = asRow(s) / (asRow(s) + asColumn(s));
    // What the gradient of one side's vectors adds, to be multiplied by the other side's.
    const auto through = [&](V vectors, size_t i) {
      const SDVariable dy = sliceAxis(g.dy(i), -1, 0, k);
      const SDVariable outside = dy - vectors.mmul(transposedTimes(vectors, dy));
      const SDVariable overS =
          keptWhere(1 / beyondRounding(asRow(s), s), sd.sizeAt(vectors, -2) > k);
      return vectors.mmul(g.times(turnsOverGaps(g, vectors, dy, gapsOf(s)), shares)) +
             g.times(outside, overS);
    };
    const SDVariable scaled = u * asRow(g.dy(0));
    const SDVariable dx = timesTransposed(movesVectors(1) ? scaled + through(u, 1) : scaled, v);
    g.set(0, movesVectors(2) ? dx + timesTransposed(u, through(v, 2)) : dx);
  }
};

struct Eigh {
  static constexpr std::string_view kName = "eigh";
  static constexpr size_t kInputs = 1;

  static OpTraits traits() { return {.canFail = true}; }
  static std::vector<TensorType> infer(const InferContext& c) {
    const Shape shape = matrixShape(c, true);
    return {{c.dataType(0), withMatrixSizes(shape, {shape[-1]})}, {c.dataType(0), shape}};
  }
  static Rewrite::Result decompose(const Rewrite& r) { return factorsOfNothing(r, 2); }
  Rewrite::Result overSteps(const OverSteps& s) const {
    return addNodeOutputs(*this, s.stackedInputs());
  }
  static Kernel bind(const BindContext& c) { return kernels::eigh(c.input(0), c.options); }
  static void gradient(GradContext& g) {
    const SDVariable values = g.output(0);
    const SDVariable vectors = g.output(1);
    if (!g.hasDy(1)) {
      g.set(0, throughValues(g, vectors, g.dy(0), vectors));
      return;
    }
    const SDVariable turned =
        0.5 * vectors.mmul(turnsOverGaps(g, vectors, g.dy(1), gapsOf(values)));
    g.set(0, timesTransposed(vectors * asRow(g.dy(0)) + turned, vectors));
  }
};

/// The results of `op`, which are computed in FLOAT for the half types.
template <class Op>
Vars factorsOf(Op op, V x) {
  Vars factors = addNodeOutputs(op, {widened(require(x, kFloating))});
  for (SDVariable& factor : factors) {
    if (isFloating(factor.dataType())) factor = castLike(factor, x);
  }
  return factors;
}

}  // namespace

SDVariable SDLinalg::choleskyImpl(V x) const { return factorsOf(Cholesky{}, x)[0]; }

Vars SDLinalg::tryCholeskyImpl(V x) const {
  const SDBase sd = x.sd();
  const SDVariable hasFactor = addNode(IsPositiveDefinite{}, {widened(require(x, kFloating))});
  const SDVariable each = insertAxes(hasFactor, {-2, -1});
  const SDVariable factor = cholesky(sd.where(x, castLike(diagonalMask(x), x), each));
  return {sd.where(factor, numberLike(x, std::numeric_limits<double>::quiet_NaN()), each),
          hasFactor};
}

Vars SDLinalg::luImpl(V x) const { return factorsOf(Lu{}, x); }
Vars SDLinalg::qrImpl(V x, Flag full) const { return factorsOf(Qr{full}, x); }
Vars SDLinalg::eighImpl(V x) const { return factorsOf(Eigh{}, x); }

Vars SDLinalg::svdImpl(V x, Flag fullUV, Flag computeUV) const {
  return factorsOf(Svd{fullUV && computeUV, computeUV}, x);
}

SDVariable SDLinalg::logdetImpl(V x) const {
  const SDVariable factor = cholesky(widened(x));
  return castLike(2 * x.sd().sum(log(mainDiagonals(factor)), -1), x);
}

void registerFactorizationOps(OpRegistry& ops) {
  ops.add<Cholesky>();
  ops.add<CholeskyGradient>();
  ops.add<Eigh>();
  ops.add<IsPositiveDefinite>();
  ops.add<Lu>();
  ops.add<Qr>();
  ops.add<Svd>();
}

}  // namespace tapeless
