#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include <catch2/catch_test_macros.hpp>

#include "kernels/routines.h"

namespace tapeless::kernels {

/// Runs `routine` once over equally long inputs.
template <class Out, class... In>
std::vector<Out> runOver(MapRoutine routine, const std::vector<In>&... inputs) {
  REQUIRE(routine != nullptr);
  const RoutineInput in[] = {{inputs.data(), 1}...};
  std::vector<Out> out(std::min({inputs.size()...}));
  routine(in, out.data(), std::ssize(out));
  return out;
}

/// Two equally long runs that bring each of `values` together with each.
template <class T>
std::pair<std::vector<T>, std::vector<T>> allPairs(const std::vector<T>& values) {
  std::pair<std::vector<T>, std::vector<T>> pairs;
  for (const T& first : values) {
    pairs.first.insert(pairs.first.end(), values.size(), first);
    pairs.second.insert(pairs.second.end(), values.begin(), values.end());
  }
  return pairs;
}

/// Tells -0 from 0, and takes all NaNs for one value.
inline bool identical(long double a, long double b) {
  return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
}

/// The error in units of the last place of `truth`. It is infinite for a wrong sign, also of a
/// zero, and for a NaN or an infinity on one side only.
template <class T>
long double ulps(T result, long double truth) {
  using Limits = std::numeric_limits<T>;
  const auto rounded = static_cast<T>(truth);
  if (identical(result, rounded)) return 0;
  if (!std::isfinite(result) || !std::isfinite(rounded) || truth == 0 ||
      std::signbit(result) != std::signbit(rounded)) {
    return INFINITY;
  }
  const int exponent = std::max(std::ilogb(truth), Limits::min_exponent - 1);
  return std::ldexp(std::abs(result - truth), Limits::digits - 1 - exponent);
}

/// The values at which floating-point code goes wrong, with both signs.
template <std::floating_point T>
std::vector<T> specialValues() {
  using Limits = std::numeric_limits<T>;
  const T firstWhole = 1 / Limits::epsilon();  // From here on there are no fractions.
  std::vector<T> values;
  for (const T x :
       {T{0}, Limits::denorm_min(), Limits::min() / 2, Limits::min(), T{0.1F}, T{0.5},
        std::nextafter(T{0.5}, T{0}), T{1}, T{1.5}, T{2}, T{2.5}, T{3}, T{7}, firstWhole - T{0.5},
        firstWhole + 1, 2 * firstWhole, Limits::max(), Limits::infinity(), Limits::quiet_NaN()}) {
    values.insert(values.end(), {x, -x});
  }
  return values;
}

}  // namespace tapeless::kernels
