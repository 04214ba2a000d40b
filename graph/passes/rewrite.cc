// Rewrites a whole program. What the inputs rule out is dead: it is left out, with all that reads
// it.

#include <algorithm>

#include "graph/control/branch_ops.h"
#include "graph/dependencies.h"
#include "graph/passes/rebuild.h"
#include "graph/passes/rewriter.h"
#include "tapeless/graph/op_adapter.h"

namespace tapeless {
namespace {

std::vector<TensorType> typesOfInputs(const Program& program, std::span<const KnownInput> inputs) {
  std::vector<TensorType> types;
  types.reserve(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    types.push_back(
        {program.graph->type(program.inputs[i]).dtype, inputs[i].shape.value_or(Shape{0})});
  }
  return types;
}

class ProgramRewriter {
 public:
  ProgramRewriter(const Program& source, std::span<const KnownInput> inputs, LoopRule loopRule)
      : source_(source),
        rebuilder_(source, typesOfInputs(source, inputs)),
        graph_(rebuilder_.to()),
        rewriter_(graph_, loopRule) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      const ValueId id = source.inputs[i];
      if (!inputs[i].shape) rebuilder_.map(id, kNoValue);
      if (inputs[i].data == nullptr) continue;
      rebuilder_.map(id, graph_.addLeaf(Value::constant(*inputs[i].data)));
      graph_.setLabel(rebuilder_.copyOf(id), source.graph->value(id).name);
    }
  }

  Specialized run() && {
    rebuilder_.visit(rebuilder_.neededNodes(), [&](Rebuilder&, const Node& node) {
      ValueIds outputs = visit(node);
      origins_.resize(graph_.nodeCount(), source_.graph->value(node.firstOutput).node);
      outputs.resize(node.outputCount, kNoValue);
      return outputs;
    });
    keepLoopsThatMayRaise();
    Specialized result{rebuilder_.finish()};
    for (const ValueId output : source_.outputs) {
      result.deadOutputs.push_back(rebuilder_.copyOf(output) == kNoValue);
    }
    result.firstOpenNode = firstOpenNode(result.program);
    return result;
  }

 private:
  /// With the failing branch left out, the results of such a loop may not need it any more.
  void keepLoopsThatMayRaise() {
    for (NodeId id = 0; id < graph_.nodeCount(); ++id) {
      const Loop* loop = opAs<Loop>(*graph_.node(id).op);
      if (loop != nullptr && !loop->body->checks.empty()) {
        rebuilder_.addCheck(graph_.node(id).outputs().back());
      }
    }
  }

  std::optional<NodeId> firstOpenNode(const Program& result) const {
    const auto isOpen = [&](ValueId id) { return graph_.type(id).shape.hasUnknownDimension(); };
    bool hasAny = false;
    for (ValueId id = 0; id < graph_.valueCount(); ++id) hasAny |= isOpen(id);
    if (!hasAny) return std::nullopt;
    for (const NodeId id : neededNodes(graph_, result.roots())) {
      if (std::ranges::any_of(graph_.node(id).outputs(), isOpen)) return origins_[id];
    }
    return std::nullopt;
  }

  /// The value of a BOOL scalar, if it is known.
  std::optional<bool> truthOf(ValueId id) const {
    const Value& value = graph_.value(id);
    if (value.kind != VariableType::CONSTANT) return std::nullopt;
    return value.array.item<bool>();
  }

  ValueIds visitAllOf(const AllOf& all, const ValueIds& predicates) {
    AllOf rest;
    ValueIds unknown;
    for (size_t i = 0; i < predicates.size(); ++i) {
      if (predicates[i] == kNoValue) return {rebuilder_.addBool(false)};
      if (const std::optional<bool> truth = truthOf(predicates[i])) {
        if (*truth != (all.expected[i] == 1)) return {rebuilder_.addBool(false)};
        continue;
      }
      unknown.push_back(predicates[i]);
      rest.expected.push_back(all.expected[i]);
    }
    if (unknown.empty()) return {rebuilder_.addBool(true)};
    if (unknown.size() == 1 && rest.expected[0] == 1) return unknown;
    return graph_.addNode(makeOp(std::move(rest)), std::move(unknown));
  }

  /// The side of a `Choose` that it must give, if that is clear.
  std::optional<ValueId> onlySide(const ValueIds& inputs) const {
    if (inputs[1] == kNoValue || inputs[1] == inputs[2]) return inputs[2];
    if (inputs[2] == kNoValue) return inputs[1];
    if (inputs[0] == kNoValue) return kNoValue;
    if (const std::optional<bool> flag = truthOf(inputs[0])) return inputs[*flag ? 1 : 2];
    return std::nullopt;
  }

  /// Gives nothing for a node that is dead.
  ValueIds visit(const Node& node) {
    ValueId guard = rebuilder_.copyOf(node.guard);
    if (node.guard != kNoValue) {
      if (guard == kNoValue || truthOf(guard) == false) return {};
      if (truthOf(guard) == true) guard = kNoValue;
    }
    rewriter_.guard = guard;
    ValueIds inputs = rebuilder_.copiesOf(node.inputs);
    const OpTraits::Kind kind = node.op->traits().kind;
    if (const Raise* raise = inputs.empty() ? opAs<Raise>(*node.op) : nullptr) {
      // One that is now sure to run throws at once, unless an earlier one may throw first. One that
      // had no guard stays: it may be the body of a loop that runs no iteration.
      if (node.guard != kNoValue && guard == kNoValue && !mayHaveRaised_) raise->throwError();
      mayHaveRaised_ = true;
      return rebuilder_.keep(node, guard);
    }
    if (kind == OpTraits::Kind::AllOf) return visitAllOf(*opAs<AllOf>(*node.op), inputs);
    if (kind == OpTraits::Kind::Choose) {
      if (const std::optional<ValueId> side = onlySide(inputs)) return {*side};
    }
    if (std::ranges::count(inputs, kNoValue) > 0) return {};
    try {
      return graph_.addNode(node.op, std::move(inputs));
    } catch (Error& error) {
      node.explain(error);
      if (guard == kNoValue) throw;
      rebuilder_.raiseUnder(guard, error);
      mayHaveRaised_ = true;
      return {};
    }
  }

  const Program& source_;
  Rebuilder rebuilder_;
  Graph& graph_;
  Rewriter rewriter_;
  std::vector<NodeId> origins_;  ///< For each new node, the node of the source that it came from.
  bool mayHaveRaised_ = false;
};

}  // namespace

Specialized rewrite(const Program& program, std::span<const KnownInput> inputs, LoopRule loopRule) {
  return ProgramRewriter(program, inputs, loopRule).run();
}

}  // namespace tapeless
