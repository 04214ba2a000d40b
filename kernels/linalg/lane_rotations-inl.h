// Factorising small matrices by reflections and rotations.

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "kernels/linalg/lane_matrix-inl.h"

#if defined(TAPELESS_KERNELS_LINALG_LANE_ROTATIONS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPELESS_KERNELS_LINALG_LANE_ROTATIONS_INL_H
#undef TAPELESS_KERNELS_LINALG_LANE_ROTATIONS_INL_H
#else
#define TAPELESS_KERNELS_LINALG_LANE_ROTATIONS_INL_H
#endif

HWY_BEFORE_NAMESPACE();
namespace tapeless::kernels::HWY_NAMESPACE {

/// Quadratic convergence takes fewer than ten.
inline constexpr int kMostSweeps = 60;

/// Moves matrices away from the ends of the range, and makes zeros of those that are not finite.
struct LaneScaling {
  explicit LaneScaling(const LaneMatrix& a) {
    const Lanes peak = a.peak();
    isFinite = hn::IsFinite(peak);
    scale = hn::IfThenElse(peak > all(0x1p1000), all(0x1p-16),
                           hn::IfThenElse(peak < all(0x1p-900), all(0x1p200), all(1)));
    for (int64_t i = 0; i < a.rows; ++i) {
      for (int64_t j = 0; j < a.columns; ++j) {
        a(i, j) = hn::IfThenElseZero(isFinite, a(i, j) * scale);
      }
    }
  }

  /// For the factor that has the scale in it, and for the others. Both put the NaN back.
  void finishScaled(const LaneMatrix& factor) const { finish(factor, all(1) / scale); }
  void finishOrthogonal(const LaneMatrix& factor) const { finish(factor, all(1)); }

  LaneMask isFinite;
  Lanes scale;

 private:
  HWY_INLINE void finish(const LaneMatrix& factor, Lanes by) const {
    by = hn::IfThenElse(isFinite, by, hn::NaN(kTag<Lanes>));
    for (int64_t i = 0; i < factor.rows; ++i) {
      for (int64_t j = 0; j < factor.columns; ++j) factor(i, j) *= by;
    }
  }
};

/// Applies I - weight v v' to the columns of `x` from `firstColumn` on, where v is 1 in row k and
/// has column k of `a` below that.
static HWY_NOINLINE void reflect(const LaneMatrix a, int64_t k, const Lanes& weight,
                                 const LaneMatrix x, int64_t firstColumn) {
  for (int64_t j = firstColumn; j < x.columns; ++j) {
    Lanes along = x(k, j);
    for (int64_t i = k + 1; i < x.rows; ++i) along = hn::MulAdd(a(i, k), x(i, j), along);
    along *= weight;
    x(k, j) -= along;
    for (int64_t i = k + 1; i < x.rows; ++i) x(i, j) = hn::NegMulAdd(along, a(i, k), x(i, j));
  }
}

/// Householder's method, with LAPACK's signs. `a` becomes R. `q` may have no columns.
static HWY_NOINLINE void triangularize(const LaneMatrix a, const LaneMatrix q) {
  const int64_t steps = std::min(a.rows, a.columns);
  Lanes weights[SmallProblem::kLongestSide];
  for (int64_t k = 0; k < steps; ++k) {
    const Lanes below = a.transposed().peakOfRow(k, k + 1);
    const LaneMask reflects = below > all(0);
    const Lanes head = a(k, k);
    const Lanes unit = hn::IfThenElse(reflects, hn::Max(below, hn::Abs(head)), all(1));
    Lanes squares = all(0);
    for (int64_t i = k; i < a.rows; ++i) squares += (a(i, k) / unit) * (a(i, k) / unit);
    const Lanes length = hn::CopySign(unit * hn::Sqrt(squares), hn::Neg(head));
    weights[k] = hn::IfThenElseZero(reflects, (length - head) / length);
    for (int64_t i = k + 1; i < a.rows; ++i) {
      a(i, k) = hn::IfThenElseZero(reflects, a(i, k) / (head - length));
    }
    a(k, k) = hn::IfThenElse(reflects, length, head);
    reflect(a, k, weights[k], a, k + 1);
  }
  q.setToIdentity();
  for (int64_t k = steps - 1; k >= 0; --k) {
    reflect(a, k, weights[k], q, k);
    for (int64_t i = k + 1; i < a.rows; ++i) a(i, k) = all(0);
  }
}

struct LaneRotation {
  Lanes cosine, sine;

  /// Jacobi's, which makes [[p, off], [off, q]] diagonal. It does nothing in the other lanes.
  static HWY_INLINE LaneRotation clearing(Lanes p, Lanes off, Lanes q, LaneMask lanes) {
    const Lanes ratio = (q - p) / (off + off);
    const Lanes tangent = hn::IfThenElseZero(
        hn::And(lanes, off != all(0)),
        hn::CopySign(all(1), ratio) / (hn::Abs(ratio) + hn::Sqrt(ratio * ratio + all(1))));
    const Lanes cosine = all(1) / hn::Sqrt(tangent * tangent + all(1));
    return {cosine, tangent * cosine};
  }

  /// The one that points along (x, y), and does nothing in the other lanes.
  static HWY_INLINE LaneRotation towards(Lanes x, Lanes y, LaneMask lanes) {
    lanes = hn::And(lanes, y != all(0));
    const Lanes unit = hn::Max(hn::Abs(x), hn::Abs(y));
    x = hn::IfThenElse(lanes, x / unit, all(1));
    y = hn::IfThenElseZero(lanes, y / unit);
    const Lanes length = hn::Sqrt(x * x + y * y);
    return {x / length, y / length};
  }

  HWY_INLINE LaneRotation then(const LaneRotation& next) const {
    return {cosine * next.cosine - sine * next.sine, sine * next.cosine + cosine * next.sine};
  }

  HWY_INLINE void turn(Lanes& p, Lanes& q) const {
    const Lanes before = p;
    p = hn::NegMulAdd(sine, q, cosine * before);
    q = hn::MulAdd(sine, before, cosine * q);
  }

  HWY_NOINLINE void turnColumns(const LaneMatrix a, int64_t p, int64_t q) const {
    for (int64_t i = 0; i < a.rows; ++i) turn(a(i, p), a(i, q));
  }
};

/// Makes the square `a` diagonal by rotations from both sides, which `left` and `right` gather. If
/// it is symmetric the two are the same, and only `right` is used.
static HWY_NOINLINE void diagonalize(const LaneMatrix a, bool isSymmetric, const LaneMatrix left,
                                     const LaneMatrix right) {
  bool hasTurned = true;
  for (int sweep = 0; sweep < kMostSweeps && std::exchange(hasTurned, false); ++sweep) {
    for (int64_t q = 1; q < a.rows; ++q) {
      for (int64_t p = 0; p < q; ++p) {
        const Lanes noise = hn::Max(hn::Abs(a(p, p)), hn::Abs(a(q, q))) * all(0x1p-53);
        const LaneMask turns = hn::Max(hn::Abs(a(p, q)), hn::Abs(a(q, p))) > noise;
        if (!inAnyLane(turns)) continue;
        hasTurned = true;
        Lanes corner[] = {a(p, p), a(p, q), a(q, p), a(q, q)};
        LaneRotation levelling{all(1), all(0)};
        if (!isSymmetric) {
          levelling = LaneRotation::towards(a(p, p) + a(q, q), a(p, q) - a(q, p), turns);
          levelling.turn(corner[0], corner[2]);
          levelling.turn(corner[1], corner[3]);
        }
        const LaneRotation ofColumns =
            LaneRotation::clearing(corner[0], corner[1], corner[3], turns);
        const LaneRotation ofRows = levelling.then(ofColumns);
        ofRows.turnColumns(a.transposed(), p, q);
        ofColumns.turnColumns(a, p, q);
        a(p, q) = hn::IfThenZeroElse(turns, a(p, q));
        a(q, p) = hn::IfThenZeroElse(turns, a(q, p));
        if (!isSymmetric) ofRows.turnColumns(left, p, q);
        ofColumns.turnColumns(right, p, q);
      }
    }
  }
}

using ColumnOrder = std::array<int64_t, SmallProblem::kLongestSide>;

/// Sorts the columns of one lane's row of `values`, times `sign`. Any further ones stay last.
static HWY_NOINLINE ColumnOrder orderOf(const LaneMatrix& values, int64_t lane, double sign) {
  ColumnOrder order;
  std::iota(order.begin(), order.end(), 0);
  const auto keyAt = [&](int64_t place) { return sign * values.at(0, order[place], lane); };
  for (int64_t next = 1; next < values.columns; ++next) {
    for (int64_t i = next; i > 0 && keyAt(i) < keyAt(i - 1); --i) std::swap(order[i], order[i - 1]);
  }
  return order;
}

static LaneMatrix diagonalOf(const LaneMatrix& a) {
  return {a.data, 1, a.rows, 0, a.rowStride + a.columnStride};
}

static uint32_t qrInLanes(LaneGroup& group) {
  const SmallProblem& p = group.problem;
  const LaneMatrix a = group.load(0, p.m, p.n);
  const LaneMatrix q = group.make(p.m, p.full ? p.m : std::min(p.m, p.n));
  const LaneScaling scaling(a);
  triangularize(a, q);
  scaling.finishOrthogonal(q);
  scaling.finishScaled(a);
  group.store(0, q);
  group.store(1, a.corner(q.columns, p.n));
  return 0;
}

static uint32_t eighInLanes(LaneGroup& group) {
  const int64_t m = group.problem.m;
  const LaneMatrix a = group.load(0, m, m);
  const LaneMatrix vectors = group.make(m, m);
  const LaneScaling scaling(a);
  a.symmetrize();
  vectors.setToIdentity();
  diagonalize(a, true, vectors, vectors);
  const LaneMatrix values = diagonalOf(a);
  scaling.finishScaled(values);
  scaling.finishOrthogonal(vectors);
  for (int64_t lane = 0; lane < group.count(); ++lane) {
    const ColumnOrder order = orderOf(values, lane, 1);
    group.store(0, values, lane, order.data());
    group.store(1, vectors, lane, order.data());
  }
  return 0;
}

/// The matrix, or its transpose if that is the tall one, is first brought to a square by QR.
static uint32_t svdInLanes(LaneGroup& group) {
  const SmallProblem& p = group.problem;
  const bool isWide = p.m < p.n;
  const LaneMatrix a = group.load(0, p.m, p.n).transposedIf(isWide);
  const int64_t k = a.columns;
  const LaneMatrix left =
      p.withVectors ? group.make(a.rows, p.full ? a.rows : k) : group.make(0, 0);
  const LaneMatrix right = p.withVectors ? group.make(k, k) : left;
  const LaneScaling scaling(a);
  triangularize(a, left);
  right.setToIdentity();
  diagonalize(a.corner(k, k), false, left, right);
  const LaneMatrix values = diagonalOf(a.corner(k, k));
  for (int64_t j = 0; j < k; ++j) {
    for (int64_t i = 0; i < right.rows; ++i) right(i, j) *= hn::CopySign(all(1), values(0, j));
    values(0, j) = hn::Abs(values(0, j));
  }
  scaling.finishScaled(values);
  scaling.finishOrthogonal(left);
  scaling.finishOrthogonal(right);
  for (int64_t lane = 0; lane < group.count(); ++lane) {
    const ColumnOrder order = orderOf(values, lane, -1);
    group.store(0, values, lane, order.data());
    if (!p.withVectors) continue;
    group.store(isWide ? 2 : 1, left, lane, order.data());
    group.store(isWide ? 1 : 2, right, lane, order.data());
  }
  return 0;
}

}  // namespace tapeless::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
