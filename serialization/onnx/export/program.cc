// Writes a program's nodes in order. ONNX has no dead values, so each run of nodes that are alive
// under one condition becomes an If, whose other branch gives zeros that nothing reads.

#include <map>

#include "graph/control/liveness.h"
#include "graph/dependencies.h"
#include "serialization/onnx/export/site.h"

namespace tapeless::onnx::writing {
namespace {

using Kind = OpTraits::Kind;

const Translation* findTranslation(std::string_view primitive) {
  static const auto table = [] {
    std::map<std::string_view, const Translation*> byName;
    for (const Translations family :
         {elementwiseTranslations(), loopTranslations(), movementTranslations(),
          reductionTranslations(), windowTranslations()}) {
      for (const Translation& translation : family) byName[translation.primitive] = &translation;
    }
    return byName;
  }();
  const auto found = table.find(primitive);
  return found == table.end() ? nullptr : found->second;
}

class ProgramWriter {
 public:
  ProgramWriter(const Program& program, const Wires& inputs, Emitter& emitter, Refusals& refusals)
      : program_(program),
        graph_(*program.graph),
        emitter_(emitter),
        refusals_(refusals),
        alive_(graph_.valueCount(), Liveness::kAlways),
        lastReader_(graph_.valueCount(), kNoNode) {
    for (size_t i = 0; i < inputs.size(); ++i) wires_[program.inputs[i]] = inputs[i];
  }

  Wires write() {
    const std::vector<NodeId> nodes = neededNodes(graph_, program_.outputs);
    noteReaders(nodes);
    for (const NodeId id : nodes) add(id);
    flush();
    Wires outputs;
    for (const ValueId id : program_.outputs) {
      if (alive_[id] != Liveness::kAlways) {
        throw ValueError(graph_.value(id).describe(), " lies in a branch that may not be taken");
      }
      outputs.push_back(wireOf(id));
    }
    return outputs;
  }

 private:
  static constexpr NodeId kAfterAll = INT32_MAX;

  void noteReaders(const std::vector<NodeId>& nodes) {
    const auto note = [&](ValueId id, NodeId reader) {
      NodeId& last = lastReader_[graph_.behindSwitches(id)];
      last = std::max(last, reader);
    };
    for (const NodeId id : nodes) {
      const Node& node = graph_.node(id);
      for (const ValueId input : node.inputs) note(input, id);
      if (node.op->traits().kind == Kind::Switch) note(node.inputs[1], kAfterAll);
    }
    for (const ValueId id : program_.outputs) note(id, kAfterAll);
  }

  const Wire& wireOf(ValueId id) {
    if (id >= 0) id = graph_.behindSwitches(id);
    if (!wires_.contains(id)) wires_[id] = emitter_.constant(graph_.value(id).array);
    return wires_[id];
  }

  Wire isAlive(Liveness::Id condition) {
    Wire all;
    for (const auto& [predicate, expected] : liveness_.tests(condition)) {
      const Wire holds = expected ? wireOf(predicate) : test("Not", {wireOf(predicate)});
      all = all.emitter == nullptr ? holds : test("And", {all, holds});
    }
    return all;
  }

  void add(NodeId id) {
    const Node& node = graph_.node(id);
    if (node.op->traits().kind == Kind::Merge) {
      addMerge(node);
      return;
    }
    Liveness::Id alive = Liveness::kAlways;
    for (const ValueId input : node.inputs) alive = liveness_.both(alive, alive_[input]);
    for (const ValueId output : node.outputs()) alive_[output] = alive;
    if (alive == Liveness::kNever) return;
    if (node.op->traits().kind == Kind::Switch) {
      addSwitch(node, alive);
      return;
    }
    if (alive != runAlive_) flush();
    runAlive_ = alive;
    run_.push_back(id);
  }

  void addSwitch(const Node& node, Liveness::Id alive) {
    const ValueId predicate = graph_.behindSwitches(node.inputs[1]);
    const bool isWritten = wires_.contains(predicate) || graph_.producer(predicate) == nullptr;
    const std::optional<NDArray> known = isWritten ? wireOf(predicate).constant : std::nullopt;
    for (const bool side : {false, true}) {
      const Liveness::Id ifKnown = known && known->item<bool>() == side ? alive : Liveness::kNever;
      alive_[node.firstOutput + (side ? 1 : 0)] =
          known ? ifKnown : liveness_.both(alive, liveness_.when(predicate, side));
    }
  }

  void addMerge(const Node& node) {
    flush();
    const Liveness::Id first = alive_[node.inputs[0]];
    const Liveness::Id second = alive_[node.inputs[1]];
    const ValueId result = node.firstOutput;
    const ValueId choice = result + 1;
    alive_[result] = alive_[choice] = liveness_.either(first, second, [&] {
      wires_[-1 - result] = test("Or", {isAlive(first), isAlive(second)});
      return Liveness::Test{-1 - result, true};
    });
    if (alive_[result] == Liveness::kNever) return;
    liveness_.noteChoice(choice, first, second);
    if (first == Liveness::kNever || first == alive_[result]) {
      wires_[result] = wireOf(node.inputs[first == Liveness::kNever ? 1 : 0]);
      wires_[choice] = emitter_.constant(NDArray::scalarOf(first == Liveness::kNever));
      return;
    }
    const Wire takesFirst = isAlive(first);
    wires_[choice] = test("Not", {takesFirst});
    wires_[result] = emitter_.branch(
        takesFirst, {graph_.type(result)}, [&] { return Wires{wireOf(node.inputs[0])}; },
        [&] { return Wires{wireOf(node.inputs[1])}; })[0];
  }

  /// Writes the run of nodes that has gathered.
  void flush() {
    const std::vector<NodeId> run = std::exchange(run_, {});
    if (runAlive_ == Liveness::kAlways) {
      for (const NodeId id : run) translate(graph_.node(id));
      return;
    }
    ValueIds leaving;
    std::vector<TensorType> types;
    for (const NodeId id : run) {
      for (const ValueId output : graph_.node(id).outputs()) {
        if (lastReader_[output] <= run.back()) continue;
        leaving.push_back(output);
        types.push_back(graph_.type(output));
      }
    }
    if (leaving.empty()) return;
    const auto taken = [&] {
      for (const NodeId id : run) translate(graph_.node(id));
      Wires results;
      for (const ValueId id : leaving) results.push_back(wireOf(id));
      return results;
    };
    const Wires results =
        emitter_.branch(isAlive(runAlive_), types, taken, [&] { return standIns(types); });
    for (size_t i = 0; i < leaving.size(); ++i) wires_[leaving[i]] = results[i];
  }

  Wires standIns(const std::vector<TensorType>& types) {
    Wires zeros;
    for (const auto& [dtype, shape] : types) {
      List sizes = shape.isUnknown() ? List() : shape.dims();
      std::ranges::replace(sizes, Shape::kUnknown, 1);
      const Wire zero = emitter_.constant(NDArray::zeros({}, dtype));
      zeros.push_back(sizes.empty() ? zero : op("Expand", {zero, emitter_.integers(sizes)}));
    }
    return zeros;
  }

  void translate(const Node& node) {
    Site site{emitter_, refusals_, graph_, node, {}, node.op->attributes()};
    for (const ValueId input : node.inputs) site.inputs.push_back(wireOf(input));
    Wires results;
    const std::string origin = node.call ? message(" (of ", node.call->builder, ")") : "";
    try {
      const Translation* translation = findTranslation(node.op->name());
      if (translation == nullptr) refusals_.insert(message(node.op->name(), origin));
      if (translation != nullptr) results = translation->rule(site);
    } catch (const Error& error) {
      refusals_.insert(message(node.op->name(), origin, ", as ", error.what()));
    }
    for (int32_t i = 0; i < node.outputCount; ++i) {
      wires_[node.firstOutput + i] =
          results.empty() ? emitter_.fresh("refused", site.result(i).dtype) : results.at(i);
    }
  }

  const Program& program_;
  const Graph& graph_;
  Emitter& emitter_;
  Refusals& refusals_;
  Liveness liveness_;
  std::vector<Liveness::Id> alive_;
  std::vector<NodeId> lastReader_;
  std::map<ValueId, Wire> wires_;  ///< A negative id stands for whether a merge is alive.
  std::vector<NodeId> run_;
  Liveness::Id runAlive_ = Liveness::kAlways;
};

}  // namespace

Wires writeProgram(const Program& program, const Wires& inputs, Emitter& emitter,
                   Refusals& refusals) {
  return ProgramWriter(program, inputs, emitter, refusals).write();
}

int64_t Site::rank(size_t input) const {
  if (shape(input).isUnknown()) throw ValueError("a rank is not known");
  return shape(input).rank();
}

List Site::knownList(size_t input) const {
  if (const std::optional<NDArray>& given = inputs.at(input).constant) {
    return given->toVector<int64_t>();
  }
  if (const std::optional<List> known = graph.inferContext(node.inputs).ints(input)) return *known;
  throw ValueError("its input ", input, " is not a constant");
}

List Site::axes() const {
  List axes = get<List>("axes");
  if (axes.empty()) return axesBetween(0, rank(0));
  for (int64_t& axis : axes) axis = normalizeAxis(axis, rank(0));
  std::ranges::sort(axes);
  return axes;
}

}  // namespace tapeless::onnx::writing
