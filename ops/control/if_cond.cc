#include <algorithm>
#include <unordered_map>
#include <vector>

#include "graph/control/branch_ops.h"
#include "graph/control/value_liveness.h"
#include "ops/building/toolkit.h"
#include "ops/control/subgraphs.h"
#include "tapeless/ops/control/control_flow.h"

namespace tapeless {
namespace {

/// While it lives, what new nodes take from outside a branch goes through a switch first. One
/// switch is enough however deeply branches nest, since its predicate is alive only in the branch
/// around it.
class BranchScope {
 public:
  explicit BranchScope(const SDVariable& predicate)
      : graph_(predicate.graph()),
        predicate_(predicate.id()),
        outer_(graph_.exchangeInterceptor(Entry{this})),
        parent_(outer_.target<Entry>() != nullptr ? outer_.target<Entry>()->scope : nullptr),
        nest_(parent_ != nullptr ? parent_->nest_ : &ownNest_) {}
  ~BranchScope() {
    for (std::vector<Route>* routes : extended_) {
      if (!routes->empty() && routes->back().scope == this) routes->pop_back();
    }
    graph_.exchangeInterceptor(std::move(outer_));
  }
  BranchScope(const BranchScope&) = delete;
  BranchScope& operator=(const BranchScope&) = delete;

  Vars build(bool side, const Body<>& body) {
    if (parent_ != nullptr) predicate_ = parent_->routed(predicate_);
    const ValueLiveness::Premise isTaken(graph_, predicate_, side);
    side_ = side;
    branch_ = ++nest_->branchCount;
    ValueIds results = idsOf(graph_, body());
    for (ValueId& result : results) result = routed(result);
    return variablesOf(graph_, results);
  }

 private:
  /// The interceptor, by whose type a scope knows that it lies directly in another.
  struct Entry {
    BranchScope* scope;
    ValueIds operator()(const OpPtr& op, ValueIds inputs) const {
      return scope->add(op, std::move(inputs));
    }
  };

  /// The switch that takes a value into the branches of an open scope.
  struct Route {
    const BranchScope* scope;
    ValueId whenFalse;
    ValueId taken() const { return whenFalse + (scope->side_ ? 1 : 0); }
  };

  /// What scopes that lie directly in each other share.
  struct Nest {
    const Graph::Interceptor& outside;
    /// Branches are numbered as they begin, so those inside an open one have higher numbers.
    int64_t branchCount = 0;
    std::unordered_map<ValueId, int64_t> branchOf = {};  ///< Without which the value is dead.
    std::unordered_map<ValueId, std::vector<Route>> routes = {};  ///< The innermost comes last.
  };

  ValueIds addOutside(const OpPtr& op, ValueIds inputs) {
    if (nest_->outside) return nest_->outside(op, std::move(inputs));
    std::vector<TensorType> types = op->infer(graph_.inferContext(inputs));
    return graph_.appendNode(op, std::move(inputs), std::move(types));
  }

  bool isInside(ValueId id) const {
    const auto found = nest_->branchOf.find(id);
    return found != nest_->branchOf.end() && found->second >= branch_;
  }

  ValueId routed(ValueId id) {
    if (isInside(id)) return id;
    std::vector<Route>& routes = nest_->routes[id];
    while (!routes.empty() && graph_.value(routes.back().whenFalse).retired) routes.pop_back();
    if (routes.empty() || routes.back().scope != this) {
      // Going on from the nearest switch lets the gradients add up inside the branches.
      const ValueId source = routes.empty() ? id : routes.back().taken();
      extended_.push_back(&routes);
      routes.push_back({this, addOutside(makeOp(Switch{}), {source, predicate_})[0]});
    }
    const ValueId taken = routes.back().taken();
    nest_->branchOf[taken] = branch_;
    return taken;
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
    ValueIds outputs = addOutside(op, std::move(inputs));
    for (const ValueId output : outputs) {
      if (isGuarded) nest_->branchOf[output] = branch_;
    }
    return outputs;
  }

  Graph& graph_;
  ValueId predicate_;
  Graph::Interceptor outer_;
  BranchScope* parent_;
  Nest ownNest_{outer_};  ///< Used only by the outermost scope.
  Nest* nest_;
  bool side_ = true;
  int64_t branch_ = 0;
  std::vector<std::vector<Route>*> extended_;  ///< The lists that it has added a route to.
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
