#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <numeric>
#include <vector>

#include "tapeless/core/ndarray.h"

namespace tapeless {

inline constexpr int kDraws = 20000;

/// Kolmogorov and Smirnov's statistic, which passes 1.95 for one true sample in a thousand.
inline double distanceFrom(const std::function<double(double)>& cdf, const NDArray& sample) {
  std::vector<double> values = sample.toVector<double>();
  std::ranges::sort(values);
  const auto count = static_cast<double>(values.size());
  double largest = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    largest = std::max(largest, std::abs(cdf(values[i]) - (static_cast<double>(i) + 0.5) / count));
  }
  return largest * std::sqrt(count);
}

inline double normalCdf(double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; }

/// The same statistic for whole numbers from 0 on, for which 1.95 is passed more rarely still.
inline double distanceFrom(const std::vector<double>& probabilities, const NDArray& sample) {
  std::vector<double> excess = probabilities;
  const auto count = static_cast<double>(sample.size());
  for (const int64_t value : sample.toVector<int64_t>()) excess.at(value) -= 1 / count;
  std::partial_sum(excess.begin(), excess.end(), excess.begin());
  return std::max(std::ranges::max(excess), -std::ranges::min(excess)) * std::sqrt(count);
}

}  // namespace tapeless
