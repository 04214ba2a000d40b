#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <utility>

#include "tapeless/ops/sd_variable.h"

namespace [[gnu::visibility("default")]] tapeless {

/// An input that may be left out: a variable, or else `{}`, `nullptr` or `std::nullopt`.
struct OptionalVariable {
  OptionalVariable() = default;
  OptionalVariable(std::nullptr_t /*none*/) {}
  OptionalVariable(std::nullopt_t /*none*/) {}
  OptionalVariable(SDVariable given) : variable(std::move(given)) {}

  std::span<const SDVariable> variables() const { return {&variable, variable.isNull() ? 0U : 1U}; }

  SDVariable variable;  ///< Null if it is left out.
};

}  // namespace tapeless
