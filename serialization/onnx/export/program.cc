// Writes a program's nodes, region by region. ONNX has no dead values, so a run of nodes that are
// not alive in all of their region becomes an If, whose other branch gives zeros that nothing
// reads.

#include <algorithm>
#include <array>
#include <map>
#include <span>

#include "graph/control/value_liveness.h"
#include "graph/dependencies.h"
#include "graph/passes/rebuild.h"
#include "ops/complex/parts.h"
#include "serialization/onnx/export/regions.h"
#include "serialization/onnx/export/site.h"

namespace tapeless::onnx::writing {
namespace {

using Kind = OpTraits::Kind;

const Translation* findTranslation(std::string_view primitive) {
  static const auto table = [] {
    std::map<std::string_view, const Translation*> byName;
    for (const Translations family :
         {elementwiseTranslations(), loopTranslations(), movementTranslations(),
          quantizationTranslations(), reductionTranslations(), signalTranslations(),
          windowTranslations()}) {
      for (const Translation& translation : family) byName[translation.primitive] = &translation;
    }
    return byName;
  }();
  const auto found = table.find(primitive);
  return found == table.end() ? nullptr : found->second;
}

/// How deep branches may nest in what is written next. Protobuf reads about 30 levels of graphs,
/// and a loop in a branch takes two.
int depthLeft(const Emitter& emitter, const Graph& graph) {
  constexpr int kDeepestGraph = 24;
  return kDeepestGraph - emitter.depth() - 2 * graph.nesting();
}

std::map<ValueId, Wire> inputWires(const Program& program, const Wires& inputs) {
  std::map<ValueId, Wire> wires;
  for (size_t i = 0; i < inputs.size(); ++i) wires[program.inputs[i]] = inputs[i];
  return wires;
}

class ProgramWriter {
 public:
  ProgramWriter(const Program& program, const Wires& inputs, Emitter& emitter, Refusals& refusals)
      : program_(program),
        graph_(*program.graph),
        emitter_(emitter),
        refusals_(refusals),
        wires_(inputWires(program, inputs)),
        nodes_(neededNodes(graph_, program.outputs)),
        alive_(graph_, nodes_, [this](ValueId predicate) { return fixedValueOf(predicate); }),
        regions_(program, nodes_, alive_, depthLeft(emitter, graph_)) {}

  Wires write() {
    for (const ValueId id : program_.outputs) {
      if (alive_.of(id) == Liveness::kAlways) continue;
      throw ValueError(graph_.value(id).describe(), " lies in a branch that may not be taken");
    }
    writeRegion(Regions::kMain);
    return wiresOf(program_.outputs);
  }

 private:
  using Item = Regions::Item;
  /// What one graph has of `allOf`: by the name of a conjunction's wire, and one more test.
  using Conjunctions = std::map<std::pair<std::string, Liveness::Test>, Wire>;

  std::optional<bool> fixedValueOf(ValueId predicate) {
    if (graph_.producer(predicate) != nullptr) return std::nullopt;
    const std::optional<NDArray>& value = wireOf(predicate).constant;
    return value ? std::optional(value->item<bool>()) : std::nullopt;
  }

  const Wire& wireOf(ValueId id) {
    if (id >= 0) id = graph_.behindSwitches(id);
    if (!wires_.contains(id)) wires_[id] = emitter_.constant(graph_.value(id).array);
    return wires_[id];
  }

  Wires wiresOf(const ValueIds& ids) {
    Wires wires;
    for (const ValueId id : ids) wires.push_back(wireOf(id));
    return wires;
  }

  std::vector<TensorType> typesOf(const ValueIds& ids) const {
    std::vector<TensorType> types;
    for (const ValueId id : ids) types.push_back(graph_.type(id));
    return types;
  }

  Wire allOf(const Regions::Tests& tests, Conjunctions& written) {
    Wire all;
    for (const Liveness::Test& next : tests) {
      const auto [entry, isNew] = written.try_emplace({all.name, next});
      if (isNew) {
        Wire holds = wireOf(next.predicate);
        // A constant has no name.
        if (!next.expected || holds.constant) {
          holds = test(next.expected ? "Identity" : "Not", {holds});
        }
        entry->second = all.emitter == nullptr ? holds : test("And", {all, holds});
      }
      all = entry->second;
    }
    return all;
  }

  void writeRegion(Regions::Id region) {
    const std::vector<Item>& items = regions_.items(region);
    const Liveness::Id given = regions_.condition(region);
    Conjunctions written;
    const auto holds = [&](Liveness::Id condition) {
      return allOf(regions_.testsBeyond(condition, given), written);
    };
    for (auto first = items.begin(); first != items.end();) {
      const auto end = std::find_if(first, items.end(),
                                    [&](const Item& item) { return item.alive != first->alive; });
      // No earlier item is alive under the test that a disjunction makes, so it starts a run.
      if (const Node& node = graph_.node(first->nodes[0]);
          first->sides && regions_.isDisjunction(node)) {
        wires_[-1 - node.firstOutput] =
            test("Or", {holds(alive_.of(node.inputs[0])), holds(alive_.of(node.inputs[1]))});
      }
      if (first->alive == given) {
        writeItems({first, end});
      } else {
        writeGuarded({first, end}, holds(first->alive));
      }
      first = end;
    }
  }

  void writeGuarded(std::span<const Item> run, W guard) {
    ValueIds leaving;
    for (const Item& item : run) {
      for (const NodeId id : item.nodes) {
        for (const ValueId output : graph_.node(id).outputs()) {
          if (regions_.isReadAfter(output, run.back().nodes.back())) leaving.push_back(output);
        }
      }
    }
    if (leaving.empty()) return;
    const std::vector<TensorType> types = typesOf(leaving);
    const auto taken = [&] {
      writeItems(run);
      return wiresOf(leaving);
    };
    const Wires results = emitter_.branch(guard, types, taken, [&] { return standIns(types); });
    for (size_t i = 0; i < leaving.size(); ++i) wires_[leaving[i]] = results[i];
  }

  void writeItems(std::span<const Item> run) {
    for (const Item& item : run) {
      const Node& node = graph_.node(item.nodes[0]);
      if (item.sides) {
        writeMerges(item, *item.sides);
      } else if (node.op->traits().kind == Kind::Merge) {
        const size_t choice = regions_.fixedChoice(node).value();
        wires_[node.firstOutput] = wireOf(node.inputs[choice]);
        wires_[node.firstOutput + 1] = emitter_.constant(NDArray::scalarOf(choice == 1));
      } else {
        translate(node);
      }
    }
  }

  void writeMerges(const Item& item, const std::array<Regions::Id, 2>& sides) {
    ValueIds merged;
    std::array<ValueIds, 2> inputs;
    for (const NodeId id : item.nodes) {
      const Node& node = graph_.node(id);
      merged.push_back(node.firstOutput);
      for (const size_t side : {0, 1}) inputs[side].push_back(node.inputs[side]);
    }
    const auto writeSide = [&](size_t side) {
      writeRegion(sides[side]);
      return wiresOf(inputs[side]);
    };
    Conjunctions none;
    const Wire takesFirst =
        allOf(regions_.testsBeyond(regions_.condition(sides[0]), item.alive), none);
    const Wires results = emitter_.branch(
        takesFirst, typesOf(merged), [&] { return writeSide(0); }, [&] { return writeSide(1); });
    for (size_t i = 0; i < merged.size(); ++i) {
      wires_[merged[i]] = results[i];
      if (regions_.isRead(merged[i] + 1)) wires_[merged[i] + 1] = test("Not", {takesFirst});
    }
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
  std::map<ValueId, Wire> wires_;  ///< A negative id stands for whether a merge is alive.
  std::vector<NodeId> nodes_;
  ValueLiveness alive_;
  Regions regions_;
};

}  // namespace

Wires writeProgram(const Program& program, const Wires& inputs, Emitter& emitter,
                   Refusals& refusals) {
  // ONNX has no complex arithmetic, so each part goes straight from its join to its readers.
  const Program real = rebuild(program, [](Rebuilder& rebuilder, const Node& node) {
    const std::optional<ValueIds> parts = partsBehindSplit(rebuilder.from(), node);
    return parts ? rebuilder.copiesOf(*parts) : rebuilder.keep(node);
  });
  return ProgramWriter(real, inputs, emitter, refusals).write();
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
