// Turns a program into steps: fuses its nodes, works out how each value lies in memory, and binds
// the kernels. The memory planner then gives the buffers their places.

#include <algorithm>
#include <map>

#include "graph/dependencies.h"
#include "graph/interpreter/kernel_data.h"
#include "graph/scheduler/fuse.h"
#include "graph/scheduler/memory_planner.h"
#include "graph/scheduler/plan.h"
#include "graph/scheduler/write_group.h"
#include "kernels/movement/strided_copy.h"
#include "kernels/routines.h"

namespace tapeless {
namespace {

using BufferId = MemoryPlanner::BufferId;
using StepId = MemoryPlanner::StepId;

/// Where a value is: a view of some buffer.
struct Placement {
  BufferId buffer = -1;
  int64_t byteOffset = 0;
  Operand layout;
};

/// Throws MemoryError before a kernel is made for it, whose sums of bytes would overflow.
void requireRoomFor(const Operand& result) { result.denseBytes(); }

/// When a step runs.
struct Occasion {
  ValueId guard = kNoValue;
  bool isSteady = false;
};

/// A step whose buffers have no addresses yet.
struct DraftStep {
  Plan::Step step;
  std::vector<Placement> operands;
  BufferId scratch = -1;
  Occasion when;
  bool isDropped = false;
};

/// Marks what is the same in every run and worth keeping: what takes no more room than its sources.
std::vector<bool> steadyValues(const Program& program) {
  const Graph& graph = *program.graph;
  std::vector<bool> isSteady(graph.valueCount());
  if (program.steadyInputs.empty()) return isSteady;
  for (size_t i = 0; i < program.inputs.size(); ++i) {
    isSteady[program.inputs[i]] = program.steadyInputs[i];
  }
  for (ValueId id = 0; id < graph.valueCount(); ++id) {
    if (graph.value(id).kind == VariableType::CONSTANT) isSteady[id] = true;
    const Node* node = graph.producer(id);
    if (node == nullptr || node->guard != kNoValue || node->outputCount > 1) continue;
    int64_t sources = 0;
    for (const ValueId input : node->inputs) sources += graph.type(input).shape.size();
    const OpTraits traits = node->op->traits();
    isSteady[id] =
        graph.type(id).shape.size() <= sources && graph.type(id).dtype != DataType::UTF8 &&
        traits.kind != OpTraits::Kind::Broadcast &&
        std::ranges::all_of(node->inputs, [&](ValueId input) { return isSteady[input]; });
  }
  return isSteady;
}

class Planner {
 public:
  Planner(const Program& program, const KernelOptions& options)
      : program_(program),
        graph_(*program.graph),
        options_(options),
        isSteady_(steadyValues(program)),
        placements_(graph_.valueCount()) {}

  Plan run() && {
    for (size_t i = 0; i < program_.inputs.size(); ++i) {
      placements_[program_.inputs[i]] = external(Plan::kInput, i, graph_.type(program_.inputs[i]));
    }
    const std::vector<NodeId> all = neededNodes(graph_, program_.roots());
    std::vector<NodeId> early =
        program_.gate == kNoValue ? all : neededNodes(graph_, program_.rootsBeforeUpdates());
    std::vector<NodeId> late;
    std::ranges::set_difference(all, early, std::back_inserter(late));
    const std::vector<int32_t> readers = countReaders(graph_, all, program_.roots());

    for (const NodeGroup& group : fuse(graph_, takeSteady(early), readers)) addGroup(group);
    for (const NodeGroup& group : fuse(graph_, early, readers)) addGroup(group);
    for (size_t i = 0; i < program_.outputs.size(); ++i) addOutput(i);
    if (program_.gate != kNoValue) {
      firstUpdateStep_ = nextStep();
      memory_.addRead(placementOf(program_.gate).buffer, firstUpdateStep_);
    }
    for (const NodeGroup& group : fuse(graph_, late, readers)) addGroup(group);
    addUpdates();
    assignAddresses();
    return std::move(plan_);
  }

 private:
  /// Takes out the nodes that need to run only once.
  std::vector<NodeId> takeSteady(std::vector<NodeId>& nodes) const {
    const auto rest = std::ranges::stable_partition(
        nodes, [&](NodeId id) { return !isSteady_[graph_.node(id).firstOutput]; });
    std::vector<NodeId> steady(rest.begin(), rest.end());
    nodes.erase(rest.begin(), rest.end());
    return steady;
  }

  StepId nextStep() const { return static_cast<StepId>(drafts_.size()); }

  Placement external(Plan::Space space, size_t index, const TensorType& type) {
    const Operand layout = Operand::dense(type.dtype, type.shape);
    return {memory_.addExternal(space, index, layout.denseBytes()), 0, layout};
  }

  const Placement& placementOf(ValueId id) {
    if (placements_[id].buffer == -1) {
      const NDArray& array = graph_.value(id).array;
      placements_[id] = external(Plan::kConstant, plan_.constants.size(), graph_.type(id));
      if (array.dataType() == DataType::UTF8) plan_.heldArrays.push_back(array);
      plan_.constants.push_back(bytesOf(plan_.heldArrays.emplace_back(toKernelData(array))));
    }
    return placements_[id];
  }

  bool fillsBuffer(const Placement& value) const {
    return value.layout.isDense() && value.layout.denseBytes() == memory_.bytes(value.buffer);
  }

  /// `skippedUnder` is a guard under which the kernel does not look at its last input.
  std::vector<Placement> addStep(Kernel kernel, std::vector<Placement> operands,
                                 const std::vector<Operand>& outputs, Occasion when,
                                 ValueId skippedUnder = kNoValue) {
    const ValueId guard = when.guard;
    const StepId step = nextStep();
    const size_t inputCount = operands.size();
    std::map<BufferId, int> timesRead;
    for (size_t i = 0; i < inputCount; ++i) {
      memory_.addRead(operands[i].buffer, step, i + 1 == inputCount ? skippedUnder : kNoValue);
      ++timesRead[operands[i].buffer];
    }
    if (guard != kNoValue) {
      memory_.addRead(placementOf(guard).buffer, step);
      ++timesRead[placementOf(guard).buffer];
    }
    std::vector<Placement> results;
    for (const Operand& layout : outputs) {
      const size_t bytes = layout.denseBytes();
      results.push_back(
          {when.isSteady ? memory_.addLasting(bytes) : memory_.addTemporary(bytes, step), 0,
           layout});
    }
    for (const auto& [output, input] : kernel.inPlace) {
      const Placement& source = operands[input];
      // Text handles are followed even if their step was skipped, so they must start as null.
      const bool isText = outputs[output].dtype == DataType::UTF8;
      if (fillsBuffer(source) && timesRead[source.buffer] == 1 && !isText && !when.isSteady) {
        memory_.allowInPlace(results[output].buffer, source.buffer, guard);
      }
    }
    operands.insert(operands.end(), results.begin(), results.end());
    // Made apart: GCC destroys a nested aggregate twice if a later member's allocation fails.
    Plan::Step bound{.run = std::move(kernel.run),
                     .inputCount = inputCount,
                     .label = "copy",
                     .allocates = kernel.allocates};
    drafts_.push_back({.step = std::move(bound),
                       .operands = std::move(operands),
                       .scratch = memory_.addTemporary(kernel.scratchBytes, step),
                       .when = when});
    return results;
  }

  Placement addCopy(const Placement& source, Occasion when) {
    const Operand dense = Operand::dense(source.layout.dtype, source.layout.shape);
    requireRoomFor(dense);
    return addStep(kernels::denseCopy(source.layout, options_), {source}, {dense}, when)[0];
  }

  /// A value is copied under the guard that it was computed under, so all its readers can share.
  Occasion occasionOf(ValueId id) const {
    const Node* producer = graph_.producer(id);
    return {producer == nullptr ? kNoValue : producer->guard, isSteady_[id]};
  }

  Placement addPacking(Kernel::Packing packing, const Placement& source, Occasion when) {
    Kernel kernel{.run = std::move(packing.run), .scratchBytes = packing.scratchBytes};
    const Operand bytes = Operand::dense(DataType::UINT8, {packing.bytes});
    Placement packed = addStep(std::move(kernel), {source}, {bytes}, when)[0];
    drafts_.back().step.label = "pack";
    return packed;
  }

  Placement denseOf(ValueId id) {
    Placement placement = placementOf(id);
    if (placement.layout.isDense()) {
      placement.layout = Operand::dense(placement.layout.dtype, placement.layout.shape);
      return placement;
    }
    const auto found = denseCopies_.find(id);
    if (found != denseCopies_.end()) return found->second;
    return denseCopies_[id] = addCopy(placement, occasionOf(id));
  }

  std::vector<Operand> denseLayouts(const ValueIds& ids) const {
    std::vector<Operand> layouts;
    for (const ValueId id : ids) {
      layouts.push_back(Operand::dense(graph_.type(id).dtype, graph_.type(id).shape));
    }
    return layouts;
  }

  /// Tries the node as a view of its first input as that lies, and then of a dense copy.
  bool tryView(const Node& node, BindContext context) {
    Placement source = placementOf(node.inputs[0]);
    std::optional<View> view = node.op->view(context);
    if (!view && !source.layout.isDense()) {
      context.inputs[0] = Operand::dense(source.layout.dtype, source.layout.shape);
      view = node.op->view(context);
      if (view) source = denseOf(node.inputs[0]);
    }
    if (!view) return false;
    const auto& [dtype, shape] = graph_.type(node.firstOutput);
    const auto bytes = static_cast<int64_t>(kernels::elementBytes(dtype));
    placements_[node.firstOutput] = {source.buffer,
                                     source.byteOffset + view->offset * bytes,
                                     {dtype, shape, std::move(view->strides)}};
    return true;
  }

  void addNode(const Node& node) {
    const OpTraits traits = node.op->traits();
    const ValueIds outputs = node.outputs();
    BindContext context{.outputs = denseLayouts(outputs), .options = options_};
    const auto isEmpty = [](const Operand& output) { return output.shape.size() == 0; };
    if (!traits.canFail && std::ranges::all_of(context.outputs, isEmpty)) {
      for (size_t i = 0; i < outputs.size(); ++i) {
        placements_[outputs[i]] = {memory_.addTemporary(0, nextStep()), 0, context.outputs[i]};
      }
      return;
    }
    for (const ValueId id : node.inputs) {
      const Value& value = graph_.value(id);
      context.inputs.push_back(placementOf(id).layout);
      context.constants.push_back(value.kind == VariableType::CONSTANT ? &value.array : nullptr);
    }
    if (!node.inputs.empty() && tryView(node, context)) return;

    std::vector<Placement> inputs;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const bool asItLies =
          !context.inputs[i].isDense() && node.op->acceptsStrides(i, context.inputs[i]);
      inputs.push_back(asItLies ? placementOf(node.inputs[i]) : denseOf(node.inputs[i]));
      context.inputs[i] = inputs[i].layout;
      // Packing for a branch that may never be taken would not pay.
      context.inputs[i].isSteady = isSteady_[node.inputs[i]] && node.guard == kNoValue;
    }
    std::ranges::for_each(context.outputs, requireRoomFor);
    Kernel kernel = node.op->bind(context);
    if (kernel.packing) {
      const size_t i = kernel.packing->input;
      inputs.push_back(addPacking(*std::move(kernel.packing), inputs[i],
                                  {node.guard, context.inputs[i].isSteady}));
      drafts_.back().step.call = node.call;
    }
    const ValueId skippedUnder = traits.kind == OpTraits::Kind::Choose ? node.inputs[0] : kNoValue;
    define(outputs, addStep(std::move(kernel), std::move(inputs), context.outputs,
                            occasionOf(outputs[0]), skippedUnder));
    drafts_.back().step.call = node.call;
    drafts_.back().step.label = node.op->name();
  }

  void addGroup(const NodeGroup& group) {
    const Node& first = graph_.node(group.members[0].node);
    try {
      if (group.members.size() == 1) {
        addNode(first);
        return;
      }
      std::vector<Placement> inputs;
      std::vector<Operand> layouts;
      for (const ValueId id : group.inputs) {
        layouts.push_back(inputs.emplace_back(placementOf(id)).layout);
      }
      define(group.outputs,
             addStep(writeGroup(graph_, group, layouts).compile(options_), std::move(inputs),
                     denseLayouts(group.outputs), occasionOf(first.firstOutput)));
    } catch (Error& error) {
      first.explain(error);
      throw;
    }
    std::string label;
    for (const NodeGroup::Member& member : group.members) {
      label += message(label.empty() ? "" : " ", graph_.node(member.node).op->name());
    }
    drafts_.back().step.label = std::move(label);
    drafts_.back().step.call = graph_.node(group.members.back().node).call;
  }

  void define(const ValueIds& ids, const std::vector<Placement>& placements) {
    for (size_t i = 0; i < ids.size(); ++i) placements_[ids[i]] = placements[i];
  }

  void addOutput(size_t index) {
    const ValueId id = program_.outputs[index];
    Placement value = placementOf(id);
    if (!fillsBuffer(value) || !memory_.isTemporary(value.buffer)) {
      value = addCopy(value, {occasionOf(id).guard});
    }
    memory_.placeAtOutput(value.buffer, index);
    plan_.outputTypes.push_back(graph_.type(id));
  }

  /// Each update ends with a copy to its input, which is dropped if the value can be made there.
  void addUpdates() {
    std::vector<Placement> values;
    for (const auto& [input, id] : program_.updates) {
      if (graph_.type(id) != graph_.type(program_.inputs[input])) {
        throw ShapeError("the value ", graph_.value(program_.inputs[input]).describe(),
                         " cannot become ", graph_.type(id));
      }
      const Placement& value = placementOf(id);
      // What still lies in an input, as when two are swapped, is saved before any is overwritten.
      const bool isUnchanged = id == program_.inputs[input];
      values.push_back(memory_.isInput(value.buffer) && !isUnchanged ? addCopy(value, {}) : value);
    }
    const StepId firstCopy = nextStep();
    for (size_t i = 0; i < values.size(); ++i) {
      const Placement& target = placements_[program_.inputs[program_.updates[i].input]];
      addStep(kernels::denseCopy(values[i].layout, options_), {values[i]}, {}, {});
      drafts_.back().operands.push_back(target);
    }
    for (size_t i = 0; i < values.size(); ++i) {
      DraftStep& copy = drafts_[firstCopy + i];
      const BufferId target = copy.operands[1].buffer;
      copy.isDropped = values[i].buffer == target ||
                       (fillsBuffer(values[i]) &&
                        memory_.tryPlaceAtInput(values[i].buffer, target, firstUpdateStep_));
    }
  }

  Plan::Address addressOf(const Placement& placement) const {
    Plan::Address address = memory_.addressOf(placement.buffer);
    address.offset += placement.byteOffset;
    return address;
  }

  void assignAddresses() {
    size_t mostOperands = 0;
    for (const DraftStep& draft : drafts_) {
      mostOperands = std::max(mostOperands, draft.operands.size());
    }
    plan_.arenaBytes = memory_.finish(alignUp(mostOperands * sizeof(void*)));
    if (program_.gate != kNoValue) plan_.gate = addressOf(placements_[program_.gate]);
    plan_.firstUpdateStep = firstUpdateStep_;

    std::erase_if(drafts_, [](const DraftStep& draft) { return draft.isDropped; });
    const auto isSteady = [](const DraftStep& draft) { return draft.when.isSteady; };
    plan_.steadySteps = std::ranges::stable_partition(drafts_, isSteady).begin() - drafts_.begin();
    plan_.steps.resize(drafts_.size());
    for (size_t i = drafts_.size(); i-- > 0;) {
      const DraftStep& draft = drafts_[i];
      Plan::Step& step = plan_.steps[i] = std::move(drafts_[i].step);
      for (const Placement& operand : draft.operands) step.operands.push_back(addressOf(operand));
      step.scratchOffset = memory_.addressOf(draft.scratch).offset;
      if (draft.when.guard == kNoValue) continue;
      step.guard = addressOf(placements_[draft.when.guard]);
      const bool nextIsAlike = i + 1 < drafts_.size() && i + 1 != plan_.firstUpdateStep &&
                               drafts_[i + 1].when.guard == draft.when.guard;
      step.skipTo = nextIsAlike ? plan_.steps[i + 1].skipTo : i + 1;
    }
  }

  const Program& program_;
  const Graph& graph_;
  KernelOptions options_;
  std::vector<bool> isSteady_;
  Plan plan_;
  MemoryPlanner memory_;
  std::vector<Placement> placements_;
  std::map<ValueId, Placement> denseCopies_;
  std::vector<DraftStep> drafts_;
  StepId firstUpdateStep_ = 0;
};

}  // namespace

Plan makePlan(const Program& program, const KernelOptions& options) {
  return Planner(program, options).run();
}

}  // namespace tapeless
