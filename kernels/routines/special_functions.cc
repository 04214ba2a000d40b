#include "kernels/routines/special_functions.h"

#include <cmath>
#include <limits>
#include <numbers>

#include "kernels/routines/coefficients.h"

namespace tapeless::kernels::special {
namespace {

using Wide = long double;
constexpr Wide kPi = std::numbers::pi_v<Wide>;
constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

/// From this plus twice the power on, the asymptotic series below have converged.
constexpr Wide kAsymptotic = 20;

Wide inversePower(Wide x, int power) {
  Wide result = 1;
  for (Wide square = 1 / x; power > 0; power /= 2, square *= square) {
    if (power % 2 == 1) result *= square;
  }
  return result;
}

/// The terms of Euler and Maclaurin's formula for the sum of (x + k)^-power over k from 0 on, but
/// for its integral.
Wide beyondIntegral(int power, Wide x) {
  Wide sum = 0.5;
  Wide derivative = power / x;
  for (Wide next = power + 1; const Wide weight : kEulerMaclaurin) {
    sum += weight * derivative;
    derivative *= next / x * ((next + 1) / x);
    next += 2;
  }
  return sum * inversePower(x, power);
}

/// Hurwitz's zeta function: that sum, for x above 0 and a power above 1.
Wide zeta(int power, Wide x) {
  Wide sum = 0;
  while (x < kAsymptotic + 2 * power) sum += inversePower(x++, power);
  return sum + inversePower(x, power - 1) / (power - 1) + beyondIntegral(power, x);
}

Wide digammaAboveZero(Wide x) {
  Wide sum = 0;
  while (x < kAsymptotic) sum += 1 / x++;
  return std::log(x) - beyondIntegral(1, x) - sum;
}

}  // namespace

double lgamma(double x) {
  int sign = 0;
  return lgamma_r(x, &sign);  // `std::lgamma` writes to a global.
}

double digamma(double x) {
  if (x == 0) return -1 / x;
  // Near its zero the terms would cancel. Taylor's coefficients there are values of zeta.
  const auto [root, rootRest] = Coefficients<double>::kDigammaRoot;
  if (const Wide t = Wide{x} - root - rootRest; std::abs(t) < 0x1p-5L) {
    Wide series = 0;
    for (int power = 12; power > 1; --power) {
      series = zeta(power, Wide{root} + rootRest) - t * series;
    }
    return static_cast<double>(t * series);
  }
  if (!(x < 0)) return static_cast<double>(digammaAboveZero(x));
  if (x == std::floor(x)) return kNaN;
  const Wide fraction = x - std::round(x);
  const Wide cotangent = std::abs(fraction) == 0.5 ? 0 : 1 / std::tan(kPi * fraction);
  return static_cast<double>(digammaAboveZero(1 - Wide{x}) - kPi * cotangent);
}

double polygamma(double order, double x) {
  constexpr double kHighestOrder = 1500;  // The factorial of 1755 overflows.
  if (!(order >= 1 && order <= kHighestOrder) || order != std::floor(order) || !(x > -kInfinity)) {
    return kNaN;
  }
  const int power = static_cast<int>(order) + 1;
  const Wide sign = power % 2 == 0 ? 1 : -1;
  const Wide factor = sign * std::tgamma(static_cast<Wide>(power));
  if (x > 0) return static_cast<double>(factor * zeta(power, x));
  if (x == std::floor(x)) return static_cast<double>(sign * kInfinity);
  // The terms above 0 start at `above`, and those below run from -`below` down to x.
  const Wide above = Wide{x} - std::floor(x);
  const Wide below = std::ceil(x) - Wide{x};
  const Wide bothWays = zeta(power, above) + sign * zeta(power, below);
  return static_cast<double>(factor * (bothWays - sign * zeta(power, 1 - Wide{x})));
}

double erfinv(double x) {
  const Wide a = std::abs(x);
  if (!(a < 1)) return a == 1 ? x * kInfinity : kNaN;
  // Winitzki's approximation, which is good to 0.2%, and then Halley's method.
  constexpr Wide kShape = 0.147L;
  const Wide spread = -std::log1p(-a * a) / kShape;
  const Wide middle = 2 / (kPi * kShape) - spread * kShape / 2;
  const Wide root = std::sqrt(middle * middle + spread);
  Wide y = std::sqrt(middle > 0 ? spread / (root + middle) : root - middle);
  for (int round = 0; round < 3; ++round) {
    const Wide excess = a < 0.5 ? std::erf(y) - a : (1 - a) - std::erfc(y);
    const Wide step = excess * std::exp(y * y) / (2 * std::numbers::inv_sqrtpi_v<Wide>);
    y -= step / (1 + y * step);
  }
  return std::copysign(static_cast<double>(y), x);
}

}  // namespace tapeless::kernels::special
