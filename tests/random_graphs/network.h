#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tapeless/api/same_diff.h"
#include "tests/random_graphs/dice.h"

namespace tapeless::testing {

enum class NetworkKind {
  Small,  ///< Narrow, with branches, loops and masks inside each other.
  Wide,   ///< Its products are worth packing, and splitting among threads.
  Deep,   ///< Dozens of layers of one residual block.
};

/// A random model that takes any number of rows. One seed always builds the same one.
struct Network {
  /// The input `choice` must be below this, or the first output throws IndexError.
  static constexpr int64_t kChoices = 4;

  Network(NetworkKind kind, uint64_t seed);

  /// An array for each of `inputs`.
  std::vector<NDArray> randomInputs(Dice& dice, int64_t rows) const;
  Feeds feedsOf(const std::vector<NDArray>& arrays) const;

  SameDiff sd;
  DataType dtype{};
  int64_t width = 0;
  Vars inputs;   ///< Values [rows, width], keys [rows], and an INT64 scalar `choice`.
  Vars weights;  ///< Variables and constants. The loss depends on the first, which is a variable.
  Vars outputs;
  /// Whether a rounding error is at all likely to put a value on the other side of a kink.
  bool hasFragileGradients = false;
  std::string description;
};

/// Small enough that a product with it does not magnify rounding errors.
NDArray randomWeight(Dice& dice, const Shape& shape, DataType dtype);

}  // namespace tapeless::testing
