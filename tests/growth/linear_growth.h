#pragma once

#include <functional>

#include <catch2/catch_test_macros.hpp>

#include "tests/growth/allocated_bytes.h"

namespace tapeless {

/// Ten times the graph must cost about ten times the work, which is counted in allocated bytes.
inline void checkLinear(const std::function<size_t(int size)>& costAt) {
  constexpr int kSmall = 30;
  constexpr size_t kMostGrowth = 13;  // Containers grow in jumps, and names get longer.
  costAt(2);                          // Fills the tables that are made on first use.
  const size_t small = costAt(kSmall);
  CHECK(costAt(10 * kSmall) < kMostGrowth * small);
}

}  // namespace tapeless
