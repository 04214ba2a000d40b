#include <cmath>
#include <limits>
#include <numbers>

#include "ops/elementwise/table.h"

namespace tapeless {
namespace {

using V = const SDVariable&;
using G = const ElementGradient&;

/// 1 - x * x, without its cancellation near 1 and -1.
SDVariable oneMinusSquare(V x) { return (1 - x) * (1 + x); }

SDVariable throughAsinh(G g) {
  const SDVariable size = commonSize(g.x, numberLike(g.x, 1));
  return g.times(1 / size / sqrt(square(g.x / size) + square(1 / size)));
}

SDVariable slopeOfErf(V x) { return 2 * std::numbers::inv_sqrtpi * exp(-square(x)); }

SDVariable curvatureOfGelu(V x) {
  constexpr double kPeak = std::numbers::inv_sqrtpi / std::numbers::sqrt2;
  return mulOrZero(kPeak * exp(-0.5 * square(x)), 2 - square(x));
}

SDVariable curvatureOfSwish(V x) {
  const SDVariable share = elementwise(Routine::Sigmoid, {x});
  return gated(share * (1 - share), 2 + x * (1 - 2 * share));
}

/// At 0 the slope is 0, by convention. Its own slope there is infinite, like that of a root.
SDVariable throughFlatRoot(G g) {
  const SDBase sd = g.x.sd();
  return g.times(sd.where(sqrt(g.x), 0.5 / g.result, sd.eq(g.x, 0)));
}

constexpr UnaryRow kUnaryRows[] = {
    {Routine::Abs, [](G g) { return g.times(elementwise(Variant::AbsSlope, {g.x, g.incoming})); }},
    {Routine::Acos, [](G g) { return g.over(-sqrt(oneMinusSquare(g.x))); }},
    {Routine::Acosh, [](G g) { return g.times(1 / sqrt(g.x - 1) / sqrt(g.x + 1)); }},
    {Routine::Asin, [](G g) { return g.over(sqrt(oneMinusSquare(g.x))); }},
    {Routine::Asinh, throughAsinh},
    {Routine::Atan, [](G g) { return g.over(1 + g.x * g.x); }},
    {Routine::Atanh, [](G g) { return g.over(oneMinusSquare(g.x)); }},
    {Routine::Ceil, kZeroGradient},
    {Routine::Cos, [](G g) { return g.times(-sin(g.x)); }},
    {Routine::Cosh, [](G g) { return g.times(sinh(g.x)); }},
    {Routine::Digamma, [](G g) { return g.times(g.x.math().polygamma(1, g.x)); }},
    {Routine::Erf, [](G g) { return g.times(slopeOfErf(g.x)); }},
    {Routine::Erfc, [](G g) { return g.times(-slopeOfErf(g.x)); }},
    {Routine::Erfinv, [](G g) { return g.over(slopeOfErf(g.result)); }},
    {Routine::Exp, [](G g) { return g.times(g.result); }},
    {Routine::Expm1, [](G g) { return g.times(exp(g.x)); }},
    {Variant::FlatRoot, throughFlatRoot},
    {Routine::Floor, kZeroGradient},
    {Routine::FlushDenormal, [](G g) { return g.incoming; }},
    {Routine::Gelu, [](G g) { return g.times(elementwise(Routine::GeluSlope, {g.x})); }},
    {Routine::GeluSlope, [](G g) { return g.times(curvatureOfGelu(g.x)); }},
    {Routine::Lgamma, [](G g) { return g.times(digamma(g.x)); }},
    {Routine::Log, [](G g) { return g.over(g.x); }},
    {Routine::Log1p, [](G g) { return g.over(1 + g.x); }},
    // The logarithm of a total that is at least 1 or, if it has no terms, 0.
    {Variant::LogOfTotal, [](G g) { return g.over(g.x + stepAbove(numberLike(g.x, 0.5), g.x)); }},
    {Routine::Neg, [](G g) { return -g.incoming; }},
    {Routine::PopCount, kZeroGradient},
    {Routine::Round, kZeroGradient},
    {Routine::Sigmoid, [](G g) { return g.times(g.result * (1 - g.result)); }},
    {Routine::Sign, kZeroGradient},
    {Routine::Sin, [](G g) { return g.times(cos(g.x)); }},
    {Routine::Sinh, [](G g) { return g.times(cosh(g.x)); }},
    {Routine::Softplus, [](G g) { return g.times(elementwise(Routine::Sigmoid, {g.x})); }},
    {Routine::Sqrt, [](G g) { return g.times(0.5 / g.result); }},
    {Routine::Swish, [](G g) { return g.times(elementwise(Routine::SwishSlope, {g.x})); }},
    {Routine::SwishSlope, [](G g) { return g.times(curvatureOfSwish(g.x)); }},
    {Routine::Tan, [](G g) { return g.times(1 + g.result * g.result); }},
    {Routine::Tanh, [](G g) { return g.times(1 - g.result * g.result); }},
};
static_assert(hasEveryRoutine(kUnaryRows, kernels::Signature::Unary), "a routine lacks its row");

}  // namespace

std::span<const UnaryRow> unaryRows() { return kUnaryRows; }

SDVariable SDMath::absImpl(V x) const { return elementwise(Routine::Abs, {x}); }
SDVariable SDMath::acosImpl(V x) const { return elementwise(Routine::Acos, {x}); }
SDVariable SDMath::acoshImpl(V x) const { return elementwise(Routine::Acosh, {x}); }
SDVariable SDMath::asinImpl(V x) const { return elementwise(Routine::Asin, {x}); }
SDVariable SDMath::asinhImpl(V x) const { return elementwise(Routine::Asinh, {x}); }
SDVariable SDMath::atanImpl(V x) const { return elementwise(Routine::Atan, {x}); }
SDVariable SDMath::atanhImpl(V x) const { return elementwise(Routine::Atanh, {x}); }
SDVariable SDMath::ceilImpl(V x) const { return elementwise(Routine::Ceil, {x}); }
SDVariable SDMath::cosImpl(V x) const { return elementwise(Routine::Cos, {x}); }
SDVariable SDMath::coshImpl(V x) const { return elementwise(Routine::Cosh, {x}); }
SDVariable SDMath::erfImpl(V x) const { return elementwise(Routine::Erf, {x}); }
SDVariable SDMath::erfcImpl(V x) const { return elementwise(Routine::Erfc, {x}); }
SDVariable SDMath::expImpl(V x) const { return elementwise(Routine::Exp, {x}); }
SDVariable SDMath::expm1Impl(V x) const { return elementwise(Routine::Expm1, {x}); }
SDVariable SDMath::floorImpl(V x) const { return elementwise(Routine::Floor, {x}); }
SDVariable SDMath::logImpl(V x) const { return elementwise(Routine::Log, {x}); }
SDVariable SDMath::log1pImpl(V x) const { return elementwise(Routine::Log1p, {x}); }
SDVariable SDMath::negImpl(V x) const { return elementwise(Routine::Neg, {x}); }
SDVariable SDMath::roundImpl(V x) const { return elementwise(Routine::Round, {x}); }
SDVariable SDMath::signImpl(V x) const { return elementwise(Routine::Sign, {x}); }
SDVariable SDMath::sinImpl(V x) const { return elementwise(Routine::Sin, {x}); }
SDVariable SDMath::sinhImpl(V x) const { return elementwise(Routine::Sinh, {x}); }
SDVariable SDMath::sqrtImpl(V x) const { return elementwise(Routine::Sqrt, {x}); }
SDVariable SDMath::tanImpl(V x) const { return elementwise(Routine::Tan, {x}); }
SDVariable SDMath::tanhImpl(V x) const { return elementwise(Routine::Tanh, {x}); }

SDVariable SDMath::squareImpl(V x) const { return x * x; }
SDVariable SDMath::reciprocalImpl(V x) const { return 1 / require(x, kFloatingOrComplex); }
SDVariable SDMath::rsqrtImpl(V x) const { return castLike(1 / sqrt(widened(x)), x); }

SDVariable SDMath::cubeImpl(V x) const {
  const SDVariable wide = widened(x);
  return castLike(wide * wide * wide, x);
}

SDVariable SDMath::logImpl(V x, Num base) const {
  return castLike(log(widened(x)) / std::log(base.as<double>()), x);
}

SDVariable SDMath::rectifiedTanhImpl(V x) const {
  return elementwise(Variant::Relu, {tanh(x), numberLike(x, 0)});
}

SDVariable SDMath::rationalTanhImpl(V x) const {
  // Further out it is flat, and the powers could overflow.
  const SDVariable a = x.sd().clipByValue(widened(require(x, kFloating)), -1e8, 1e8) * (2.0 / 3);
  const SDVariable size = x.sd().where(-a, a, a < 0);  // Unlike abs, it is smooth on either side.
  const SDVariable factor = 1 + size + 1.41645 * cube(size);
  const SDVariable divisor = 1 + size * factor;
  // Two forms of one function. The first has the right slope at 0, and the second far from it.
  const SDVariable unit = x.sd().where(a * factor / divisor, sign(a) * (1 - 1 / divisor), size < 1);
  return castLike(1.7159 * unit, x);
}

SDVariable SDMath::isFiniteImpl(V x) const {
  if (isInteger(x.dataType())) return filledLike(x, DataType::BOOL, true);
  return abs(require(x, kFloating)) < std::numeric_limits<double>::infinity();
}

SDVariable SDMath::isInfiniteImpl(V x) const {
  return x.sd().eq(abs(require(x, kNumeric)), std::numeric_limits<double>::infinity());
}

SDVariable SDMath::isNaNImpl(V x) const { return x.sd().neq(require(x, kNumeric), x); }

}  // namespace tapeless
