#include <algorithm>
#include <map>

#include "graph/control/branch_ops.h"
#include "graph/control/value_liveness.h"
#include "graph/passes/passes.h"
#include "graph/passes/rebuild.h"
#include "tapeless/graph/op_adapter.h"

namespace tapeless {
namespace {

class BranchGuarder {
 public:
  explicit BranchGuarder(const Program& source)
      : source_(source),
        rebuilder_(source),
        nodes_(rebuilder_.neededNodes()),
        alive_(*source.graph, nodes_) {}

  Program run() && {
    rebuilder_.visit(nodes_, [&](Rebuilder&, const Node& node) { return visit(node); });
    for (const ValueId output : source_.outputs) requireAlive(output);
    for (const Program::Update& update : source_.updates) requireAlive(update.value);
    if (source_.gate != kNoValue) requireAlive(source_.gate);
    return rebuilder_.finish();
  }

 private:
  using Test = Liveness::Test;

  /// The tests are on values of the result.
  ValueId addAllOf(const std::vector<Test>& tests) const {
    if (tests.size() == 1 && tests[0].expected) return tests[0].predicate;
    AllOf op;
    ValueIds predicates;
    for (const auto& [predicate, expected] : tests) {
      predicates.push_back(predicate);
      op.expected.push_back(expected ? 1 : 0);
    }
    return rebuilder_.to().appendNode(makeOp(op), predicates, {{DataType::BOOL, {}}})[0];
  }

  /// A BOOL scalar, computed on every run, that says whether `condition` holds.
  ValueId flagOf(Liveness::Id condition) {
    if (condition == Liveness::kAlways || condition == Liveness::kNever) {
      return rebuilder_.addBool(condition == Liveness::kAlways);
    }
    if (const auto known = flags_.find(condition); known != flags_.end()) return known->second;
    std::vector<Test> tests = alive_.tests(condition);
    for (Test& test : tests) {
      if (test.predicate >= 0) {
        test.predicate = rebuilder_.copyOf(test.predicate);
      } else {
        test = {neitherSide_.at(ValueLiveness::mergeOf(test)), false};
      }
    }
    return flags_[condition] = addAllOf(tests);
  }

  ValueId guardOf(Liveness::Id condition) {
    return condition == Liveness::kAlways ? kNoValue : flagOf(condition);
  }

  void requireAlive(ValueId id) {
    if (alive_.of(id) == Liveness::kAlways) return;
    rebuilder_.raiseUnder(addAllOf({{flagOf(alive_.of(id)), false}}),
                          deadValueError(source_.graph->value(id)));
  }

  ValueIds visitMerge(const Node& node) {
    const Liveness::Id first = alive_.of(node.inputs[0]);
    const Liveness::Id second = alive_.of(node.inputs[1]);
    const ValueIds sides = rebuilder_.copiesOf(node.inputs);
    if (first == Liveness::kNever) return {sides[1], rebuilder_.addBool(true)};
    if (second == Liveness::kNever || alive_.both(first, second) == second) {
      return {sides[0], rebuilder_.addBool(false)};
    }
    const Liveness::Id either = alive_.of(node.firstOutput);
    const auto asksForThis = [&](const Test& test) {
      return ValueLiveness::mergeOf(test) == node.firstOutput;
    };
    const ValueId flag = flagOf(first);
    if (std::ranges::any_of(alive_.tests(either), asksForThis)) {
      neitherSide_[node.firstOutput] = addAllOf({{flag, false}, {flagOf(second), false}});
    }
    const ValueId choice = addAllOf({{flag, false}});
    if (sides[0] == sides[1]) return {sides[0], choice};
    return {rebuilder_.to().appendNode(makeOp(Choose{}), {flag, sides[0], sides[1]},
                                       {source_.graph->type(node.firstOutput)}, guardOf(either))[0],
            choice};
  }

  ValueIds visit(const Node& node) {
    const OpTraits::Kind kind = node.op->traits().kind;
    if (kind == OpTraits::Kind::Merge) return visitMerge(node);
    if (kind == OpTraits::Kind::Switch) {
      ValueIds sides = node.outputs();
      for (ValueId& side : sides) {
        side = alive_.of(side) == Liveness::kNever ? kNoValue : rebuilder_.copyOf(node.inputs[0]);
      }
      return sides;
    }
    const Liveness::Id condition = alive_.of(node.firstOutput);
    if (condition == Liveness::kNever) return ValueIds(node.outputCount, kNoValue);
    return rebuilder_.keep(node, guardOf(condition));
  }

  const Program& source_;
  Rebuilder rebuilder_;
  std::vector<NodeId> nodes_;
  ValueLiveness alive_;
  std::map<Liveness::Id, ValueId> flags_;
  /// For a merge of unrelated branches: whether both its inputs are dead.
  std::map<ValueId, ValueId> neitherSide_;
};

}  // namespace

Program guardBranches(Program program) {
  const bool branches = program.graph->hasNode([](const OpTraits& traits) {
    return traits.kind == OpTraits::Kind::Switch || traits.kind == OpTraits::Kind::Merge;
  });
  return branches ? BranchGuarder(program).run() : std::move(program);
}

}  // namespace tapeless
