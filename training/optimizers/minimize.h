#pragma once

#include "graph/scheduler/runner.h"
#include "tapeless/ops/feeds.h"
#include "tapeless/training/optimizers/lbfgs.h"

namespace tapeless {

/// Minimises the marked losses over `variables`, or over all that they depend on if there are none.
/// It runs in training mode, with the same random numbers throughout. If it is stopped, or
/// fails on the way, the graph keeps the lowest point that it has reached.
MinimizeResult minimizeLosses(Graph& graph, const Feeds& feeds, const Lbfgs& options,
                              const ValueIds& variables, const ExecutionOptions& execution,
                              const StopToken* stop);

}  // namespace tapeless
