#include "graph/passes/specialize.h"

#include <algorithm>
#include <map>

#include "graph/control/branch_ops.h"
#include "graph/control/liveness.h"
#include "graph/dependencies.h"
#include "graph/passes/join_loops.h"
#include "graph/passes/rewriter.h"
#include "tapeless/graph/op_adapter.h"

namespace tapeless {
namespace {

class Specializer {
 public:
  Specializer(const Program& source, std::span<const std::optional<Shape>> inputShapes,
              std::span<const NDArray* const> constants)
      : from_(*source.graph), rewriter_(graph()), mapped_(from_.valueCount()) {
    for (size_t i = 0; i < source.inputs.size(); ++i) {
      const Value& input = from_.value(source.inputs[i]);
      const ValueId id =
          result_.addInput({input.type.dtype, inputShapes[i].value_or(Shape{0})}, input.name);
      mapped_[source.inputs[i]] = inputShapes[i] ? Mapped{id} : kDead;
      if (constants.empty() || constants[i] == nullptr) continue;
      mapped_[source.inputs[i]] = Mapped{graph().addLeaf(Value::constant(*constants[i]))};
      graph().setLabel(graph().valueCount() - 1, input.name);
    }
    const auto isInput = [&](ValueId id) { return mapped_[id].has_value(); };
    const std::vector<NodeId> nodes = neededNodes(from_, source.roots(), isInput);
    const JoinedLoops loops(from_, nodes);
    for (const NodeId id : nodes) visit(from_.node(id), loops.find(from_.node(id)));

    for (const ValueId output : source.outputs) result_.outputs.push_back(requireAlive(output));
    for (const auto& [input, value] : source.updates) {
      result_.updates.push_back({input, requireAlive(value)});
    }
    if (source.gate != kNoValue) result_.gate = requireAlive(source.gate);
    for (const ValueId check : source.checks) {
      if (lookUp(check).alive != Liveness::kNever) result_.checks.push_back(lookUp(check).id);
    }
  }

  Program take() && { return std::move(result_); }

 private:
  /// A value of the source: where it is in the result, and when it is alive.
  struct Mapped {
    ValueId id;
    Liveness::Id alive = Liveness::kAlways;
  };
  static constexpr Mapped kDead{kNoValue, Liveness::kNever};

  Graph& graph() const { return *result_.graph; }

  Mapped lookUp(ValueId id) {
    std::optional<Mapped>& entry = mapped_[id];
    if (!entry) entry = Mapped{graph().addLeaf(from_.value(id))};  // Only constants are left.
    return *entry;
  }

  ValueId addBool(bool value) const {
    return graph().addLeaf(Value::constant(NDArray::scalarOf(value)));
  }

  Liveness::Id when(const Mapped& predicate, bool expected) {
    if (predicate.alive == Liveness::kNever) return Liveness::kNever;
    const Value& value = graph().value(predicate.id);
    if (value.kind != VariableType::CONSTANT) {
      return liveness_.both(predicate.alive, liveness_.when(predicate.id, expected));
    }
    return value.array.item<bool>() == expected ? predicate.alive : Liveness::kNever;
  }

  ValueId addAllOf(const std::vector<Liveness::Test>& tests) {
    AllOf op;
    ValueIds predicates;
    for (const auto& [predicate, expected] : tests) {
      predicates.push_back(predicate);
      op.expected.push_back(expected ? 1 : 0);
    }
    return graph().appendNode(makeOp(op), predicates, {{DataType::BOOL, {}}})[0];
  }

  /// A BOOL scalar, computed on every run, that says whether `alive` holds.
  ValueId flagOf(Liveness::Id alive) {
    if (alive == Liveness::kAlways) return addBool(true);
    const auto& tests = liveness_.tests(alive);
    if (tests.size() == 1 && tests[0].expected) return tests[0].predicate;
    const auto [entry, isNew] = flags_.try_emplace(alive);
    if (isNew) entry->second = addAllOf(tests);
    return entry->second;
  }

  ValueId guardOf(Liveness::Id alive) {
    return alive == Liveness::kAlways ? kNoValue : flagOf(alive);
  }

  void raiseUnder(ValueId guard, const Error& error) {
    const CallScope noCall(graph(), nullptr);  // The error has its context already.
    const OpPtr raise = makeOp(Raise::copyOf(error));
    result_.checks.push_back(graph().appendNode(raise, {}, {{DataType::BOOL, {}}}, guard)[0]);
  }

  ValueId requireAlive(ValueId id) {
    const Mapped value = lookUp(id);
    if (value.alive == Liveness::kAlways) return value.id;
    const ValueError error = deadValueError(from_.value(id));
    if (value.alive != Liveness::kNever) {
      raiseUnder(addAllOf({{flagOf(value.alive), false}}), error);
      return value.id;
    }
    if (result_.checks.empty()) throw ValueError(error);
    raiseUnder(kNoValue, error);  // One of the checks before it may know a better reason.
    return graph().addLeaf(Value::constant(NDArray::zeros({}, from_.type(id).dtype)));
  }

  std::vector<Mapped> visitMerge(const Mapped& x, const Mapped& y) {
    if (x.alive == Liveness::kNever) return {y, {addBool(true), y.alive}};
    if (liveness_.both(x.alive, y.alive) == y.alive || y.alive == Liveness::kNever) {
      return {x, {addBool(false), x.alive}};
    }
    const Liveness::Id alive = liveness_.either(x.alive, y.alive, [&] {
      return Liveness::Test{addAllOf({{flagOf(x.alive), false}, {flagOf(y.alive), false}}), false};
    });
    const ValueId flag = flagOf(x.alive);
    rewriter_.guard = guardOf(alive);
    const ValueId chosen =
        x.id == y.id ? x.id : graph().addNode(makeOp(Choose{}), {flag, x.id, y.id})[0];
    const ValueId choice = addAllOf({{flag, false}});
    liveness_.noteChoice(choice, x.alive, y.alive);
    return {{chosen, alive}, {choice, alive}};
  }

  std::vector<Mapped> visitOrdinary(const Node& node, const std::vector<Mapped>& inputs) {
    Liveness::Id alive =
        node.guard == kNoValue ? Liveness::kAlways : when(lookUp(node.guard), true);
    ValueIds ids;
    for (const Mapped& input : inputs) {
      alive = liveness_.both(alive, input.alive);
      ids.push_back(input.id);
    }
    std::vector<Mapped> outputs(node.outputCount, kDead);
    if (alive == Liveness::kNever) return outputs;
    const ValueId guard = rewriter_.guard = guardOf(alive);
    try {
      const bool isRaise = opAs<Raise>(*node.op) != nullptr;  // Must not be folded or merged.
      ids = isRaise ? graph().appendNode(node.op, {}, {{DataType::BOOL, {}}}, guard)
                    : graph().addNode(node.op, std::move(ids));
    } catch (Error& error) {
      node.explain(error);
      if (guard == kNoValue) throw;
      raiseUnder(guard, error);
      return outputs;
    }
    // Where there are guards already, each reader has its own.
    if (node.guard != kNoValue) alive = Liveness::kAlways;
    for (size_t i = 0; i < ids.size(); ++i) outputs[i] = {ids[i], alive};
    return outputs;
  }

  std::vector<Mapped> outputsOf(const Node& node) {
    std::vector<Mapped> in;
    for (const ValueId id : node.inputs) in.push_back(lookUp(id));
    const auto isDead = [](const Mapped& value) { return value.alive == Liveness::kNever; };
    switch (node.op->traits().kind) {
      case OpTraits::Kind::Switch:
        return {{in[0].id, liveness_.both(in[0].alive, when(in[1], false))},
                {in[0].id, liveness_.both(in[0].alive, when(in[1], true))}};
      case OpTraits::Kind::Merge:
        return visitMerge(in[0], in[1]);
      case OpTraits::Kind::AllOf:
        if (std::ranges::any_of(in, isDead)) return {{addBool(false)}};
        break;
      case OpTraits::Kind::Choose:
        if (isDead(in[1]) || isDead(in[2])) return {in[isDead(in[1]) ? 2 : 1]};
        break;
      default:
        break;
    }
    return visitOrdinary(node, in);
  }

  std::vector<Mapped> outputsOfJoined(Node node, const JoinedLoops::Joint& joint) {
    const auto [run, isFirst] = joinedRuns_.try_emplace(joint.id);
    node.op = joint.op;
    node.outputCount = static_cast<int32_t>(joint.outputs.back() + 1);
    if (isFirst) run->second = outputsOf(node);
    std::vector<Mapped> outputs;
    for (const size_t position : joint.outputs) outputs.push_back(run->second[position]);
    return outputs;
  }

  void visit(const Node& node, const JoinedLoops::Joint* joint) {
    const CallScope call(graph(), node.call);
    const std::vector<Mapped> outputs =
        joint != nullptr ? outputsOfJoined(node, *joint) : outputsOf(node);
    for (int32_t i = 0; i < node.outputCount; ++i) {
      const ValueId id = node.firstOutput + i;
      if (!mapped_[id]) mapped_[id] = outputs[i];
      if (outputs[i].id != kNoValue) graph().setLabel(outputs[i].id, from_.value(id).name);
    }
  }

  const Graph& from_;
  Program result_;
  Rewriter rewriter_;
  std::vector<std::optional<Mapped>> mapped_;
  Liveness liveness_;
  std::map<Liveness::Id, ValueId> flags_;
  std::map<size_t, std::vector<Mapped>> joinedRuns_;
};

}  // namespace

Program specialize(const Program& program, std::span<const std::optional<Shape>> inputShapes,
                   std::span<const NDArray* const> constants) {
  return Specializer(program, inputShapes, constants).take();
}

}  // namespace tapeless
