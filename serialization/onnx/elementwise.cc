// Element-wise arithmetic, comparisons and casts.

#include <array>

#include "serialization/onnx/node.h"
#include "tapeless/ops/sd_bitwise.h"

namespace tapeless::onnx {
namespace {

SDVariable power(N n) {
  if (isInteger(n[0].dataType()) && isFloating(n[1].dataType())) {
    const auto wide = [&](size_t i) { return n.sd.castTo(n[i], DataType::DOUBLE); };
    return castLike(pow(wide(0), wide(1)), n[0]);
  }
  const SDVariable base = widened(n[0]);
  return castLike(pow(base, castLike(n[1], base)), n[0]);
}

SDVariable remainderOf(N n) {
  if (!n.flag("fmod")) return n.math.floorMod(n[0], n[1]);
  if (isInteger(n[0].dataType())) return n[0] - n[0] / n[1] * n[1];
  return n.math.floorMod(abs(n[0]), abs(n[1])) * sign(n[0]);
}

SDVariable combineAll(N n, SDVariable (*combine)(V x, V y)) {
  SDVariable result = n[0];
  for (const SDVariable& x : n.inputs(1)) result = combine(result, x);
  return result;
}

/// Its partial sums are taken in `dtype`.
SDVariable sumOfAll(N n, DataType dtype) {
  SDVariable sum = n.sd.castTo(n[0], dtype);
  for (const SDVariable& x : n.inputs(1)) {
    requireSameType(n[0], x);
    sum += n.sd.castTo(x, dtype);
  }
  return sum;
}

SDVariable meanOfAll(N n) {
  return castLike(sumOfAll(n, DataType::DOUBLE) / n.inputs().size(), n[0]);
}

SDVariable clip(N n) {
  const auto bound = [&](size_t input, std::string_view name) {
    if (n.has(input)) return n[input];
    return n.hasAttribute(name) ? numberLike(n[0], n.real(name)) : SDVariable();
  };
  const SDVariable least = bound(1, "min");
  const SDVariable most = bound(2, "max");
  const SDVariable raised = least.isNull() ? n[0] : elementwise(Variant::AtLeast, {n[0], least});
  return most.isNull() ? raised : elementwise(Variant::AtMost, {raised, most});
}

SDVariable isInf(N n) {
  const SDVariable infinite = n.math.isInfinite(n[0]);
  const bool negative = n.flag("detect_negative", true);
  const bool positive = n.flag("detect_positive", true);
  if (negative && positive) return infinite;
  return n.math.logicalAnd(infinite,
                           n.sd.where(n.sd.constant(positive), n.sd.constant(negative), n[0] > 0));
}

SDVariable castOf(N n, DataType dtype) {
  n.ignore({"saturate", "round_mode"});  // They are for floats of 8 bits.
  return n.roundings().cast(n[0], dtype);
}

SDVariable bitShift(N n) {
  n.text("direction");
  return n.choice("direction", {"LEFT", "RIGHT"}) == "LEFT" ? n.math.bitShift(n[0], n[1])
                                                            : n.math.bitShiftRight(n[0], n[1]);
}

SDVariable bitwiseNot(N n) {
  return SDBitwise(n.sd.graph()).bitXor(n[0], castLike(n.sd.constant(int64_t{-1}), n[0]));
}

}  // namespace

Lowerings elementwiseLowerings() {
  static constexpr auto kTable = std::to_array<Lowering>({
      {"Abs", [](N n) { return abs(n[0]); }},
      {"Acos", [](N n) { return acos(n[0]); }},
      {"Acosh", [](N n) { return acosh(n[0]); }},
      {"Add", [](N n) { return n[0] + n[1]; }},
      {"And", [](N n) { return n.math.logicalAnd(n[0], n[1]); }},
      {"Asin", [](N n) { return asin(n[0]); }},
      {"Asinh", [](N n) { return asinh(n[0]); }},
      {"Atan", [](N n) { return atan(n[0]); }},
      {"Atanh", [](N n) { return atanh(n[0]); }},
      {"BitShift", bitShift},
      {"BitwiseAnd", [](N n) { return SDBitwise(n.sd.graph()).bitAnd(n[0], n[1]); }},
      {"BitwiseNot", bitwiseNot},
      {"BitwiseOr", [](N n) { return SDBitwise(n.sd.graph()).bitOr(n[0], n[1]); }},
      {"BitwiseXor", [](N n) { return SDBitwise(n.sd.graph()).bitXor(n[0], n[1]); }},
      {"Cast", [](N n) { return castOf(n, n.dataType("to")); }},
      {"CastLike", [](N n) { return castOf(n, n[1].dataType()); }},
      {"Ceil", [](N n) { return ceil(n[0]); }},
      {"Clip", clip},
      {"Cos", [](N n) { return cos(n[0]); }},
      {"Cosh", [](N n) { return cosh(n[0]); }},
      {"Equal", [](N n) { return n.sd.eq(n[0], n[1]); }},
      {"Erf", [](N n) { return erf(n[0]); }},
      {"Exp", [](N n) { return exp(n[0]); }},
      {"Expm1", [](N n) { return expm1(n[0]); }},
      {"Floor", [](N n) { return floor(n[0]); }},
      {"Greater", [](N n) { return n[0] > n[1]; }},
      {"GreaterOrEqual", [](N n) { return n[0] >= n[1]; }},
      {"Identity", [](N n) { return n[0]; }},
      {"IsInf", isInf},
      {"IsNaN", [](N n) { return n.math.isNaN(n[0]); }},
      {"Less", [](N n) { return n[0] < n[1]; }},
      {"LessOrEqual", [](N n) { return n[0] <= n[1]; }},
      {"Log", [](N n) { return log(n[0]); }},
      {"Log1p", [](N n) { return log1p(n[0]); }},
      {"Max", [](N n) { return combineAll(n, [](V x, V y) { return x.sd().max(x, y); }); }},
      {"Mean", meanOfAll},
      {"Min", [](N n) { return combineAll(n, [](V x, V y) { return x.sd().min(x, y); }); }},
      {"Mod", remainderOf},
      {"Neg", [](N n) { return -n[0]; }},
      {"Not", [](N n) { return logicalNot(n[0]); }},
      {"Or", [](N n) { return n.math.logicalOr(n[0], n[1]); }},
      {"Pow", power},
      {"Reciprocal", [](N n) { return reciprocal(n[0]); }},
      {"Round", [](N n) { return round(n[0]); }},
      {"Sign", [](N n) { return sign(n[0]); }},
      {"Sin", [](N n) { return sin(n[0]); }},
      {"Sinh", [](N n) { return sinh(n[0]); }},
      {"Sqrt", [](N n) { return sqrt(n[0]); }},
      {"Sum", [](N n) { return castLike(sumOfAll(n, computeType(n[0].dataType())), n[0]); }},
      {"Tan", [](N n) { return tan(n[0]); }},
      {"Where", [](N n) { return n.sd.where(n[1], n[2], n[0]); }},
      {"Xor", [](N n) { return n.math.logicalXor(n[0], n[1]); }},
  });
  return kTable;
}

}  // namespace tapeless::onnx
