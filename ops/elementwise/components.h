#pragma once

#include <functional>

#include "ops/building/toolkit.h"

/// Rewrites for arrays whose last axis is short, as that of positions in space is. Each of its
/// *components* becomes an array of its own, so that vectors run along the other axes. The result
/// is a concat of them, which is made only if something needs it whole.
namespace tapeless {

/// Empty unless `x` is a concat of them, and they are long enough for that to pay.
Vars componentsOf(const SDVariable& x);

/// For any element-wise op, which `apply` adds. It starts where the result is larger than every
/// input, as the differences of all pairs are, and goes on wherever an input is such a concat.
/// Null for any other case.
SDVariable applyByComponent(const Rewrite& r, const std::function<SDVariable(const Vars&)>& apply);

/// A reduction of such a result over the marked axes, which it keeps. Null for any other input.
SDVariable reduceByComponent(kernels::Reduction reduction, const SDVariable& x,
                             const std::vector<bool>& reduced);

}  // namespace tapeless
