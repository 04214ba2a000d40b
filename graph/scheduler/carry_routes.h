#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "graph/program.h"

namespace tapeless {

/// Where a loop keeps the next value of a carry. All but the first kind move the carry from
/// iteration to iteration, which saves copying it.
struct CarryRoute {
  enum class Kind : uint8_t {
    InPlace,    ///< The body updates it, in the loop's output.
    TakesOver,  ///< It is the carry `other`, where that lies.
    Ring,       ///< The body writes it to the next of `other` buffers, in turn.
    NextSlot,   ///< The stack `other` has each value that the body reads, so it is written there.
    ThisSlot,   ///< It is what the body writes to the stack `other`.
  };

  Kind kind = Kind::InPlace;
  size_t other = 0;
};

/// For a body whose first inputs and outputs are the carries, and whose other outputs are stacked.
std::vector<CarryRoute> routeCarries(const Program& body, size_t carries);

}  // namespace tapeless
