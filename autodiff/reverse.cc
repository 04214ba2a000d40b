#include "autodiff/reverse.h"

#include <algorithm>
#include <unordered_map>

#include "autodiff/branch_gradients.h"
#include "autodiff/subgraph_gradients.h"
#include "graph/dependencies.h"
#include "ops/building/toolkit.h"

namespace tapeless {
namespace {

bool passesGradient(const Node& node, const std::unordered_set<ValueId>& active) {
  return std::ranges::any_of(node.inputs, [&](ValueId input) { return active.contains(input); }) &&
         node.op->traits().kind != OpTraits::Kind::StopGradient;
}

void differentiateComposite(GradContext& g) {
  Vars inputs;
  Vars xs;
  for (size_t i = 0; i < g.inputCount(); ++i) {
    // Each is a new variable, so that the sweep stops there.
    inputs.push_back(g.input(i).sd().identity(g.input(i)));
    if (g.needs(i)) xs.push_back(inputs.back());
  }
  Vars ys;
  Vars dys;
  Vars outputs;
  g.reach().buildForward([&] { outputs = g.composite()(inputs); });
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!g.hasDy(i)) continue;
    ys.push_back(outputs[i]);
    dys.push_back(g.wideDy(i));
  }
  const std::vector<GradientSum> sums = backpropagate(g.reach(), ys, dys, xs);
  for (size_t i = 0, next = 0; i < inputs.size(); ++i) {
    if (g.needs(i) && !sums[next++].empty()) g.set(i, sums[next - 1].unroundedTotal(inputs[i]));
  }
}

/// What `ys` need, but for what is older than all `xs` and so cannot depend on them. A sweep over
/// one block of a large graph then costs only that block.
std::vector<NodeId> nodesBetween(const Graph& graph, const ValueIds& xs, const ValueIds& ys) {
  return neededNodes(graph, ys,
                     [oldest = graph.firstPossibleReader(std::ranges::min(xs))](ValueId id) {
                       return id < oldest;
                     });
}

class ReverseSweep {
 public:
  ReverseSweep(Graph& graph, Reach& reach, const ValueIds& ys, const ValueIds& xs)
      : graph_(graph),
        reach_(reach),
        nodes_(nodesBetween(graph, xs, ys)),
        branches_(graph),
        active_(activeValues(graph, nodes_, xs)) {}

  const GradientSum& sumOf(ValueId id) { return sums_[id]; }

  void seed(const SDVariable& x, const SDVariable& gradient) {
    reach_.adopt(gradient);
    sums_[x.id()].add(gradient);
  }

  void run() {
    for (auto id = nodes_.rbegin(); id != nodes_.rend(); ++id) {
      const Node& node = graph_.node(*id);
      const auto hasGradient = [&](ValueId output) { return !sums_[output].empty(); };
      if (!passesGradient(node, active_) || std::ranges::none_of(node.outputs(), hasGradient)) {
        continue;
      }
      const CallScope call(graph_, node.call ? node.call : graph_.currentCall);
      try {
        visit(node);
      } catch (Error& error) {
        node.explain(error);
        throw;
      }
    }
  }

 private:
  /// The gradient of an input so far, for a rule that goes on adding to it. Null if there is none.
  SDVariable takeTotal(const Node& node, size_t input) {
    if (!branches_.runsWheneverAlive(node, input)) return {};
    const ValueId id = node.inputs[input];
    return std::exchange(sums_[id], {}).unroundedTotal({graph_, id});
  }

  /// `node` again, on inputs that are marked with the reach of their gradients. A rule that
  /// multiplies a gradient by an input makes the next derivative of that input 0 wherever it was
  /// not read. Without the marks that 0 would count as computed. The planner merges the two nodes.
  const Node* withReadsMarked(const Node& node, const Vars& dys) {
    const auto isPartial = [&](const SDVariable& dy) {
      return !dy.isNull() && !reach_.maskOf(dy).isNull();
    };
    if (reach_.order() == Reach::Order::Last || node.op->traits().kind != OpTraits::Kind::Opaque ||
        !node.op->isBuiltIn() || std::ranges::none_of(dys, isPartial)) {
      return &node;
    }
    std::vector<bool> isFloat;
    for (const ValueId input : node.inputs) isFloat.push_back(isFloating(graph_.type(input).dtype));
    GradContext trial(graph_, reach_, node, dys, std::move(isFloat));
    applyRule(node, trial);
    ValueIds inputs = node.inputs;
    for (const GradContext::Contribution& given : trial.contributions()) {
      if (given.accumulator) continue;
      reach_.adopt(given.term);
      inputs[given.input] = readWhere(reach_.maskOf(given.term), trial.input(given.input)).id();
    }
    if (inputs == node.inputs) return &node;
    return graph_.producer(graph_.addNode(node.op, inputs)[0]);
  }

  static void applyRule(const Node& node, GradContext& context) {
    node.op->gradient(context);
    if (context.composite()) differentiateComposite(context);
  }

  void visit(const Node& node) {
    const OpTraits::Kind kind = node.op->traits().kind;
    Vars dys;
    for (const ValueId output : node.outputs()) {
      dys.push_back(kind == OpTraits::Kind::Switch
                        ? SDVariable()
                        : sums_[output].unroundedTotal({graph_, output}));
    }
    std::vector<bool> needed;
    for (const ValueId input : node.inputs) needed.push_back(active_.contains(input));
    const Loop* loop = opAs<Loop>(*node.op);
    const Recompute* block = opAs<Recompute>(*node.op);
    const Node& read = loop != nullptr || block != nullptr ? node : *withReadsMarked(node, dys);
    GradContext context(graph_, reach_, read, std::move(dys), std::move(needed));

    if (kind == OpTraits::Kind::Switch) {
      BranchGradients::ofSwitch(context, sums_[node.firstOutput], sums_[node.firstOutput + 1]);
    } else if (kind == OpTraits::Kind::Merge) {
      BranchGradients::ofMerge(context);
    } else if (loop != nullptr) {
      loopGradient(*loop, context, [&](size_t input) { return takeTotal(node, input); });
    } else if (block != nullptr) {
      recomputeGradient(*block, context);
    } else {
      applyRule(node, context);
    }
    for (const GradContext::Contribution& given : context.contributions()) {
      if (!given.accumulator) reach_.adopt(given.term);
      branches_.addWhileAlive(node, given, sums_[node.inputs[given.input]]);
    }
  }

  Graph& graph_;
  Reach& reach_;
  std::vector<NodeId> nodes_;
  BranchGradients branches_;
  std::unordered_set<ValueId> active_;  ///< Floating or complex, and depending on some x.
  std::unordered_map<ValueId, GradientSum> sums_;
};

/// Without reading `x` if that can be avoided, since it may be a placeholder that nobody feeds.
SDVariable zerosFor(const SDVariable& x) {
  if (x.getShape().hasUnknownDimension()) return x.sd().zerosLike(x);
  return broadcastTo(numberLike(x, 0), Sizes(x.getShape()).toVariable(x.graph()));
}

}  // namespace

std::unordered_set<ValueId> activeValues(const Graph& graph, std::span<const NodeId> nodes,
                                         const ValueIds& xs) {
  std::unordered_set<ValueId> active(xs.begin(), xs.end());
  for (const NodeId id : nodes) {
    const Node& node = graph.node(id);
    if (!passesGradient(node, active)) continue;
    for (const ValueId output : node.outputs()) {
      if (kFloatingOrComplex.contains(graph.type(output).dtype)) active.insert(output);
    }
  }
  return active;
}

std::vector<GradientSum> backpropagate(const Vars& ys, const Vars& dys, const Vars& xs) {
  if (xs.empty()) return {};
  Reach reach(xs[0].graph(), Reach::Order::Last);
  return backpropagate(reach, ys, dys, xs);
}

std::vector<GradientSum> backpropagate(Reach& reach, const Vars& ys, const Vars& dys,
                                       const Vars& xs, const Vars& totals) {
  if (xs.empty()) return {};
  Graph& graph = xs[0].graph();
  ReverseSweep sweep(graph, reach, idsOf(graph, ys), idsOf(graph, xs));
  for (size_t i = 0; i < totals.size(); ++i) {
    if (!totals[i].isNull()) sweep.seed(xs[i], totals[i]);
  }
  for (size_t i = 0; i < ys.size(); ++i) sweep.seed(ys[i], dys[i]);
  sweep.run();
  std::vector<GradientSum> sums;
  for (const SDVariable& x : xs) sums.push_back(sweep.sumOf(x.id()));
  return sums;
}

Vars vectorJacobianProduct(const Vars& ys, const Vars& dys, const Vars& xs, const Vars& masks) {
  for (const SDVariable& y : ys) require(y, kFloatingOrComplex);
  for (const SDVariable& x : xs) require(x, kFloatingOrComplex);
  if (xs.empty()) return {};
  Reach reach(xs[0].graph(), Reach::Order::Any);
  for (size_t i = 0; i < masks.size(); ++i) reach.declare(dys[i], masks[i]);
  const std::vector<GradientSum> sums = backpropagate(reach, ys, dys, xs);
  Vars gradients;
  for (size_t i = 0; i < xs.size(); ++i) {
    gradients.push_back(sums[i].empty() ? zerosFor(xs[i]) : sums[i].total(xs[i]));
  }
  return gradients;
}

Vars onesLikeEach(const Vars& ys) {
  Vars ones;
  for (const SDVariable& y : ys) ones.push_back(y.sd().onesLike(require(y, kFloating)));
  return ones;
}

Vars gradientsOfSum(const Vars& ys, const Vars& xs) {
  return vectorJacobianProduct(ys, onesLikeEach(ys), xs);
}

}  // namespace tapeless
