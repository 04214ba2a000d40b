#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <utility>
#include <vector>

#include "tapeless/ops/sd_variable.h"

namespace [[gnu::visibility("default")]] tapeless {

/// What `pad` fills in. The examples are the two elements that it puts before [1, 2, 3].
enum class PadMode : uint8_t {
  CONSTANT,
  REFLECT,    ///< 3, 2
  SYMMETRIC,  ///< 2, 1
};

/// How much goes before and after each axis: `{{0, 0}, {1, 2}}`, or an integer variable [rank, 2].
struct PadAmounts {
  using Pair = std::array<int64_t, 2>;

  PadAmounts(std::initializer_list<Pair> given) : pairs(given) {}
  PadAmounts(std::vector<Pair> given) : pairs(std::move(given)) {}
  PadAmounts(SDVariable given) : variable(std::move(given)) {}

  std::span<const SDVariable> variables() const { return {&variable, variable.isNull() ? 0U : 1U}; }

  std::vector<Pair> pairs;
  SDVariable variable;  ///< Null if there are pairs.
};

}  // namespace tapeless
