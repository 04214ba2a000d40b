#include <algorithm>
#include <cmath>

#include "core/rounding.h"
#include "kernels/linalg/square_matrix.h"
#include "ops/building/families.h"
#include "ops/linalg/diagonal.h"
#include "ops/linalg/matrix_tools.h"
#include "ops/shape/checks.h"
#include "ops/shape/permute.h"
#include "tapeless/ops/control/control_flow.h"
#include "tapeless/ops/sd_linalg.h"

namespace tapeless {
namespace {

using V = const SDVariable&;

/// (a, b), with one batch.
struct Solve {
  static constexpr std::string_view kName = "solve";
  static constexpr size_t kInputs = 2;
  bool triangular = false;
  bool lower = false;
  bool adjoint = false;

  void fields(FieldVisitor& v) {
    v("triangular", triangular);
    v("lower", lower);
    v("adjoint", adjoint);
  }
  static OpTraits traits() { return {.canFail = true, .isCostly = true}; }
  static TensorType infer(const InferContext& c) {
    const Shape a = matrixShape(c, true);
    c.requireSameType(0, 1);
    c.requireRankAtLeast(1, 2);
    const std::optional<Shape> x =
        unifyShapes(withMatrixSizes(a, {a[-1], Shape::kUnknown}), c.shape(1));
    if (!x) throw ShapeError(c.describe(1), " must have a row for each row of ", c.describe(0));
    return {c.dataType(0), *x};
  }
  static Rewrite::Result decompose(const Rewrite& r) {
    return r.shape(1).size() == 0 ? r.input(1) : Rewrite::Result();
  }
  Rewrite::Result overSteps(const OverSteps& s) const {
    if (s.isStacked(0)) return addNode(*this, s.stackedInputs());
    // One matrix is factorised once, with the steps as further columns: [..., m, steps, n].
    const SDBase sd = s.input(0).sd();
    const SDVariable sides = moveAxis(s.input(1), 0, -2);
    const Shape& shape = sides.getShape();
    const SDVariable joined =
        sd.reshape(sides, shape.take(shape.rank() - 2).append({shape.takeLast(2).size()}));
    return moveAxis(sd.reshape(addNode(*this, {s.input(0), joined}), shape), -2, 0);
  }
  Kernel bind(const BindContext& c) const {
    return triangular ? kernels::triangularSolve(c.input(0), c.input(1), lower, adjoint, c.options)
                      : kernels::solve(c.input(0), c.input(1), adjoint, c.options);
  }
  void gradient(GradContext& g) const {
    const SDVariable db = addNode(Solve{triangular, lower, !adjoint}, {g.input(0), g.dy()});
    g.set(1, db);
    if (!g.needs(0)) return;
    const SDVariable da =
        adjoint ? timesTransposed(g.output(), -db) : timesTransposed(-db, g.output());
    g.set(0, triangular ? keptWhere(da, lower ? diagonalNumbers(da) <= 0 : diagonalNumbers(da) >= 0)
                        : da);
  }
  static void reach(ReachContext& r) {
    if (!r.isGradient(0)) r.set(0, anyOver(r.mask(1), r.input(1), {-2}));
  }
};

/// It is a primitive for its gradient, which unlike that of `svd` holds at equal singular values.
struct PseudoInverse {
  static constexpr std::string_view kName = "pseudo_inverse";
  static constexpr size_t kInputs = 1;

  static OpTraits traits() { return {.canFail = true}; }
  static TensorType infer(const InferContext& c) {
    const Shape shape = matrixShape(c, false);
    return {c.dataType(0), withMatrixSizes(shape, {shape[-1], shape[-2]})};
  }
  static Rewrite::Result decompose(const Rewrite& r) {
    const SDVariable a = r.input(0);
    const Vars factors = SDLinalg(a.graph()).svd(a);
    const SDVariable s = insertAxes(factors[0], {-2});
    const SDVariable least =
        s.max(true, -1) * spacingAboveOne(a.dataType()) * std::max(r.shape(0)[-2], r.shape(0)[-1]);
    return timesTransposed(factors[2] * keptWhere(1 / s, s > least), factors[1]);
  }
  /// Golub and Pereyra's formula, for a constant rank.
  static void gradient(GradContext& g) {
    const SDVariable a = g.input(0);
    const SDVariable p = g.output();
    const SDVariable left = transposedTimes(g.dy(), timesTransposed(p, p));
    const SDVariable right = transposedTimes(p, timesTransposed(p, g.dy()));
    g.set(0, (left - a.mmul(p.mmul(left))) + (right - right.mmul(p.mmul(a))) -
                 transposedTimes(p, timesTransposed(g.dy(), p)));
  }
};

/// Calls `solver` with matrices of one batch and with as many rows, widened.
template <class Solver>
SDVariable solvedBy(V a, V b, const Solver& solver) {
  requireSameType(require(a, kFloating), b);
  Graph& graph = a.graph();
  const SDBase sd(graph);
  const bool isVector = b.getShape().isVector();
  const SDVariable columns = isVector ? insertAxes(b, {1}) : b;
  for (const SDVariable& each : {a, columns}) checkRankAtLeast(each, 2);
  const SDVariable rows =
      requireEqual(sd.sizeAt(a, -2), sd.sizeAt(a, -2), sd.sizeAt(columns, -2),
                   ShapeError(toString(b), " must have a row for each row of ", a));
  const SDVariable batch = jointShape(batchSizes(a), batchSizes(columns), graph);
  const auto batched = [&](V x) {
    return broadcastTo(widened(x), Sizes{batch, rows, sd.sizeAt(x, -1)}.toVariable(graph));
  };
  const SDVariable x = castLike(solver(batched(a), batched(columns)), a);
  return isVector ? dropAxes(x, {-1}) : x;
}

/// The largest magnitudes of `x` over `axes`, to divide it by. They are 1 in place of 0.
SDVariable scalesOver(V x, const Axes& axes) {
  const SDBase sd = x.sd();
  return sd.stopGradient(sd.replaceWhere(sd.max(abs(x), true, axes), 1, Conditions::equals(0)));
}

/// Scaled, since the singular values or the reciprocals of them could overflow.
SDVariable pseudoInverse(V a) {
  const SDVariable scale = scalesOver(a, {-2, -1});
  return addNode(PseudoInverse{}, {a / scale}) / scale;
}

/// The pseudo-inverse of a tall matrix, in DOUBLE. Where its columns are independent, whatever
/// their scales, that comes from QR. Only the others have their small singular values cut off.
SDVariable inverseOfTall(V a) {
  const SDBase sd = a.sd();
  const SDLinalg linalg(a.graph());
  const SDVariable wide = a.castTo(DataType::DOUBLE);
  const SDVariable scales = scalesOver(wide, {-2});
  const SDVariable balanced = wide / scales;
  const SDVariable s = insertAxes(linalg.svd(sd.stopGradient(balanced), false, false)[0], {-2});
  // Each element was rounded to the dtype of a, and the factorisation sums over the rows.
  const SDVariable noise = spacingAboveOne(a.dataType()) * castLike(sd.sizeAt(a, -1), s) +
                           spacingAboveOne(s.dataType()) * castLike(sd.sizeAt(a, -2), s);
  const SDVariable isFull = s.min(true, -1) > noise * s.max(true, -1);
  const Vars qr = linalg.qr(sd.where(balanced, castLike(diagonalMask(a), wide), isFull));
  const SDVariable byQr =
      linalg.triangularSolve(qr[1], transposeMatrices(qr[0]), false) / transposeMatrices(scales);
  return control::choose(
      sd.all(isFull), [&] { return byQr; },
      [&] { return sd.where(byQr, castLike(pseudoInverse(a), wide), isFull); })[0];
}

/// The matrix that gives the solution from b. The penalty is one more equation for each unknown,
/// whose right side is 0.
SDVariable penalizedInverse(V a, double l2, SDVariable (*invert)(V)) {
  if (l2 == 0) return invert(a);
  const SDBase sd = a.sd();
  const SDVariable n = sd.sizeAt(a, -1);
  const SDVariable penalty = broadcastTo(std::sqrt(l2) * identityOfSize(n, a),
                                         Sizes{batchSizes(a), n, n}.toVariable(a.graph()));
  return sliceAxis(invert(sd.concat(-2, {a, penalty})), -1, 0, sd.sizeAt(a, -2));
}

SDVariable penalizedInverseByQr(V a, double l2) {
  const auto ofTall = [&](V tall) { return penalizedInverse(tall, l2, inverseOfTall); };
  const auto ofWide = [&] { return transposeMatrices(ofTall(transposeMatrices(a))); };
  const Shape& shape = a.getShape();
  // Both branches are built, and the one that does not fit known sizes would be refused.
  if (shape[-2] != Shape::kUnknown && shape[-1] != Shape::kUnknown) {
    return shape[-2] >= shape[-1] ? ofTall(a) : ofWide();
  }
  return control::choose(
      a.sd().sizeAt(a, -2) >= a.sd().sizeAt(a, -1), [&] { return ofTall(a); }, ofWide)[0];
}

}  // namespace

SDVariable SDLinalg::solveImpl(V a, V b, Flag adjoint) const {
  return solvedBy(
      a, b, [&](V left, V right) { return addNode(Solve{.adjoint = adjoint}, {left, right}); });
}

SDVariable SDLinalg::triangularSolveImpl(V a, V b, Flag lower, Flag adjoint) const {
  return solvedBy(
      a, b, [&](V left, V right) { return addNode(Solve{true, lower, adjoint}, {left, right}); });
}

SDVariable SDLinalg::lstsqImpl(V a, V b, double l2, Flag fast) const {
  if (!(l2 >= 0 && std::isfinite(l2))) throw ValueError("l2 cannot be ", l2);
  return solvedBy(a, b, [&](V left, V right) {
    if (!fast) return penalizedInverse(left, l2, pseudoInverse).mmul(right);
    return penalizedInverseByQr(left, l2).mmul(right.castTo(DataType::DOUBLE));
  });
}

void registerSolveOps(OpRegistry& ops) {
  ops.add<PseudoInverse>();
  ops.add<Solve>();
}

}  // namespace tapeless
