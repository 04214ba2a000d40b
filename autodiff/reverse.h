#pragma once

#include <span>
#include <unordered_set>
#include <vector>

#include "autodiff/gradient_sum.h"

/// Reverse mode, as a transform that adds ordinary nodes to the graph of its arguments.
/// The caller sets that graph's current call.
namespace tapeless {

/// The gradients, with respect to `xs`, of the sum of all elements of ys[i] * dys[i]. They are not
/// meant to be differentiated again.
std::vector<GradientSum> backpropagate(const Vars& ys, const Vars& dys, const Vars& xs);

/// The same for `dys` whose reach is known to `reach`, which then knows that of the results too.
/// The gradient of xs[i] is added to `totals[i]`, if there is one and it is not null.
std::vector<GradientSum> backpropagate(Reach& reach, const Vars& ys, const Vars& dys,
                                       const Vars& xs, const Vars& totals = {});

/// The same as variables, with zeros for an x that no y depends on. `masks`, if there are any, say
/// which elements of the ys are read at all. Throws TypeError unless every x and y is floating or
/// complex.
Vars vectorJacobianProduct(const Vars& ys, const Vars& dys, const Vars& xs, const Vars& masks = {});

/// The gradients of the sum of all elements of all `ys`.
Vars gradientsOfSum(const Vars& ys, const Vars& xs);

Vars onesLikeEach(const Vars& ys);

/// The values that a gradient can flow from to one of `xs`, among those of `nodes`.
std::unordered_set<ValueId> activeValues(const Graph& graph, std::span<const NodeId> nodes,
                                         const ValueIds& xs);

}  // namespace tapeless
