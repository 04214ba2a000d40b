#pragma once

#include <optional>
#include <span>

#include "graph/program.h"

namespace tapeless {

/// `program` for inputs of these shapes; none stands for a dead input. Its nodes have been through
/// a `Rewriter`, and its switches and merges have become guards. Sizes remain unknown only where
/// they depend on data. An error that is found in a branch is thrown if that branch is taken.
/// `constants`, if given, has the data of those inputs that are the same in every run.
Program specialize(const Program& program, std::span<const std::optional<Shape>> inputShapes,
                   std::span<const NDArray* const> constants = {});

}  // namespace tapeless
