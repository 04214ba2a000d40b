#pragma once

#include <functional>

#include "graph/control/loop.h"
#include "ops/control/gradient_blocks.h"
#include "tapeless/ops/primitive.h"

/// The gradient rules that differentiate a subgraph, which is why they are not beside their ops.
namespace tapeless {

/// A scan backwards over stacked values: an ordinary loop, which can be differentiated again.
/// `takeTotal` hands over an input's gradient so far, or null, to be added to in place.
void loopGradient(const Loop& loop, GradContext& g,
                  const std::function<SDVariable(size_t)>& takeTotal);

void recomputeGradient(const Recompute& block, GradContext& g);

}  // namespace tapeless
