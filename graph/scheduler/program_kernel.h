#pragma once

#include "graph/program.h"

namespace tapeless {

/// A whole program as one kernel, whose scratch memory is the program's arena and whose
/// preparations are the plan's. It overwrites the inputs that the program updates. A program that
/// cannot be planned ahead, or is not to be optimised, gives a kernel that allocates.
Kernel bindProgram(const Subgraph& program, const BindContext& context, bool surelyRuns);

}  // namespace tapeless
