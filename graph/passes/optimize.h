#pragma once

#include <optional>
#include <span>

#include "graph/program.h"

namespace tapeless {

/// Runs, in order, every pass that turns one program into another. The result is for inputs of
/// these shapes, of which none stands for a dead input, and is ready to be fused and planned.
Program optimize(const Program& program, std::span<const std::optional<Shape>> inputShapes);

}  // namespace tapeless
