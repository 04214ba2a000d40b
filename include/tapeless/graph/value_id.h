#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace [[gnu::visibility("default")]] tapeless {

class Graph;

/// A value's position in its graph.
using ValueId = int32_t;
using ValueIds = std::vector<ValueId>;
inline constexpr ValueId kNoValue = -1;

enum class VariableType : uint8_t {
  VARIABLE,  ///< Trainable, and floating.
  CONSTANT,
  PLACEHOLDER,  ///< Fed on each run.
  ARRAY,        ///< An op's output.
};

std::string_view toString(VariableType kind);

}  // namespace tapeless
