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

/// At 0 the slope is 0, by convention. Its own slope there is infinite, like that of a root.
SDVariable throughFlatRoot(G g) {
  const SDBase sd = g.x.sd();
  return g.times(sd.where(sqrt(g.x), 0.5 / g.result, sd.eq(g.x, 0)));
}

constexpr UnaryRow kUnaryRows[] = {
    {"abs", kNumeric, [](G g) { return g.times(elementwise("absSlope", {g.x, g.incoming})); }},
    {"acos", kFloating, [](G g) { return g.over(-sqrt(oneMinusSquare(g.x))); }},
    {"acosh", kFloating, [](G g) { return g.times(1 / sqrt(g.x - 1) / sqrt(g.x + 1)); }},
    {"asin", kFloating, [](G g) { return g.over(sqrt(oneMinusSquare(g.x))); }},
    {"asinh", kFloating, throughAsinh},
    {"atan", kFloating, [](G g) { return g.over(1 + g.x * g.x); }},
    {"atanh", kFloating, [](G g) { return g.over(oneMinusSquare(g.x)); }},
    {"ceil", kFloating},
    {"cos", kFloating, [](G g) { return g.times(-sin(g.x)); }},
    {"cosh", kFloating, [](G g) { return g.times(sinh(g.x)); }},
    {"erf", kFloating, [](G g) { return g.times(slopeOfErf(g.x)); }},
    {"erfc", kFloating, [](G g) { return g.times(-slopeOfErf(g.x)); }},
    {"exp", kFloating, [](G g) { return g.times(g.result); }},
    {"expm1", kFloating, [](G g) { return g.times(exp(g.x)); }},
    {"flatRoot", kFloating, throughFlatRoot, "sqrt"},
    {"floor", kFloating},
    {"flushDenormal", kFloating, [](G g) { return g.incoming; }},
    {"gelu", kFloating, [](G g) { return g.times(elementwise("geluSlope", {g.x})); }},
    {"geluSlope", kFloating, [](G g) { return g.times(curvatureOfGelu(g.x)); }},
    {"log", kFloating, [](G g) { return g.over(g.x); }},
    {"log1p", kFloating, [](G g) { return g.over(1 + g.x); }},
    // The logarithm of a total that is at least 1 or, if it has no terms, 0.
    {"logOfTotal", kFloating,
     [](G g) { return g.over(g.x + stepAbove(numberLike(g.x, 0.5), g.x)); }, "log"},
    {"neg", kNumeric, [](G g) { return -g.incoming; }},
    {"popCount", kIntegers},
    {"round", kFloating},
    {"sigmoid", kFloating, [](G g) { return g.times(g.result * (1 - g.result)); }},
    {"sign", kNumeric},
    {"sin", kFloating, [](G g) { return g.times(cos(g.x)); }},
    {"sinh", kFloating, [](G g) { return g.times(cosh(g.x)); }},
    {"softplus", kFloating, [](G g) { return g.times(elementwise("sigmoid", {g.x})); }},
    {"sqrt", kFloating, [](G g) { return g.times(0.5 / g.result); }},
    {"tan", kFloating, [](G g) { return g.times(1 + g.result * g.result); }},
    {"tanh", kFloating, [](G g) { return g.times(1 - g.result * g.result); }},
};

}  // namespace

std::span<const UnaryRow> unaryRows() { return kUnaryRows; }

SDVariable SDMath::absImpl(V x) const { return elementwise("abs", {x}); }
SDVariable SDMath::acosImpl(V x) const { return elementwise("acos", {x}); }
SDVariable SDMath::acoshImpl(V x) const { return elementwise("acosh", {x}); }
SDVariable SDMath::asinImpl(V x) const { return elementwise("asin", {x}); }
SDVariable SDMath::asinhImpl(V x) const { return elementwise("asinh", {x}); }
SDVariable SDMath::atanImpl(V x) const { return elementwise("atan", {x}); }
SDVariable SDMath::atanhImpl(V x) const { return elementwise("atanh", {x}); }
SDVariable SDMath::ceilImpl(V x) const { return elementwise("ceil", {x}); }
SDVariable SDMath::cosImpl(V x) const { return elementwise("cos", {x}); }
SDVariable SDMath::coshImpl(V x) const { return elementwise("cosh", {x}); }
SDVariable SDMath::erfImpl(V x) const { return elementwise("erf", {x}); }
SDVariable SDMath::erfcImpl(V x) const { return elementwise("erfc", {x}); }
SDVariable SDMath::expImpl(V x) const { return elementwise("exp", {x}); }
SDVariable SDMath::expm1Impl(V x) const { return elementwise("expm1", {x}); }
SDVariable SDMath::floorImpl(V x) const { return elementwise("floor", {x}); }
SDVariable SDMath::logImpl(V x) const { return elementwise("log", {x}); }
SDVariable SDMath::log1pImpl(V x) const { return elementwise("log1p", {x}); }
SDVariable SDMath::negImpl(V x) const { return elementwise("neg", {x}); }
SDVariable SDMath::roundImpl(V x) const { return elementwise("round", {x}); }
SDVariable SDMath::signImpl(V x) const { return elementwise("sign", {x}); }
SDVariable SDMath::sinImpl(V x) const { return elementwise("sin", {x}); }
SDVariable SDMath::sinhImpl(V x) const { return elementwise("sinh", {x}); }
SDVariable SDMath::sqrtImpl(V x) const { return elementwise("sqrt", {x}); }
SDVariable SDMath::tanImpl(V x) const { return elementwise("tan", {x}); }
SDVariable SDMath::tanhImpl(V x) const { return elementwise("tanh", {x}); }

SDVariable SDMath::squareImpl(V x) const { return x * x; }
SDVariable SDMath::reciprocalImpl(V x) const { return 1 / require(x, kFloating); }
SDVariable SDMath::rsqrtImpl(V x) const { return castLike(1 / sqrt(widened(x)), x); }

SDVariable SDMath::cubeImpl(V x) const {
  const SDVariable wide = widened(x);
  return castLike(wide * wide * wide, x);
}

SDVariable SDMath::logImpl(V x, Num base) const {
  return castLike(log(widened(x)) / std::log(base.as<double>()), x);
}

SDVariable SDMath::rectifiedTanhImpl(V x) const {
  return elementwise("relu", {tanh(x), numberLike(x, 0)});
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
  return abs(x) < std::numeric_limits<double>::infinity();
}

SDVariable SDMath::isInfiniteImpl(V x) const {
  return x.sd().eq(abs(x), std::numeric_limits<double>::infinity());
}

SDVariable SDMath::isNaNImpl(V x) const { return x.sd().neq(require(x, kNumeric), x); }

}  // namespace tapeless
