// Ops that work along axes.

#include <array>
#include <limits>

#include "serialization/onnx/node.h"
#include "tapeless/ops/control/control_flow.h"

namespace tapeless::onnx {
namespace {

SDVariable reduction(N n, SDVariable (*reduceOver)(V x, bool keep, const List& axes)) {
  const List axes = n.listFrom(1, "axes");
  const bool keep = n.flag("keepdims", true);
  const bool reducesNone = n.flag("noop_with_empty_axes") && axes.empty();
  // Squares and logarithms are still taken then.
  return castLike(
      reducesNone ? reduceOver(insertAxes(n[0], {0}), false, {0}) : reduceOver(n[0], keep, axes),
      n[0]);
}

SDVariable asReal(V x) { return isFloating(x.dataType()) ? widened(x) : asDouble(x); }

SDVariable logOfSum(V x, bool keep, const List& axes) {
  return log(x.sd().sum(asDouble(x), keep, axes));
}

SDVariable logSumExpOf(V x, bool keep, const List& axes) {
  return x.math().logSumExp(asReal(x), keep, axes);
}

SDVariable extreme(V x, bool keep, const List& axes, kernels::Reduction which) {
  return reduce(which, x, {axes, keep});
}

SDVariable positionOfExtreme(N n) {
  const int64_t axis = n.integer("axis", 0);
  const bool keep = n.flag("keepdims", true);
  const bool takesLast = n.flag("select_last_index");
  const SDVariable x = takesLast ? n.sd.reverse(n[0], axis) : n[0];
  const SDVariable found =
      n.op() == "ArgMax" ? n.sd.argmax(x, keep, axis) : n.sd.argmin(x, keep, axis);
  return takesLast ? n.sd.sizeAt(x, axis) - 1 - found : found;
}

SDVariable cumulative(N n) {
  const auto axis = n.constant(1).item<int64_t>();
  const bool exclusive = n.flag("exclusive");
  const bool reverse = n.flag("reverse");
  return n.op() == "CumSum" ? n.sd.cumsum(n[0], exclusive, reverse, axis)
                            : n.sd.cumprod(n[0], exclusive, reverse, axis);
}

SDVariable logCumSumExp(N n) {
  const int64_t axis = n.integer("axis", 0);
  checkAxes(n[0], {axis});
  const SDVariable x = moveAxis(asDouble(require(n[0], kFloating)), axis, 0);
  const SDVariable none =
      broadcastTo(numberLike(x, -std::numeric_limits<double>::infinity()), sizesAfter(x, 1));
  const ScanResult run =
      control::scan(n.sd.graph(), {none}, {x}, [&](const Vars& total, const Vars& term) {
        const SDVariable high = n.sd.max(total[0], term[0]);
        const SDVariable sum = high + log1p(exp(n.sd.min(total[0], term[0]) - high));
        const SDVariable next = n.sd.where(sum, high, n.math.isFinite(high));
        return ScanResult{{next}, {next}};
      });
  return moveAxis(castLike(run.outputs[0], n[0]), 0, axis);
}

/// Before opset 13, these ops took all the axes from `axis` on as one.
SDVariable alongRows(N n, SDVariable (*apply)(V x, int64_t axis)) {
  constexpr int64_t kFirstWithOneAxis = 13;
  const SDVariable x = n[0];
  const int64_t axis = n.integer("axis", n.opset < kFirstWithOneAxis ? 1 : -1);
  if (n.opset >= kFirstWithOneAxis || axis == -1) return apply(x, axis);
  const int64_t first = normalizeAxis(axis, knownRank(x));
  if (first == knownRank(x) - 1) return apply(x, -1);
  return reshapeLike(apply(asMatrix(x, first), -1), x);
}

SDVariable hardmaxOf(V x, int64_t axis) {
  const SDBase sd = x.sd();
  const SDVariable places = alongAxisOf(positionsBelow(sd.sizeAt(x, axis)), x, axis);
  return castLike(sd.eq(places, sd.argmax(x, true, axis)), x);
}

/// For each slice, a constant that brings its largest magnitude to 1, or else 1.
SDVariable unitOf(V x, const List& axes) {
  const SDVariable peak = x.sd().stopGradient(x.sd().normmax(x, true, axes));
  return x.sd().where(peak, numberLike(x, 1),
                      x.math().logicalAnd(peak > 0, x.math().isFinite(peak)));
}

SDVariable lpNormalization(N n) {
  const int64_t axis = n.integer("axis", -1);
  const int64_t p = n.integer("p", 2);
  if (p != 1 && p != 2) throw ValueError("p must be 1 or 2, not ", p);
  // The norm itself may overflow.
  const SDVariable x = widened(n[0]) / unitOf(widened(n[0]), {axis});
  return castLike(x / n.sd.replaceWhere(lpNorm(x, p, {axis}), 1, Conditions::equals(0)), n[0]);
}

/// The places of the `k` least of each row. NaN counts as above infinity.
SDVariable placesOfLeast(N n, V x, V k) {
  // With its bits flipped, no integer overflows.
  if (isInteger(x.dataType())) return n.nn.topK(castLike(n.sd.constant(-1), x) - x, k)[1];
  // No float is left to rank NaN below -inf, so infinities and NaNs are ranked on their own.
  const SDVariable infinity = numberLike(x, std::numeric_limits<double>::infinity());
  const SDVariable isBelow = x < infinity;
  const SDVariable first = n.nn.topK(-n.sd.where(x, infinity, isBelow), k)[1];
  const SDVariable last = n.nn.topK(castLike(n.sd.eq(x, infinity), x) - castLike(isBelow, x), k)[1];
  const SDVariable beyond =
      positionsBelow(k) - n.sd.sum(n.sd.castTo(isBelow, DataType::INT64), true, -1);
  return n.sd.where(first, n.math.takeAlongAxis(last, n.sd.scalarMax(beyond, 0), -1), beyond < 0);
}

Vars topK(N n) {
  n.ignore({"sorted"});
  const int64_t axis = n.integer("axis", -1);
  const SDVariable k = n.has(1) ? asScalar(n[1]) : n.sd.constant(n.integer("k"));
  const SDVariable x = moveAxis(n[0], axis, -1);
  const SDVariable places = n.flag("largest", true) ? n.nn.topK(x, k)[1] : placesOfLeast(n, x, k);
  return {moveAxis(n.math.takeAlongAxis(x, places, -1), -1, axis), moveAxis(places, -1, axis)};
}

List spatialAxes(V x) {
  checkRankAtLeast(x, 3);
  return axesBetween(2, knownRank(x));
}

SDVariable globalLpPool(N n) {
  return castLike(lpNorm(widened(n[0]), n.integer("p", 2), spatialAxes(n[0])), n[0]);
}

}  // namespace

SDVariable lpNorm(V x, int64_t p, const List& axes) {
  const SDBase sd = x.sd();
  if (p < 1) throw ValueError("p cannot be ", p);
  if (p <= 2) return p == 1 ? sd.norm1(x, true, axes) : sd.norm2(x, true, axes);
  const SDVariable unit = unitOf(x, axes);
  const SDVariable sum = sd.sum(pow(abs(x / unit), p), true, axes);
  const SDVariable root = pow(sum, 1 / static_cast<double>(p)) * unit;
  return sd.where(numberLike(x, 0), root, sd.eq(sum, 0));
}

Lowerings reductionLowerings() {
  using Which = kernels::Reduction;
  using A = const List&;
  static constexpr auto kTable = std::to_array<Lowering>({
      {"ArgMax", positionOfExtreme},
      {"ArgMin", positionOfExtreme},
      {"CumProd", cumulative},
      {"CumSum", cumulative},
      {"GlobalAveragePool", [](N n) { return n.sd.mean(n[0], true, spatialAxes(n[0])); }},
      {"GlobalLpPool", globalLpPool},
      {"GlobalMaxPool", [](N n) { return n.sd.max(n[0], true, spatialAxes(n[0])); }},
      {"Hardmax", [](N n) { return alongRows(n, hardmaxOf); }},
      {"LogCumSumExp", logCumSumExp},
      {"LogSoftmax",
       [](N n) {
         return alongRows(n, [](V x, int64_t a) { return SDNN(x.graph()).logSoftmax(x, a); });
       }},
      {"LpNormalization", lpNormalization},
      {"ReduceL1",
       [](N n) { return reduction(n, [](V x, bool k, A a) { return x.sd().norm1(x, k, a); }); }},
      {"ReduceL2",
       [](N n) {
         return reduction(n, [](V x, bool k, A a) { return x.sd().norm2(asReal(x), k, a); });
       }},
      {"ReduceLogSum", [](N n) { return reduction(n, logOfSum); }},
      {"ReduceLogSumExp", [](N n) { return reduction(n, logSumExpOf); }},
      {"ReduceMax",
       [](N n) {
         return reduction(n, [](V x, bool k, A a) { return extreme(x, k, a, Which::Max); });
       }},
      {"ReduceMean",
       [](N n) {
         return reduction(n, [](V x, bool k, A a) { return x.sd().mean(asReal(x), k, a); });
       }},
      {"ReduceMin",
       [](N n) {
         return reduction(n, [](V x, bool k, A a) { return extreme(x, k, a, Which::Min); });
       }},
      {"ReduceProd",
       [](N n) { return reduction(n, [](V x, bool k, A a) { return x.sd().prod(x, k, a); }); }},
      {"ReduceSum",
       [](N n) { return reduction(n, [](V x, bool k, A a) { return x.sd().sum(x, k, a); }); }},
      {"ReduceSumSquare",
       [](N n) {
         return reduction(n, [](V x, bool k, A a) { return x.sd().squaredNorm(x, k, a); });
       }},
      {"Softmax",
       [](N n) {
         return alongRows(n, [](V x, int64_t a) { return SDNN(x.graph()).softmax(x, a); });
       }},
      {"TopK", topK},
  });
  return kTable;
}

}  // namespace tapeless::onnx
