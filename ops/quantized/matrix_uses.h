#pragma once

#include <optional>

#include "tapeless/graph/graph.h"

namespace tapeless {

/// For each value that products or gathers read as a matrix, also transposed or inside a loop, the
/// axis that they read it along: that of a sum's terms, or that of a table's rows. If they differ,
/// it is 1.
std::vector<std::optional<int64_t>> findReadingAxes(const Graph& graph);

}  // namespace tapeless
