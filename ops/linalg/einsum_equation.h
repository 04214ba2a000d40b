#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "tapeless/ops/sd_variable.h"

namespace tapeless {

/// An equation of `einsum`, with a label for every axis.
struct EinsumEquation {
  /// A letter's code. The axes that "..." stands for count backwards from -1.
  using Label = int64_t;
  using Labels = std::vector<Label>;

  /// Throws ValueError for bad text, and ShapeError if it does not suit `operands`.
  EinsumEquation(std::string_view text, const Vars& operands);

  std::vector<Labels> inputs;
  Labels output;
};

}  // namespace tapeless
