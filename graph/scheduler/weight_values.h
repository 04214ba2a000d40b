#pragma once

#include <span>
#include <vector>

#include "graph/program.h"

namespace tapeless {

/// Marks the values of an optimised program that follow from weights and constants alone, and are
/// worth keeping from run to run: those that take at most a few times the bytes of their origins.
/// One in a branch counts too, unless computing it could fail.
std::vector<bool> findWeightValues(const Program& program, std::span<const NodeId> nodes,
                                   std::span<const Operand> inputs, bool surelyRuns);

}  // namespace tapeless
