// Turns a schedule into a plan: binds each step's kernel, sets apart what follows from the weights
// alone, and has the memory planner give the buffers their places.

#include <algorithm>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "graph/interpreter/kernel_data.h"
#include "graph/op_text.h"
#include "graph/scheduler/memory_planner.h"
#include "graph/scheduler/plan.h"
#include "graph/scheduler/step_kernel.h"

namespace tapeless {
namespace {

/// Runs a kernel on operands that are parts of a preparation's sources and of its one result.
struct PreparationRun {
  struct Source {
    std::optional<size_t> index;  ///< None for a constant.
    size_t offset = 0;
    NDArray constant;
  };

  std::function<void(const KernelArgs&)> run;
  std::vector<Source> inputs;
  std::vector<size_t> outputOffsets;

  size_t listBytes() const {
    return alignUp((inputs.size() + outputOffsets.size()) * sizeof(void*));
  }

  void operator()(const KernelArgs& args) const {
    auto* list = reinterpret_cast<void**>(args.scratch);
    void** next = list;
    for (const auto& [index, offset, constant] : inputs) {
      *next++ = (index ? static_cast<std::byte*>(args.inputs[*index]) : bytesOf(constant)) + offset;
    }
    for (const size_t offset : outputOffsets) *next++ = args.out() + offset;
    run({list, list + inputs.size(), args.scratch + listBytes(), args.stop, args.timer});
  }
};

class Planner {
 public:
  Planner(const ProgramSchedule& schedule, const KernelOptions& options)
      : schedule_(schedule), options_(options), places_(schedule.buffers.size()) {}

  Plan run() && {
    const size_t firstUpdate = schedule_.steps.size() - schedule_.updateCount;
    for (size_t i = 0; i <= schedule_.steps.size(); ++i) {
      if (schedule_.gate.value != kNoValue && i == schedule_.firstGatedStep) {
        plan_.firstGatedStep = drafts_.size();
        memory_.addRead(locate(schedule_.gate.placement).buffer, nextStep());
      }
      if (i < schedule_.steps.size()) addStep(schedule_.steps[i]);
    }
    dropUpdatesMadeInPlace(std::span(schedule_.steps).subspan(firstUpdate));
    assignAddresses();
    markWhatIsRead();
    plan_.outputTypes = schedule_.outputTypes;
    return std::move(plan_);
  }

 private:
  using BufferId = MemoryPlanner::BufferId;
  using Memory = ProgramSchedule::Buffer::Kind;
  using StepId = MemoryPlanner::StepId;

  /// An operand of a kernel, in the memory planner's terms. With no buffer it is not looked at.
  struct Location {
    BufferId buffer = -1;
    size_t offset = 0;
    const ProgramSchedule::Placement* value =
        nullptr;  ///< Null for what a kernel has had prepared.
    bool isWeight = false;
  };

  /// A step whose buffers have no addresses yet.
  struct Draft {
    Plan::Step step;
    std::vector<Location> operands;
    BufferId scratch = -1;
    const ProgramSchedule::Flag* guard = nullptr;
    bool isDropped = false;
  };

  StepId nextStep() const { return static_cast<StepId>(drafts_.size()); }

  BufferId addBuffer(const ProgramSchedule::Buffer& buffer) {
    if (buffer.kind == Memory::Input) {
      return memory_.addExternal(Plan::kInput, buffer.index, buffer.bytes);
    }
    if (buffer.kind == Memory::Constant) {
      if (buffer.constant.dataType() == DataType::UTF8) plan_.heldArrays.push_back(buffer.constant);
      plan_.constants.push_back(
          bytesOf(plan_.heldArrays.emplace_back(toKernelData(buffer.constant))));
      return memory_.addExternal(Plan::kConstant, plan_.constants.size() - 1, buffer.bytes);
    }
    const BufferId id = memory_.addTemporary(buffer.bytes, nextStep());
    if (buffer.kind == Memory::Output) memory_.placeAtOutput(id, buffer.index);
    return id;
  }

  /// A temporary must first be located for the step that writes it.
  Location locate(const ProgramSchedule::Placement& value) {
    Location& place = places_[value.buffer];
    if (place.buffer == -1) place.buffer = addBuffer(schedule_.buffers[value.buffer]);
    return {place.buffer, place.offset + value.byteOffset, &value, value.layout.isWeight};
  }

  void addStep(const ProgramSchedule::Step& step) {
    Kernel kernel = bindStep(schedule_, step, options_);
    std::vector<Location> operands;
    for (const ProgramSchedule::Placement& input : step.inputs) operands.push_back(locate(input));
    for (Kernel::Preparation& work : kernel.preparations) {
      operands.push_back(addKernelPreparation(std::move(work), operands, step));
    }
    for (size_t i = 0; i < kernel.preparations.size(); ++i) {
      if (kernel.preparations[i].isIntermediate) operands[step.inputs.size() + i] = {};
    }
    if (step.isPreparation) {
      addPreparedStep(std::move(kernel), operands, step);
      return;
    }
    for (const size_t input : kernel.unreadInputs) operands[input] = {};
    const size_t inputCount = operands.size();
    for (const ProgramSchedule::Placement& output : step.outputs) {
      operands.push_back(locate(output));
    }
    addDraft(std::move(kernel), std::move(operands), inputCount, step, step.ops);
  }

  /// What a kernel needs done first becomes a preparation of the plan, or else a step of its own.
  Location addKernelPreparation(Kernel::Preparation work, const std::vector<Location>& operands,
                                const ProgramSchedule::Step& step) {
    const std::string label = step.kind == ProgramSchedule::Step::Kind::Loop ? "prepare" : "pack";
    std::vector<Location> sources;
    for (const size_t source : work.sources) sources.push_back(operands[source]);
    if (std::ranges::all_of(sources, &Location::isWeight) &&
        (!work.canFail || step.guard.value == kNoValue)) {
      return addPreparation(std::move(work), sources, {0}, step, label);
    }
    const size_t inputCount = sources.size();
    const Location result =
        sources.emplace_back(Location{memory_.addTemporary(work.bytes, nextStep())});
    Kernel kernel{.run = std::move(work.run), .scratchBytes = work.scratchBytes};
    kernel.allocates = work.allocates;
    addDraft(std::move(kernel), std::move(sources), inputCount, step, label);
    return result;
  }

  /// The step's outputs lie one after the other in the preparation's result.
  void addPreparedStep(Kernel kernel, const std::vector<Location>& operands,
                       const ProgramSchedule::Step& step) {
    Kernel::Preparation work{identityOf(step, options_)};
    work.run = std::move(kernel.run);
    work.scratchBytes = kernel.scratchBytes;
    work.undo = undoingOf(step);
    work.allocates = kernel.allocates;
    work.canFail = step.op && step.op->traits().canFailOn(step.outputs[0].layout.dtype);
    std::vector<size_t> offsets;
    for (const ProgramSchedule::Placement& output : step.outputs) {
      offsets.push_back(
          std::exchange(work.bytes, work.bytes + alignUp(output.layout.denseBytes())));
    }
    const BufferId result =
        addPreparation(std::move(work), operands, offsets, step, step.ops).buffer;
    for (size_t i = 0; i < offsets.size(); ++i) {
      places_[step.outputs[i].buffer] = {result, offsets[i]};
    }
  }

  /// Whether it is all of an input, or all of a preparation's result.
  bool isWholeSource(const Location& operand) const {
    if (operand.value == nullptr || operand.offset != 0) return false;
    const ProgramSchedule::Buffer& buffer = schedule_.buffers[operand.value->buffer];
    return buffer.kind != Memory::Constant && buffer.bytes == operand.value->layout.denseBytes();
  }

  Location addPreparation(Kernel::Preparation work, const std::vector<Location>& operands,
                          std::vector<size_t> outputOffsets, const ProgramSchedule::Step& step,
                          const std::string& label) {
    PreparationRun run{std::move(work.run)};
    run.outputOffsets = std::move(outputOffsets);
    work.sources.clear();
    for (const Location& operand : operands) {
      PreparationRun::Source& source = run.inputs.emplace_back();
      if (operand.buffer == -1) continue;
      source.offset = operand.offset;
      absl::StrAppend(&work.name, "|", operand.offset);
      if (operand.value != nullptr) {
        const Operand& layout = operand.value->layout;
        absl::StrAppend(&work.name, " ", static_cast<int>(layout.dtype), " ",
                        absl::StrJoin(layout.shape.dims(), ","), " ",
                        absl::StrJoin(layout.strides, ","));
      }
      const Plan::Address address = memory_.addressOf(operand.buffer);
      if (address.space == Plan::kInput) {
        source.index = work.sources.size();
        work.sources.push_back(address.index);
      } else {
        source.constant = schedule_.buffers[operand.value->buffer].constant;
        absl::StrAppend(&work.name, "=", contentOf(source.constant, uniqueId()));
      }
    }
    if (work.undo && !isWholeSource(operands[0])) work.undo = {};
    work.scratchBytes += run.listBytes();
    work.run = std::move(run);
    const size_t index = schedule_.inputCount + plan_.preparations.size();
    const BufferId result = memory_.addExternal(Plan::kInput, index, work.bytes);
    Plan::Preparation& added = plan_.preparations.emplace_back();
    added.work = std::move(work);
    added.call = step.call;
    added.label = label;
    return {.buffer = result, .isWeight = true};
  }

  void addDraft(Kernel kernel, std::vector<Location> operands, size_t inputCount,
                const ProgramSchedule::Step& step, const std::string& label) {
    std::vector<BufferId> reads;
    for (size_t i = 0; i < inputCount; ++i) {
      if (operands[i].buffer == -1) continue;
      memory_.addRead(reads.emplace_back(operands[i].buffer), nextStep(),
                      i + 1 == inputCount ? step.skipsLastInputUnder : kNoValue);
    }
    const bool isGuarded = step.guard.value != kNoValue;
    if (isGuarded) {
      memory_.addRead(reads.emplace_back(locate(step.guard.placement).buffer), nextStep());
    }
    std::ranges::sort(reads);
    for (const auto& [output, input] : kernel.inPlace) {
      const Location& source = operands[input];
      const Location& result = operands[inputCount + output];
      // Text handles are followed even if their step was skipped, so they must start as null.
      if (source.value != nullptr && schedule_.fillsBuffer(*source.value) &&
          std::ranges::equal_range(reads, source.buffer).size() == 1 &&
          result.value->layout.dtype != DataType::UTF8) {
        memory_.allowInPlace(result.buffer, source.buffer, step.guard.value);
      }
    }
    const BufferId scratch = memory_.addTemporary(kernel.scratchBytes, nextStep());
    Draft& draft = drafts_.emplace_back();
    draft.step.run = std::move(kernel.run);
    draft.step.inputCount = inputCount;
    draft.step.call = step.call;
    draft.step.label = label;
    draft.step.allocates = kernel.allocates;
    draft.operands = std::move(operands);
    draft.scratch = scratch;
    if (isGuarded) draft.guard = &step.guard;
  }

  /// The copy that ends an update is not needed if the value can be made where the input lies.
  void dropUpdatesMadeInPlace(std::span<const ProgramSchedule::Step> copies) {
    for (size_t i = 0; i < copies.size(); ++i) {
      Draft& copy = drafts_[drafts_.size() - copies.size() + i];
      copy.isDropped = schedule_.fillsBuffer(copies[i].inputs[0]) &&
                       memory_.tryPlaceAtInput(copy.operands[0].buffer, copy.operands[1].buffer,
                                               static_cast<StepId>(plan_.firstGatedStep));
    }
  }

  Plan::Address addressOf(const Location& location) const {
    if (location.buffer == -1) return {};
    Plan::Address address = memory_.addressOf(location.buffer);
    address.offset += location.offset;
    return address;
  }

  void assignAddresses() {
    size_t mostOperands = 0;
    for (const Draft& draft : drafts_) mostOperands = std::max(mostOperands, draft.operands.size());
    plan_.arenaBytes = memory_.finish(alignUp(mostOperands * sizeof(void*)));
    if (schedule_.gate.value != kNoValue) plan_.gate = addressOf(locate(schedule_.gate.placement));

    std::erase_if(drafts_, [](const Draft& draft) { return draft.isDropped; });
    plan_.steps.resize(drafts_.size());
    for (size_t i = drafts_.size(); i-- > 0;) {
      Draft& draft = drafts_[i];
      Plan::Step& step = plan_.steps[i] = std::move(draft.step);
      step.operands.reserve(draft.operands.size());
      for (const Location& operand : draft.operands) step.operands.push_back(addressOf(operand));
      step.scratchOffset = memory_.addressOf(draft.scratch).offset;
      if (draft.guard == nullptr) continue;
      step.guard = addressOf(locate(draft.guard->placement));
      const bool nextIsAlike = i + 1 < drafts_.size() && i + 1 != plan_.firstGatedStep &&
                               drafts_[i + 1].guard != nullptr &&
                               drafts_[i + 1].guard->value == draft.guard->value;
      step.skipTo = nextIsAlike ? plan_.steps[i + 1].skipTo : i + 1;
    }
  }

  void markWhatIsRead() {
    const size_t inputs = schedule_.inputCount;
    std::vector<bool> isRead(inputs + plan_.preparations.size());
    const auto mark = [&](const std::optional<Plan::Address>& address) {
      if (address && address->space == Plan::kInput) isRead[address->index] = true;
    };
    mark(plan_.gate);
    for (const Plan::Step& step : plan_.steps) {
      mark(step.guard);
      std::ranges::for_each(step.operands, mark);
    }
    for (Plan::Preparation& preparation : plan_.preparations) {
      preparation.work.isIntermediate = false;
      for (const size_t source : preparation.work.sources) {
        if (source >= inputs) {
          plan_.preparations[source - inputs].work.isIntermediate = !isRead[source];
        }
      }
    }
    isRead.resize(inputs);
    plan_.readsInput = std::move(isRead);
  }

  const ProgramSchedule& schedule_;
  KernelOptions options_;
  Plan plan_;
  MemoryPlanner memory_;
  std::vector<Location> places_;  ///< For each buffer of the schedule.
  std::vector<Draft> drafts_;
};

}  // namespace

Plan makePlan(const ProgramSchedule& schedule, const KernelOptions& options) {
  return Planner(schedule, options).run();
}

}  // namespace tapeless
