// Turns a program into a schedule: fuses its nodes, and works out how each value lies in memory.

#include <algorithm>
#include <set>
#include <tuple>
#include <unordered_map>

#include "graph/dependencies.h"
#include "graph/scheduler/deferred_value.h"
#include "graph/scheduler/fuse.h"
#include "graph/scheduler/schedule.h"
#include "graph/scheduler/weight_values.h"
#include "graph/scheduler/write_group.h"
#include "kernels/matmul/matmul.h"
#include "kernels/routines.h"

namespace tapeless {
namespace {

class Scheduler {
 public:
  Scheduler(const Program& program, std::span<const Operand> inputs, bool surelyRuns)
      : program_(program),
        graph_(*program.graph),
        nodes_(neededNodes(graph_, program.roots())),
        readers_(countReaders(graph_, nodes_, program.roots())),
        surelyRuns_(surelyRuns),
        isWeight_(findWeightValues(program, nodes_, inputs, surelyRuns)),
        placements_(graph_.valueCount()) {
    schedule_.inputCount = inputs.size();
    for (size_t i = 0; i < inputs.size(); ++i) {
      const ValueId id = program.inputs[i];
      placements_[id] = addBuffer(Memory::Input, inputs[i], graph_.value(id).name);
      schedule_.buffers.back().index = i;
    }
  }

  ProgramSchedule run() && {
    std::vector<NodeId> prepared;
    std::vector<NodeId> early;
    std::vector<NodeId> late;
    const std::vector<NodeId> ungated = ungatedNodes();
    for (const NodeId id : nodes_) {
      const bool isEarly = std::ranges::binary_search(ungated, id);
      (isWeight_[graph_.node(id).firstOutput] ? prepared : isEarly ? early : late).push_back(id);
    }
    addNodes(prepared, /*arePrepared=*/true);
    addNodes(early);
    for (size_t i = 0; i < program_.outputs.size(); ++i) addOutput(i);
    if (program_.gate != kNoValue) {
      schedule_.gate = flagOf(program_.gate);
      dropMovedSteps();
      schedule_.firstGatedStep = schedule_.steps.size();
    }
    addNodes(late);
    addUpdates();
    dropMovedSteps();
    return std::move(schedule_);
  }

 private:
  using Memory = ProgramSchedule::Buffer::Kind;
  using Placement = ProgramSchedule::Placement;
  using Step = ProgramSchedule::Step;

  bool mayCallLibrary(const Node& node, const OpTraits& traits) const {
    if (traits.work != OpTraits::Work::Product) return traits.isCostly;
    return !kernels::isOwnProduct(graph_.type(node.firstOutput).shape,
                                  graph_.type(node.inputs[0]).shape[-1]);
  }

  /// Updates are made all together or not at all, so nothing that may throw waits for the gate.
  std::vector<NodeId> ungatedNodes() const {
    if (program_.gate == kNoValue) return nodes_;
    ValueIds roots = program_.rootsBeforeUpdates();
    for (const NodeId id : nodes_) {
      const Node& node = graph_.node(id);
      const OpTraits traits = node.op->traits();
      if (traits.canFailOn(graph_.type(node.firstOutput).dtype) || mayCallLibrary(node, traits) ||
          !node.op->isBuiltIn()) {
        roots.push_back(node.firstOutput);
      }
    }
    return neededNodes(graph_, roots);
  }

  Operand denseLayoutOf(ValueId id) const {
    return Operand::dense(graph_.type(id).dtype, graph_.type(id).shape);
  }

  Placement addBuffer(Memory kind, Operand layout, SharedName name) {
    layout.isWeight |= kind == Memory::Prepared || kind == Memory::Constant;
    schedule_.buffers.push_back(
        {.kind = kind, .bytes = layout.denseBytes(), .name = std::move(name)});
    return {static_cast<ProgramSchedule::BufferId>(schedule_.buffers.size() - 1), 0,
            std::move(layout)};
  }

  const Placement& placementOf(ValueId id) {
    if (deferred_.erase(id) > 0) addNode(*graph_.producer(id));
    if (placements_[id].buffer == ProgramSchedule::kNoBuffer) {
      placements_[id] = addBuffer(Memory::Constant, denseLayoutOf(id), graph_.value(id).name);
      schedule_.buffers.back().constant = graph_.value(id).array;
    }
    return placements_[id];
  }

  ProgramSchedule::Flag flagOf(ValueId id) {
    return id == kNoValue ? ProgramSchedule::Flag{} : ProgramSchedule::Flag{id, placementOf(id)};
  }

  /// A step that runs when the value `like` is computed, so that all readers of that can share it.
  Step stepLike(ValueId like, Step::Kind kind) {
    const Node* producer = graph_.producer(like);
    const bool isGuarded = producer != nullptr && !isWeight_[like];
    Step step{kind};
    step.guard = flagOf(isGuarded ? producer->guard : kNoValue);
    step.isPreparation = isWeight_[like];
    return step;
  }

  Placement addResult(Step& step, ValueId id) {
    return step.outputs.emplace_back(
        addBuffer(step.isPreparation ? Memory::Prepared : Memory::Temporary, denseLayoutOf(id),
                  graph_.value(id).name));
  }

  void addStep(Step step, const ValueIds& results) {
    for (const ValueId id : results) placements_[id] = addResult(step, id);
    schedule_.steps.push_back(std::move(step));
  }

  Placement addCopy(ValueId id, bool mayPrepare) {
    Step step = stepLike(id, Step::Kind::Copy);
    step.isPreparation &= mayPrepare;
    step.inputs = {placementOf(id)};
    step.ops = "copy";
    Placement copy = addResult(step, id);
    schedule_.steps.push_back(std::move(step));
    return copy;
  }

  Placement denseOf(ValueId id) {
    Placement placement = placementOf(id);
    if (placement.layout.isDense()) {
      placement.layout.strides = rowMajorStrides(placement.layout.shape);
      return placement;
    }
    const auto found = denseCopies_.find(id);
    if (found != denseCopies_.end()) return found->second;
    return denseCopies_[id] = addCopy(id, true);
  }

  /// Tries the node as a view of its first input as that lies, and then of a dense copy.
  bool tryView(const Node& node, BindContext& context) {
    Placement source = placementOf(node.inputs[0]);
    std::optional<View> view = node.op->view(context);
    if (!view && !source.layout.isDense()) {
      context.inputs[0] = denseLayoutOf(node.inputs[0]);
      view = node.op->view(context);
      if (view) source = denseOf(node.inputs[0]);
    }
    if (!view) return false;
    const auto& [dtype, shape] = graph_.type(node.firstOutput);
    const auto bytes = static_cast<int64_t>(kernels::elementBytes(dtype));
    placements_[node.firstOutput] = {
        source.buffer,
        source.byteOffset + view->offset * bytes,
        {dtype, shape, std::move(view->strides), isWeight_[node.firstOutput]}};
    return true;
  }

  static Step::Kind kindOf(OpTraits::Work work) {
    switch (work) {
      case OpTraits::Work::Product:
        return Step::Kind::Product;
      case OpTraits::Work::Convolution:
        return Step::Kind::Convolution;
      case OpTraits::Work::Attention:
        return Step::Kind::Attention;
      case OpTraits::Work::Loop:
        return Step::Kind::Loop;
      case OpTraits::Work::Concat:
      case OpTraits::Work::Gather:
      case OpTraits::Work::ScatterAdd:
      case OpTraits::Work::Other:
        break;
    }
    return Step::Kind::Host;
  }

  /// The indices of a gather or a scatter that a tile program does, which trusts them.
  Placement checkedIndicesOf(const Node& node) {
    const ValueId id = node.inputs[kIndices];
    const int64_t rows = graph_.type(node.inputs[kTable]).shape[0];
    Placement indices = denseOf(id);
    if (!checkedIndices_.emplace(id, rows, node.guard).second) return indices;
    Step step = stepLike(node.firstOutput, Step::Kind::Host);
    step.op = indexCheck(rows);
    step.ops = step.op->name();
    step.call = node.call;
    step.inputs = {indices};
    step.isPreparation |= indices.layout.isWeight && surelyRuns_ && node.guard == kNoValue;
    step.outputs = {addBuffer(step.isPreparation ? Memory::Prepared : Memory::Temporary,
                              Operand::dense(DataType::BOOL, {}), {})};
    schedule_.steps.push_back(std::move(step));
    return indices;
  }

  /// Null unless the value is deferred, and its pieces have its own axes.
  const DeferredValue* piecesOf(ValueId id) const {
    const auto found = deferred_.find(id);
    const bool isInPieces = found != deferred_.end() && !found->second.indices &&
                            found->second.shape == graph_.type(id).shape;
    return isInPieces ? &found->second : nullptr;
  }

  std::optional<DeferredValue> deferredResultOf(const Node& node) {
    const OpTraits traits = node.op->traits();
    const Shape& shape = graph_.type(node.firstOutput).shape;
    const bool hasOneReader = readers_[node.firstOutput] == 1;
    if (traits.work == OpTraits::Work::Concat) {
      std::vector<DeferredValue> parts;
      for (const ValueId id : node.inputs) {
        const DeferredValue* pieces = piecesOf(id);
        parts.push_back(pieces != nullptr ? *pieces : DeferredValue::whole(placementOf(id)));
      }
      return DeferredValue::joined(parts, normalizeAxis(traits.axes[0], shape.rank()),
                                   hasOneReader);
    }
    if (traits.work == OpTraits::Work::Gather && picksWholeRows(graph_, node, traits.work)) {
      // The rows of a large table are fetched from far apart, which is best done once.
      const ValueId table = node.inputs[kTable];
      if (!hasOneReader && graph_.type(table).shape.size() > shape.size()) return std::nullopt;
      return DeferredValue{shape, {{denseOf(table)}}, checkedIndicesOf(node)};
    }
    const auto source = deferred_.find(node.inputs[0]);
    if (source == deferred_.end() || traits.kind != OpTraits::Kind::Reshape) return std::nullopt;
    DeferredValue same = source->second;
    ++same.depth;
    return same;
  }

  bool tryToDefer(const Node& node) {
    constexpr int kMostDepth = 6;  // `placementOf` recurses so far.
    const ValueId id = node.firstOutput;
    const auto& [dtype, shape] = graph_.type(id);
    if (node.inputs.empty() || isWeight_[id] || shape.size() == 0 || dtype == DataType::UTF8) {
      return false;
    }
    std::optional<DeferredValue> value = deferredResultOf(node);
    if (!value || value->depth > kMostDepth) return false;
    // If the result is too large for any memory, the error then names this node and not a reader.
    static_cast<void>(denseLayoutOf(id).denseBytes());
    deferred_.emplace(id, *std::move(value));
    return true;
  }

  void addNode(const Node& node) {
    const OpTraits traits = node.op->traits();
    const ValueIds outputs = node.outputs();
    const auto isEmpty = [&](ValueId id) { return graph_.type(id).shape.size() == 0; };
    if (!traits.canFail && std::ranges::all_of(outputs, isEmpty)) {
      for (const ValueId id : outputs) {
        placements_[id] = addBuffer(Memory::Constant, denseLayoutOf(id), graph_.value(id).name);
      }
      return;
    }
    BindContext context;
    for (const ValueId id : outputs) context.outputs.push_back(denseLayoutOf(id));
    for (const ValueId id : node.inputs) {
      const Value& value = graph_.value(id);
      context.inputs.push_back(placementOf(id).layout);
      context.constants.push_back(value.kind == VariableType::CONSTANT ? &value.array : nullptr);
    }
    if (!node.inputs.empty() && tryView(node, context)) return;

    Step step = stepLike(outputs[0], kindOf(traits.work));
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const Placement& input = placementOf(node.inputs[i]);
      const bool asItLies = !input.layout.isDense() && node.op->acceptsStrides(i, input.layout);
      step.inputs.push_back(asItLies ? input : denseOf(node.inputs[i]));
    }
    step.op = node.op;
    step.ops = node.op->name();
    step.call = node.call;
    if (traits.kind == OpTraits::Kind::Choose) step.skipsLastInputUnder = node.inputs[0];
    if (step.kind == Step::Kind::Product) {
      step.productShape = graph_.type(outputs[0]).shape;
      if (!step.isPreparation) products_[outputs[0]] = schedule_.steps.size();
    }
    addStep(std::move(step), outputs);
  }

  /// The step of a product that is `input`, perhaps reshaped, and that only `group` reads, each
  /// element once.
  std::optional<size_t> productBehind(ValueId input, const NodeGroup& group) const {
    if (graph_.type(input).shape.size() != group.size) return std::nullopt;
    ValueId source = input;
    for (const Node* node = graph_.producer(source);
         node != nullptr && node->op->traits().kind == OpTraits::Kind::Reshape &&
         readers_[node->inputs[0]] == 1;
         node = graph_.producer(source)) {
      source = node->inputs[0];
    }
    const auto product = products_.find(source);
    if (product == products_.end()) return std::nullopt;
    int64_t reads = 0;
    for (const NodeGroup::Member& member : group.members) {
      reads += std::ranges::count(graph_.node(member.node).inputs, input);
    }
    const ValueId guard = graph_.node(group.members[0].node).guard;
    if (reads != readers_[input] || schedule_.steps[product->second].guard.value != guard) {
      return std::nullopt;
    }
    return product->second;
  }

  /// Takes the latest such product out of its place, and makes it the group's first input.
  std::optional<Step> takeProductOf(NodeGroup& group) {
    std::optional<size_t> latest;
    for (ValueId& input : group.inputs) {
      if (const std::optional<size_t> step = productBehind(input, group); step > latest) {
        latest = step;
        std::swap(input, group.inputs[0]);
      }
    }
    if (!latest) return std::nullopt;
    Step product = std::exchange(schedule_.steps[*latest], Step{});
    product.outputs.clear();
    return product;
  }

  /// The steps that have been moved on are left with no outputs.
  void dropMovedSteps() {
    std::erase_if(schedule_.steps, [](const Step& step) { return step.outputs.empty(); });
    products_.clear();
  }

  /// Gives the step what the group reads. An epilogue's first input is the product.
  std::vector<GroupInput> addInputs(const NodeGroup& group, bool isEpilogue, Step& step) {
    std::unordered_map<ValueId, Placement> indices;
    for (const NodeGroup::Member& member : group.members) {
      const Node& node = graph_.node(member.node);
      if (node.op->traits().work != OpTraits::Work::ScatterAdd) continue;
      indices[node.inputs[kIndices]] = checkedIndicesOf(node);
    }
    const size_t skipped = isEpilogue ? 1 : 0;  // Two factors stand for one product.
    std::vector<GroupInput> inputs;
    for (const ValueId id : group.inputs) {
      const auto deferred = deferred_.find(id);
      if (isEpilogue && inputs.empty()) {
        inputs.push_back({0, placementOf(id).layout});
      } else if (deferred != deferred_.end() && graph_.type(id).shape.size() == group.size) {
        inputs.push_back(deferred->second.addTo(step.inputs, skipped));
      } else {
        step.inputs.push_back(indices.contains(id) ? indices.at(id) : placementOf(id));
        inputs.push_back({step.inputs.size() - 1 - skipped, step.inputs.back().layout});
      }
    }
    return inputs;
  }

  void addTiles(NodeGroup group) {
    std::optional<Step> product = takeProductOf(group);
    const bool isEpilogue = product.has_value();
    Step step = product ? *std::move(product) : stepLike(group.outputs[0], Step::Kind::Tiles);
    step.tiles = writeGroup(graph_, group, addInputs(group, isEpilogue, step));
    for (const NodeGroup::Member& member : group.members) {
      if (!step.ops.empty()) step.ops += ' ';
      step.ops += graph_.node(member.node).op->name();
    }
    if (!isEpilogue) step.call = graph_.node(group.members.back().node).call;
    addStep(std::move(step), group.outputs);
  }

  void addNodes(const std::vector<NodeId>& nodes, bool arePrepared = false) {
    for (NodeGroup& group : fuse(graph_, nodes, readers_, !arePrepared)) {
      const Node& first = graph_.node(group.members[0].node);
      try {
        if (group.outputs.empty()) {
          if (!tryToDefer(first)) addNode(first);
        } else {
          addTiles(std::move(group));
        }
      } catch (Error& error) {
        first.explain(error);
        throw;
      }
    }
  }

  void addOutput(size_t index) {
    const ValueId id = program_.outputs[index];
    schedule_.outputTypes.push_back(graph_.type(id));
    if (graph_.type(id).shape.size() == 0) return;
    Placement value = placementOf(id);
    if (!schedule_.fillsBuffer(value) ||
        schedule_.buffers[value.buffer].kind != Memory::Temporary) {
      value = addCopy(id, false);
    }
    ProgramSchedule::Buffer& buffer = schedule_.buffers[value.buffer];
    buffer.kind = Memory::Output;
    buffer.index = index;
    if (graph_.value(id).name) buffer.name = graph_.value(id).name;
  }

  void addUpdates() {
    std::vector<Step> copies;
    for (const auto& [input, id] : program_.updates) {
      const ValueId target = program_.inputs[input];
      if (graph_.type(id) != graph_.type(target)) {
        throw ShapeError("the value ", graph_.value(target).describe(), " cannot become ",
                         graph_.type(id));
      }
      if (id == target) continue;
      // What still lies in an input, as when two are swapped, is saved before any is overwritten.
      const bool liesInInput = schedule_.buffers[placementOf(id).buffer].kind == Memory::Input;
      Step& copy = copies.emplace_back(Step{Step::Kind::Copy});
      copy.inputs = {liesInInput ? addCopy(id, false) : placementOf(id)};
      copy.outputs = {placements_[target]};
      copy.ops = "copy";
    }
    schedule_.updateCount = copies.size();
    std::ranges::move(copies, std::back_inserter(schedule_.steps));
  }

  const Program& program_;
  const Graph& graph_;
  std::vector<NodeId> nodes_;
  std::vector<int32_t> readers_;
  bool surelyRuns_;
  std::vector<bool> isWeight_;
  ProgramSchedule schedule_;
  std::vector<Placement> placements_;
  std::unordered_map<ValueId, Placement> denseCopies_;
  std::unordered_map<ValueId, DeferredValue> deferred_;
  /// With the rows and the guard.
  std::set<std::tuple<ValueId, int64_t, ValueId>> checkedIndices_;
  std::unordered_map<ValueId, size_t> products_;  ///< The steps that could still take an epilogue.
};

}  // namespace

ProgramSchedule makeSchedule(const Program& program, std::span<const Operand> inputs,
                             bool surelyRuns) {
  return Scheduler(program, inputs, surelyRuns).run();
}

}  // namespace tapeless
