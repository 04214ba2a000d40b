#include "ops/composing/replacement.h"

#include <algorithm>

#include "graph/calls.h"
#include "graph/control/value_liveness.h"
#include "ops/composing/substitution.h"
#include "ops/control/gradient_blocks.h"

namespace tapeless {
namespace {

/// `roots`, and all that they depend on.
ValueSet coneOf(const Graph& graph, const ValueIds& roots) {
  ValueSet cone;
  neededNodes(graph, roots, [&](ValueId id) {
    cone.insert(id);
    return false;
  });
  return cone;
}

/// `next`, computed exactly when `old` is, as a merge needs to tell which branch was taken.
SDVariable aliveLike(const SDVariable& old, const SDVariable& next) {
  ValueLiveness& alive = ValueLiveness::keptBy(old.graph());
  if (alive.of(next.id()) == alive.of(old.id())) return next;
  if (alive.follows(next.id(), alive.of(old.id()))) return after(next, old);
  throw ValueError("the value ", next, " lies in a branch that ", old, " does not");
}

class Edit {
 public:
  Edit(const SDVariable& old, const SDVariable& next)
      : graph_(old.graph()), old_(old.id()), next_(next.id()) {
    const std::vector<NodeId> expression = neededNodes(graph_, ValueIds{next_});
    inner_ = dependentsAmong(graph_, expression, {old_});
    for (const NodeId id : liveNodes(graph_)) {
      if (!std::ranges::binary_search(expression, id)) others_.push_back(id);
    }
    edited_ = dependentsAmong(graph_, others_, {old_});
    edited_.erase(old_);
  }

  bool isEmpty() const { return edited_.empty(); }

  std::vector<NodeId> readers() const {
    std::vector<NodeId> nodes = others_;
    std::erase_if(nodes, [&](NodeId id) { return !edited_.contains(graph_.node(id).firstOutput); });
    return nodes;
  }

  /// A value on the way from the old to the new one cannot see the edit. So nothing else may use
  /// it.
  void requireNoCycle() const {
    ValueIds users = graph_.losses;
    users.insert(users.end(), graph_.outputs.begin(), graph_.outputs.end());
    for (const NodeId id : others_) {
      for (const ValueId result : graph_.node(id).outputs()) {
        const bool watches = behindWatchers(graph_, result) != result;
        if (graph_.isNamed(result) && !watches) users.push_back(result);
      }
    }
    neededNodes(graph_, users, [&](ValueId id) {
      if (id == old_ || id == next_) return true;
      if (!inner_.contains(id) || !graph_.isNamed(id)) return false;
      throw ValueError("that would be a cycle: the new value depends on ",
                       graph_.value(id).describe(),
                       ", which reads the old one and is used elsewhere too");
    });
  }

  /// The derivatives that go through the old value, and so lack the new one's part. Throws
  /// ValueError if one is in use.
  ValueIds staleDerivatives() const {
    const ValueSet earlier = coneOf(graph_, {old_, next_});
    ValueSet stale;
    for (const NodeId id : others_) {
      const ValueId result = graph_.node(id).firstOutput;
      if (!graph_.isNamed(result) || !isDerivative(graph_, result)) continue;
      const ValueIds inputs = inputsOfCall(graph_, result);
      if (std::ranges::any_of(inputs, [&](ValueId x) { return edited_.contains(x); }) &&
          std::ranges::any_of(inputs,
                              [&](ValueId x) { return x != old_ && earlier.contains(x); })) {
        stale.insert(result);
      }
    }
    const auto requireUnused = [&](const ValueIds& used) {
      for (const ValueId id : used) {
        if (!stale.contains(id)) continue;
        throw ValueError("the derivative ", graph_.value(id).describe(),
                         " goes through it, and would be wrong. Edit before you differentiate");
      }
    };
    for (const NodeId id : liveNodes(graph_)) requireUnused(graph_.node(id).inputs);
    requireUnused(graph_.losses);
    requireUnused(graph_.outputs);
    return {stale.begin(), stale.end()};
  }

 private:
  const Graph& graph_;
  ValueId old_;
  ValueId next_;
  ValueSet inner_;              ///< What the new value is computed by from the old one.
  std::vector<NodeId> others_;  ///< The nodes that the new value does not need.
  ValueSet edited_;
};

}  // namespace

void replaceValue(const SDVariable& old, const SDVariable& next, bool isMarked) {
  Graph& graph = old.graph();
  if (graph.openBodies > 0) throw ValueError("a graph cannot be edited from inside a body");
  if (old.isSameAs(next)) return;
  const Edit edit(old, next);
  edit.requireNoCycle();
  if (edit.isEmpty() && !isMarked && std::ranges::count(graph.losses, old.id()) == 0 &&
      std::ranges::count(graph.outputs, old.id()) == 0) {
    throw ValueError("nothing reads ", old,
                     ", but for what the new value depends on. That would be a cycle, or no edit");
  }
  const ValueIds stale = edit.staleDerivatives();
  Substitution substitution(graph, graph);
  const SDVariable standIn = aliveLike(old, next);
  graph.setLabel(standIn.id(), graph.value(next.id()).name);
  substitution.bind(old.id(), standIn);
  substitution.overwrite(edit.readers());
  for (const ValueId id : stale) graph.retire(id);
  std::ranges::replace(graph.outputs, old.id(), next.id());
  redirectLoss(graph.losses, old.id(), next.id());
}

void redirectLoss(ValueIds& losses, ValueId old, ValueId next) {
  if (std::ranges::count(losses, old) == 0) return;
  std::erase(losses, next);
  std::ranges::replace(losses, old, next);
}

}  // namespace tapeless
