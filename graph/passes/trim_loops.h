#pragma once

#include "graph/program.h"

namespace tapeless {

/// A specialised program without the carries, slices, invariants and stacks of its loops that
/// nothing needs. A gradient asks for every stack that it might use, and relies on this.
Program trimLoops(Program program);

bool hasSpecializedLoop(const Graph& graph);

}  // namespace tapeless
