#include "graph/passes/optimize.h"

#include "graph/passes/specialize.h"
#include "graph/passes/trim_loops.h"

namespace tapeless {

Program optimize(const Program& program, std::span<const std::optional<Shape>> inputShapes) {
  Program trimmed = trimLoops(specialize(program, inputShapes));
  if (!hasSpecializedLoop(*trimmed.graph)) return trimmed;
  // Only now is it clear what each loop needs, and so what can leave it.
  return trimLoops(specialize(trimmed, inputShapes));
}

}  // namespace tapeless
