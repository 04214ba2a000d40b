// The element-wise primitives.

#include <array>
#include <limits>
#include <numbers>

#include "ops/elementwise/element_op.h"
#include "serialization/onnx/export/site.h"

namespace tapeless::onnx::writing {
namespace {

constexpr std::string_view nameOf(ElementOp primitive) { return primitive.name(); }

/// Those whose name in ONNX is ours with a capital.
Wire sameName(S s) {
  std::string name(s.node.op->name());
  name[0] = static_cast<char>(name[0] - 'a' + 'A');
  return op(name, s.inputs);
}

/// A rule of several steps, none of which is to round to a half type.
template <Wire (*kRule)(S)>
Wire widely(S s) {
  Site wide = s;
  for (Wire& x : wide.inputs) x = cast(x, computeType(x.dtype));
  return cast(kRule(wide), s.result().dtype);
}

/// exp(x) - 1 cancels near 0, and 2 tanh(x / 2) / (1 - tanh(x / 2)) does not.
Wire expm1Of(S s) {
  const Wire half = op("Tanh", {s[0] * 0.5});
  return select(op("Abs", {s[0]}) < 0.5, half * 2 / (number(half, 1) - half),
                op("Exp", {s[0]}) - 1);
}

/// The ratio of x to what is left of it in 1 + x undoes that rounding.
Wire log1pOf(S s) {
  const Wire sum = s[0] + 1;
  const Wire plain = op("Log", {sum});
  return select(equals(sum, 1), s[0],
                select(op("Abs", {s[0]}) < 0.5, plain * (s[0] / (sum - 1)), plain));
}

/// ONNX Runtime has no Softplus in float64.
Wire softplusOf(S s) {
  if (s[0].dtype != DataType::DOUBLE) return sameName(s);
  Site small = s;
  small.inputs = {op("Exp", {op("Neg", {op("Abs", s.inputs)})})};
  return select(s[0] < 0, number(s[0], 0), s[0]) + log1pOf(small);
}

/// 1 - erf loses the tail, which Laplace's continued fraction gives.
Wire erfcOf(S s) {
  constexpr int kDepth = 24;
  const Wire x = s[0];
  Wire fraction = x;
  for (int k = kDepth; k > 0; --k) fraction = x + number(x, k / 2.0) / fraction;
  const Wire tail =
      op("Exp", {op("Neg", {x * x})}) * number(x, std::numbers::inv_sqrtpi) / fraction;
  return select(test("Greater", {x, number(x, 2)}), tail, number(x, 1) - op("Erf", {x}));
}

Wire swishOf(S s) {
  const Wire share = op("Sigmoid", s.inputs);
  return select(equals(share, 0), share, s[0] * share);
}

Wire swishSlope(S s) {
  const Wire share = op("Sigmoid", s.inputs);
  const Wire bell = share * (number(share, 1) - share);
  return share + select(equals(bell, 0), bell, s[0] * bell);
}

Wire geluSlope(S s) {
  const Wire below = (op("Erf", {s[0] / std::numbers::sqrt2}) + 1) * 0.5;
  const Wire density =
      op("Exp", {s[0] * s[0] * -0.5}) * (std::numbers::inv_sqrtpi / std::numbers::sqrt2);
  return below + select(equals(density, 0), density, s[0] * density);
}

Wire floorModOf(S s) {
  if (isInteger(s[0].dtype)) return op("Mod", s.inputs);
  const Wire rest = op("Mod", s.inputs, {{"fmod", 1}});
  return select(op("Sign", {rest}) * op("Sign", {s[1]}) < 0, rest + s[1], rest);
}

Wire floorDivOf(S s) {
  Wire quotient = (s[0] - floorModOf(s)) / s[1];
  if (isInteger(s[0].dtype)) return quotient;
  return select(equals(s[1], 0), s[0] / s[1], op("Round", {quotient}));
}

Wire atan2Of(S s) {
  const Wire y = s[0];
  const Wire x = s[1];
  const auto isNegative = [](W z) { return z + number(z, 1) / z < 0; };  // As -0 is.
  const Wire angle = op("Atan", {select(equals(y, 0), y, y / x)});
  const Wire turn =
      select(isNegative(y), number(y, -std::numbers::pi), number(y, std::numbers::pi));
  return select(isNegative(x), angle + turn, angle);
}

/// Scaled by the larger side, so that no square overflows.
Wire hypotOf(S s) {
  const Wire a = op("Abs", {s[0]});
  const Wire b = op("Abs", {s[1]});
  const Wire larger = op("Max", {a, b});
  const Wire ratio = select(test("Equal", {a, b}), number(a, 1), op("Min", {a, b}) / larger);
  const Wire infinity = number(a, std::numeric_limits<double>::infinity());
  return select(test("Or", {test("Equal", {a, infinity}), test("Equal", {b, infinity})}), infinity,
                larger * op("Sqrt", {ratio * ratio + 1}));
}

Wire bitwise(S s, std::string_view name) {
  return op(s[0].dtype == DataType::BOOL ? std::string(name) : message("Bitwise", name), s.inputs);
}

Wire shift(S s, std::string_view direction) {
  if (isSignedInteger(s[0].dtype)) throw ValueError("ONNX shifts only unsigned integers");
  return select(s[1] < 8 * sizeOf(s[0].dtype), op("BitShift", s.inputs, {{"direction", direction}}),
                number(s[0], 0));
}

Wire finiteUnless(S s) {
  return select(test("Or", {s[0], equals(s[1] - s[1], 0)}), s[1], number(s[1], 0));
}

Wire rectified(S s) {
  const std::optional<NDArray> cutoff = s[1].constant;
  const bool isPlain =
      isFloating(s[0].dtype) && cutoff && cutoff->rank() == 0 && cutoff->item() == 0;
  return isPlain ? op("Relu", {s[0]}) : op("Max", s.inputs);
}

}  // namespace

Translations elementwiseTranslations() {
  static constexpr auto kTable = std::to_array<Translation>({
      {nameOf(Routine::Abs), sameName},
      {nameOf(Variant::AbsSlope), [](S s) { return op("Sign", {s[0]}); }},
      {nameOf(Routine::Acos), sameName},
      {nameOf(Routine::Acosh), sameName},
      {nameOf(Routine::Add), sameName},
      {nameOf(Routine::Asin), sameName},
      {nameOf(Routine::Asinh), sameName},
      {nameOf(Variant::AtLeast), [](S s) { return op("Max", s.inputs); }},
      {nameOf(Variant::AtMost), [](S s) { return op("Min", s.inputs); }},
      {nameOf(Routine::Atan), sameName},
      {nameOf(Routine::Atan2), widely<atan2Of>},
      {nameOf(Routine::Atanh), sameName},
      {nameOf(Routine::BitAnd), [](S s) { return bitwise(s, "And"); }},
      {nameOf(Routine::BitOr), [](S s) { return bitwise(s, "Or"); }},
      {nameOf(Routine::BitXor), [](S s) { return bitwise(s, "Xor"); }},
      {"cast", [](S s) { return cast(s[0], s.result().dtype); }},
      {nameOf(Routine::Ceil), sameName},
      {nameOf(Routine::Cos), sameName},
      {nameOf(Routine::Cosh), sameName},
      {nameOf(Routine::Div), sameName},
      {nameOf(Routine::Eq), [](S s) { return test("Equal", s.inputs); }},
      {nameOf(Routine::Erf), sameName},
      {nameOf(Routine::Erfc), widely<erfcOf>},
      {nameOf(Routine::Exp), sameName},
      {nameOf(Routine::Expm1), widely<expm1Of>},
      {nameOf(Routine::FiniteUnless), finiteUnless},
      {nameOf(Variant::FlatRoot), [](S s) { return op("Sqrt", s.inputs); }},
      {nameOf(Routine::Floor), sameName},
      {nameOf(Routine::FloorDiv), widely<floorDivOf>},
      {nameOf(Routine::FloorMod), widely<floorModOf>},
      {nameOf(Variant::Gated), [](S s) { return productOrZero(s[0], s[1]); }},
      {nameOf(Routine::Gelu), sameName},
      {nameOf(Routine::GeluSlope), widely<geluSlope>},
      {nameOf(Routine::Hypot), widely<hypotOf>},
      {nameOf(Routine::Log), sameName},
      {nameOf(Routine::Log1p), widely<log1pOf>},
      {nameOf(Variant::LogOfTotal), [](S s) { return op("Log", s.inputs); }},
      {nameOf(Routine::Lt), [](S s) { return s[0] < s[1]; }},
      {nameOf(Routine::Lte), [](S s) { return test("LessOrEqual", s.inputs); }},
      {nameOf(Routine::Maximum), [](S s) { return op("Max", s.inputs); }},
      {nameOf(Routine::Minimum), [](S s) { return op("Min", s.inputs); }},
      {nameOf(Routine::Mul), sameName},
      {nameOf(Routine::MulOrZero), [](S s) { return productOrZero(s[0], s[1]); }},
      {nameOf(Routine::Neg),
       [](S s) { return isFloating(s[0].dtype) ? sameName(s) : number(s[0], 0) - s[0]; }},
      {nameOf(Routine::Neq), [](S s) { return test("Not", {test("Equal", s.inputs)}); }},
      {nameOf(Routine::Pow), sameName},
      {nameOf(Variant::Relu), rectified},
      {nameOf(Routine::Round), sameName},
      {nameOf(Routine::Select), [](S s) { return select(s[0], s[1], s[2]); }},
      {nameOf(Routine::ShiftLeft), [](S s) { return shift(s, "LEFT"); }},
      {nameOf(Routine::ShiftRight), [](S s) { return shift(s, "RIGHT"); }},
      {nameOf(Routine::Sigmoid), sameName},
      {nameOf(Routine::Sign), sameName},
      {nameOf(Routine::Sin), sameName},
      {nameOf(Routine::Sinh), sameName},
      {nameOf(Routine::Softplus), softplusOf},
      {nameOf(Routine::Swish), widely<swishOf>},
      {nameOf(Routine::SwishSlope), widely<swishSlope>},
      {nameOf(Routine::Sqrt), sameName},
      {nameOf(Routine::Step), [](S s) { return cast(s[1] < s[0], s[0].dtype); }},
      {nameOf(Routine::Sub), sameName},
      {nameOf(Routine::Tan), sameName},
      {nameOf(Routine::Tanh), sameName},
  });
  return kTable;
}

}  // namespace tapeless::onnx::writing
