// Gamma numbers, and the beta numbers that are made of them.

#include <cmath>
#include <numbers>
#include <utility>

#include "core/rounding.h"
#include "kernels/random.h"
#include "ops/building/families.h"
#include "ops/random/draws.h"
#include "ops/shape/checks.h"
#include "ops/statistics/squares.h"
#include "tapeless/ops/sd_random.h"

namespace tapeless {
namespace {

using V = const SDVariable&;

/// The nodes and weights of Gauss and Legendre's rule on [0, 1], by Newton's method.
std::pair<NDArray, NDArray> quadratureRule() {
  constexpr int kNodes = 32;
  std::vector<double> nodes;
  std::vector<double> weights;
  for (int i = 0; i < kNodes; ++i) {
    double x = std::cos(std::numbers::pi * (i + 0.75) / (kNodes + 0.5));
    double slope = 0;
    for (int round = 0; round < 5; ++round) {
      double lower = 0;
      double legendre = 1;
      for (int k = 1; k <= kNodes; ++k) {
        lower = std::exchange(legendre, ((2 * k - 1) * x * legendre - (k - 1) * lower) / k);
      }
      slope = kNodes * (x * legendre - lower) / (x * x - 1);
      x -= legendre / slope;
    }
    nodes.push_back((1 + x) / 2);
    weights.push_back(1 / ((1 - x * x) * slope * slope));
  }
  return {NDArray::vectorOf(nodes), NDArray::vectorOf(weights)};
}

/// How far from y = log z, up or down, the density of y has fallen by about e^40.
SDVariable reachOfTail(V a, V z, V goesUp) {
  constexpr double kFall = 40;
  const SDBase sd = a.sd();
  const SDVariable slope = sd.where(z - a, a - z, goesUp);
  const SDVariable byParabola = 2 * kFall / (slope + sqrt(square(slope) + 2 * kFall * z));
  // That is too far up, and not far enough down. Both refinements give upper bounds.
  const auto nearer = [&](V up) { return log1p((kFall + a * up) / z); };
  const SDVariable fall = a * byParabola + z * expm1(-byParabola);
  const SDVariable down = byParabola + (kFall - fall) / (a - z * exp(-byParabola));
  return sd.stopGradient(sd.where(nearer(nearer(byParabola)), down, goesUp));
}

/// dy/da for the logarithm y of a gamma number of shape a >= 1 that keeps its quantile. With the
/// density f of y, that is the integral of |t - digamma(a)| f(t) / f(y) over the nearer tail.
SDVariable slopeOfLogGamma(V a, V y) {
  const SDBase sd = a.sd();
  const SDVariable z = exp(y);
  const SDVariable offset = y - digamma(a);
  const SDVariable goesUp = offset > 0;
  const SDVariable reach = reachOfTail(a, z, goesUp);
  const SDVariable end = sd.where(reach, -reach, goesUp);
  const auto [nodes, weights] = quadratureRule();
  const auto each = [](V x) { return insertAxes(x, {-1}); };
  const SDVariable u = each(end) * sd.constant(nodes);
  const SDVariable terms = (each(offset) + u) * exp(each(a) * u - each(z) * expm1(u));
  // Beyond this the offset cancels, and the slope is 1 / a to within 1e-5.
  constexpr double kLargest = 1e11;
  return sd.where(1 / a, end * sd.sum(terms * sd.constant(weights), -1), a > kLargest);
}

/// (key, shapes of 1 or more)
struct RandomLogGamma : RandomOp {
  static constexpr std::string_view kName = "random_log_gamma";

  void fields(FieldVisitor& v) { v("stream", stream); }
  static TensorType infer(const InferContext& c) { return {DataType::DOUBLE, parameterShape(c)}; }
  Kernel bind(const BindContext& c) const {
    return kernels::randomLogGamma(c.output(), stream, c.options);
  }
  static void gradient(GradContext& g) {
    g.set(1, g.times(g.dy(), slopeOfLogGamma(g.input(1), g.output())));
  }
};

/// Two parameters as DOUBLE, checked and broadcast together.
std::pair<SDVariable, SDVariable> positiveParameters(V a, V b) {
  requireSameType(require(a, kFloating), b);
  const auto checked = [&](V x) {
    return broadcastLike(requireNone(inDouble(x), x <= 0, ValueError("a parameter is not above 0")),
                         a + b);
  };
  return {checked(a), checked(b)};
}

SDVariable filledParameter(Graph& graph, double value, const Sizes& shape) {
  if (!(value > 0 && std::isfinite(value))) throw ValueError("a parameter cannot be ", value);
  return SDBase(graph).fill(shape, DataType::DOUBLE, value);
}

}  // namespace

SDVariable drawLogGamma(V shapes) {
  constexpr double kLeast = 1e-300;  // Below it the quotient could overflow.
  const SDBase sd = shapes.sd();
  const SDVariable a = elementwise(Variant::AtLeast, {inDouble(shapes), sd.constant(kLeast)});
  // A number of shape a is one of shape a + 1, times a uniform one to the power 1 / a.
  const SDVariable isSmall = a < 1;
  const SDVariable logUnit = log1p(-drawUnit(a.graph(), DataType::DOUBLE, sd.shape(a)));
  return drawn(RandomLogGamma{}, a + castLike(isSmall, a)) + keptWhere(logUnit / a, isSmall);
}

SDVariable drawGamma(V concentration, V rate, DataType dtype) {
  requireDtype(dtype, kFloating);
  return keptPositive(exp(drawLogGamma(concentration) - log(inDouble(rate))), dtype,
                      largestFinite(dtype));
}

SDVariable drawBeta(V a, V b, DataType dtype) {
  requireDtype(dtype, kFloating);
  const SDVariable first = drawLogGamma(a);
  return keptPositive(elementwise(Routine::Sigmoid, {first - drawLogGamma(b)}), dtype, 1);
}

SDVariable SDRandom::gammaImpl(V concentration, V rate) const {
  const auto [a, b] = positiveParameters(concentration, rate);
  return drawGamma(a, b, rate.dataType());
}

SDVariable SDRandom::gammaImpl(double concentration, double rate, DataType dtype,
                               const Sizes& shape) const {
  const SDVariable divisor = filledParameter(graph(), rate, {});
  return drawGamma(filledParameter(graph(), concentration, shape), divisor, dtype);
}

SDVariable SDRandom::betaImpl(V a, V b) const {
  const auto [first, second] = positiveParameters(a, b);
  return drawBeta(first, second, a.dataType());
}

SDVariable SDRandom::betaImpl(double a, double b, DataType dtype, const Sizes& shape) const {
  const SDVariable first = filledParameter(graph(), a, shape);
  return drawBeta(first, filledParameter(graph(), b, shape), dtype);
}

void registerGammaOps(OpRegistry& ops) { ops.add<RandomLogGamma>(); }

}  // namespace tapeless
