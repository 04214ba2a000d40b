// Solving and factorising small matrices by elimination. Each algorithm gives a bit for each lane
// whose result is not to be trusted.

#include <algorithm>

#include "kernels/linalg/lane_matrix-inl.h"

#if defined(TAPELESS_KERNELS_LINALG_LANE_ELIMINATION_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPELESS_KERNELS_LINALG_LANE_ELIMINATION_INL_H
#undef TAPELESS_KERNELS_LINALG_LANE_ELIMINATION_INL_H
#else
#define TAPELESS_KERNELS_LINALG_LANE_ELIMINATION_INL_H
#endif

HWY_BEFORE_NAMESPACE();
namespace tapeless::kernels::HWY_NAMESPACE {

/// Turns the right sides `x` into the solutions.
static HWY_NOINLINE void substitute(const LaneMatrix triangle, bool isLower, const LaneMatrix x) {
  for (int64_t done = 0; done < x.rows; ++done) {
    const int64_t row = isLower ? done : x.rows - 1 - done;
    const int64_t solved = isLower ? 0 : row + 1;
    for (int64_t j = 0; j < x.columns; ++j) {
      Lanes rest = x(row, j);
      for (int64_t k = solved; k < solved + done; ++k) {
        rest = hn::NegMulAdd(triangle(row, k), x(k, j), rest);
      }
      x(row, j) = rest / triangle(row, row);
    }
  }
}

/// By the rules of `LuFactors`, which has to balance such a matrix.
static HWY_INLINE LaneMask isBadlyScaled(const LaneMatrix& a, bool isFloat) {
  const Lanes limit = all(isFloat ? 0x1p31 : 0x1p255);
  Lanes largest = all(0);
  Lanes leastOfRows = limit;
  Lanes leastOfColumns = limit;
  for (int64_t i = 0; i < a.rows; ++i) {
    const Lanes peak = a.peakOfRow(i);
    largest = maximum(peak, largest);
    leastOfRows = hn::Min(peak, leastOfRows);
    leastOfColumns = hn::Min(a.transposed().peakOfRow(i), leastOfColumns);
  }
  return hn::Not(hn::And(largest <= hn::Min(limit, leastOfRows * all(256)),
                         hn::Min(leastOfRows, leastOfColumns) * limit >= all(1)));
}

/// Gaussian elimination with row pivoting, which leaves L and U in `a` and takes `x` along.
struct LaneElimination {
  LaneElimination(const LaneMatrix a, const LaneMatrix x, bool isFloat)
      : isUnusual(isBadlyScaled(a, isFloat)), determinant(all(1)) {
    const double epsilon = isFloat ? 0x1p-23 : 0x1p-52;
    for (int64_t k = 0; k < a.rows; ++k) {
      bringUpPivot(a, x, k);
      const Lanes pivot = a(k, k);
      Lanes terms = all(0);
      for (int64_t j = 0; j < k; ++j) terms += hn::Abs(a(k, j) * a(j, k));
      const Lanes noise = terms * all(static_cast<double>(std::min<int64_t>(k, 4)) * epsilon);
      isUnusual = hn::Or(isUnusual, hn::Not(hn::Abs(pivot) > noise));
      determinant *= pivot;
      const Lanes size = hn::Abs(determinant);
      // A partial product that is out of range is marked by NaN, which stays.
      determinant = hn::IfThenElse(hn::And(size > all(0x1p-1000), size < all(0x1p1000)),
                                   determinant, hn::NaN(kTag<Lanes>));
      for (int64_t i = k + 1; i < a.rows; ++i) {
        const Lanes factor = a(i, k) /= pivot;
        a.subtractRow(i, factor, k, k + 1);
        x.subtractRow(i, factor, k);
      }
    }
  }

  LaneMask isUnusual;
  Lanes determinant;

 private:
  HWY_INLINE void bringUpPivot(const LaneMatrix& a, const LaneMatrix& x, int64_t k) {
    Lanes best = hn::Abs(a(k, k));
    Lanes bestRow = all(static_cast<double>(k));
    for (int64_t i = k + 1; i < a.rows; ++i) {
      const LaneMask isBetter = hn::Abs(a(i, k)) > best;
      best = hn::IfThenElse(isBetter, hn::Abs(a(i, k)), best);
      bestRow = hn::IfThenElse(isBetter, all(static_cast<double>(i)), bestRow);
    }
    for (int64_t i = k + 1; i < a.rows; ++i) {
      const LaneMask swaps = bestRow == all(static_cast<double>(i));
      if (!inAnyLane(swaps)) continue;
      determinant = hn::IfThenElse(swaps, hn::Neg(determinant), determinant);
      for (const LaneMatrix* each : {&a, &x}) {
        for (int64_t j = 0; j < each->columns; ++j) {
          const Lanes upper = (*each)(k, j);
          (*each)(k, j) = hn::IfThenElse(swaps, (*each)(i, j), upper);
          (*each)(i, j) = hn::IfThenElse(swaps, upper, (*each)(i, j));
        }
      }
    }
  }
};

static uint32_t determinantInLanes(LaneGroup& group) {
  const int64_t m = group.problem.m;
  const LaneElimination lu(group.load(0, m, m), group.make(m, 0), group.isFloat());
  const LaneMatrix result = group.make(1, 1);
  result(0, 0) = lu.determinant;
  group.store(0, result);
  return bitsOfLanes(hn::Or(lu.isUnusual, hn::IsNaN(lu.determinant)));
}

/// An inverse is the solution for the identity.
static uint32_t solveInLanes(LaneGroup& group) {
  const SmallProblem& p = group.problem;
  const bool inverts = p.kind == SmallProblem::Kind::Inverse;
  const LaneMatrix a = group.load(0, p.m, p.m).transposedIf(p.adjoint);
  const LaneMatrix x = inverts ? group.make(p.m, p.m) : group.load(1, p.m, p.n);
  if (inverts) x.setToIdentity();
  const LaneElimination lu(a, x, group.isFloat());
  substitute(a, false, x);
  group.store(0, x);
  return bitsOfLanes(lu.isUnusual);
}

static uint32_t triangularSolveInLanes(LaneGroup& group) {
  const SmallProblem& p = group.problem;
  const LaneMatrix a = group.load(0, p.m, p.m);
  const LaneMatrix x = group.load(1, p.m, p.n);
  substitute(a.transposedIf(p.adjoint), p.lower != p.adjoint, x);
  group.store(0, x);
  uint32_t singular = 0;
  for (int64_t i = 0; i < p.m; ++i) singular |= bitsOfLanes(a(i, i) == all(0));
  return singular;
}

static uint32_t choleskyInLanes(LaneGroup& group) {
  const int64_t m = group.problem.m;
  const LaneMatrix a = group.load(0, m, m);
  LaneMask hasFactor = hn::IsFinite(a.peak());
  a.symmetrize();
  for (int64_t j = 0; j < m; ++j) {
    for (int64_t i = j; i < m; ++i) {
      Lanes rest = a(i, j);
      for (int64_t k = 0; k < j; ++k) rest = hn::NegMulAdd(a(i, k), a(j, k), rest);
      if (i == j) hasFactor = hn::And(hasFactor, rest > all(0));
      a(j, i) = all(0);
      a(i, j) = i == j ? hn::Sqrt(rest) : rest / a(j, j);
    }
  }
  group.problem.kind == SmallProblem::Kind::Cholesky ? group.store(0, a) : group.storeTrue(0);
  return bitsOfLanes(hn::Not(hasFactor));
}

}  // namespace tapeless::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
