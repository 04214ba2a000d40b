#include <algorithm>
#include <map>
#include <set>

#include "graph/control/branch_ops.h"
#include "ops/building/toolkit.h"
#include "ops/control/subgraphs.h"
#include "tapeless/ops/control/control_flow.h"

namespace tapeless {
namespace {

/// While it lives, what new nodes take from outside a branch goes through a switch first.
class BranchScope {
 public:
  explicit BranchScope(const SDVariable& predicate)
      : graph_(predicate.graph()),
        predicate_(predicate.id()),
        outer_(graph_.exchangeInterceptor(
            [this](const OpPtr& op, ValueIds inputs) { return add(op, std::move(inputs)); })) {}
  ~BranchScope() { graph_.exchangeInterceptor(std::move(outer_)); }
  BranchScope(const BranchScope&) = delete;
  BranchScope& operator=(const BranchScope&) = delete;

  Vars build(bool side, const Body<>& body) {
    side_ = side;
    inside_.clear();
    ValueIds results = idsOf(graph_, body());
    for (ValueId& result : results) result = routed(result);
    return variablesOf(graph_, results);
  }

 private:
  ValueIds addInOuterScope(const OpPtr& op, ValueIds inputs) {
    if (outer_) return outer_(op, std::move(inputs));
    std::vector<TensorType> types = op->infer(graph_.inferContext(inputs));
    return graph_.appendNode(op, std::move(inputs), std::move(types));
  }

  ValueId routed(ValueId id) {
    if (inside_.contains(id)) return id;
    ValueIds& sides = switches_[id];
    if (sides.empty() || graph_.value(sides[0]).retired) {
      sides = addInOuterScope(makeOp(Switch{}), {id, predicate_});
    }
    return *inside_.insert(sides[side_ ? 1 : 0]).first;
  }

  ValueIds add(const OpPtr& op, ValueIds inputs) {
    // One routed input is enough to put a node in the branch, so literals are spared if they can
    // be. A merge needs only one live input, so it is another matter.
    const auto isLiteral = [&](ValueId id) { return graph_.value(id).isLiteral(); };
    const bool routesAll =
        std::ranges::all_of(inputs, isLiteral) || op->traits().kind == OpTraits::Kind::Merge;
    for (ValueId& input : inputs) {
      if (routesAll || !isLiteral(input)) input = routed(input);
    }
    const bool isGuarded = !inputs.empty();
    ValueIds outputs = addInOuterScope(op, std::move(inputs));
    if (isGuarded) inside_.insert(outputs.begin(), outputs.end());
    return outputs;
  }

  Graph& graph_;
  ValueId predicate_;
  Graph::Interceptor outer_;
  bool side_ = true;
  std::set<ValueId> inside_;  ///< What is dead unless this side is taken.
  std::map<ValueId, ValueIds> switches_;
};

}  // namespace

Vars control::ifCond(const SDVariable& condition, const Body<>& ifTrue, const Body<>& ifFalse) {
  return choose(
      condition, [&] { return callUserCode(condition.graph(), ifTrue); },
      [&] { return callUserCode(condition.graph(), ifFalse); });
}

Vars control::choose(const SDVariable& condition, const Body<>& ifTrue, const Body<>& ifFalse) {
  Graph& graph = condition.graph();
  Switch::infer(graph.inferContext(ValueIds(2, condition.id())));
  Vars whenTrue;
  Vars whenFalse;
  {
    BranchScope scope(condition);
    whenTrue = scope.build(true, ifTrue);
    whenFalse = scope.build(false, ifFalse);
  }
  if (whenTrue.size() != whenFalse.size()) {
    throw ValueError("one branch gives ", whenTrue.size(), " results, and the other ",
                     whenFalse.size());
  }
  Vars results;
  for (size_t i = 0; i < whenTrue.size(); ++i) {
    results.push_back(SDBase(graph).merge(whenTrue[i], whenFalse[i]));
  }
  return results;
}

}  // namespace tapeless
