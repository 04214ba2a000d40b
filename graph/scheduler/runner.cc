#include "graph/scheduler/runner.h"

#include <algorithm>

#include "core/float_mode.h"
#include "graph/interpreter/interpreter.h"
#include "graph/interpreter/kernel_data.h"
#include "kernels/parallel.h"
#include "tapeless/graph/step_timer.h"

namespace tapeless {
namespace {

bool canHold(const NDArray& array, const TensorType& type) {
  return array.dataType() == type.dtype && type.dtype != DataType::UTF8 &&
         array.shape() == type.shape && array.isContiguous();
}

CallMap callsBetween(const std::shared_ptr<const Stage::Calls>& from,
                     const std::shared_ptr<const Stage::Calls>& to) {
  if (from == to) return {};
  return [from, to](const Call* call) {
    const auto found = std::ranges::find(*from, call, &std::shared_ptr<const Call>::get);
    return found == from->end() ? call : (*to)[found - from->begin()].get();
  };
}

/// Which inputs have a weight.
std::vector<bool> markWeights(const SharedWeights& weights) {
  std::vector<bool> marks;
  for (const std::shared_ptr<Weight>& weight : weights) marks.push_back(weight != nullptr);
  return marks;
}

}  // namespace

Runner::Runner(std::shared_ptr<const StagedProgram> program, SharedWeights weights,
               std::shared_ptr<PlanCache> cache, ExecutionOptions execution)
    : options(execution),
      program_(std::move(program)),
      weights_(std::move(weights)),
      cache_(std::move(cache)) {
  weights_.resize(program_->source().inputs.size());
}

Runner::Runner(const Subgraph& program, const SharedWeights& weights,
               std::shared_ptr<PlanCache> cache, ExecutionOptions execution)
    : Runner(std::make_shared<const StagedProgram>(program, markWeights(weights)), weights,
             std::move(cache), execution) {}

Runner::~Runner() { cache_->returnArena(std::move(arena_)); }

KernelOptions Runner::kernelOptionsNow() const {
  return {options.realtime ? 1 : kernels::availableThreads(options.threads), options.realtime,
          options.bfloat16};
}

const NDArray* Runner::roomOfInput(const Run& run, size_t input) const {
  if (growing_.empty()) return nullptr;
  const auto found = growing_.find(input);
  const bool holds = found != growing_.end() && found->second.holds(run.inputs[input]);
  return holds ? &found->second.room() : nullptr;
}

StageInput Runner::describe(const Run& run, ValueId id, std::optional<size_t> input) const {
  if (input) {
    if (weights_[*input]) return {&weights_[*input]->type().shape, true};
    if (!run.shapes.empty()) return {&run.shapes[*input]};
    const NDArray* room = roomOfInput(run, *input);
    return {.shape = &run.inputs[*input].shape(), .room = room ? &room->shape() : nullptr};
  }
  const auto found = run.handed.find(id);
  if (found == run.handed.end()) return {};
  const Handed& value = found->second;
  return {.shape = &value.array.shape(),
          .fixed = value.isFixed ? &value.array : nullptr,
          .room = value.room.size() > 0 ? &value.room.shape() : nullptr};
}

/// Fills in `stageInputs_` and `key_`.
void Runner::describeInputs(const Run& run, const Stage& stage) {
  key_ = {static_cast<int64_t>(stage.planId), run.kernels.threads,
          (run.kernels.realtime ? 1 : 0) + (run.kernels.bfloat16 ? 2 : 0)};
  stageInputs_.clear();
  for (size_t i = 0; i < stage.inputOf.size(); ++i) {
    stageInputs_.emplace_back(describe(run, stage.part.inputs[i], stage.inputOf[i])).addTo(key_);
  }
}

Runner::Binding Runner::makeBinding(const Run& run, size_t begin) {
  const StagedProgram::Lookup known = [&](ValueId id) {
    return describe(run, id, program_->inputOf(id)).known();
  };
  Binding binding{program_->stageAt(begin, known)};
  const auto plan = [&] { return planStage(*binding.stage, stageInputs_, run.kernels); };
  while (true) {
    describeInputs(run, *binding.stage);
    binding.planned = cache_->get<StagePlan>(key_, plan);
    if (!binding.planned->isOpen) break;
    binding.stage = program_->cutShort(*binding.stage, known);
  }
  binding.key = key_;
  if (binding.planned->raises && binding.planned->calls != binding.stage->calls) {
    key_.push_back(static_cast<int64_t>(begin));
    binding.planned = cache_->get<StagePlan>(key_, plan);
  }
  binding.calls = callsBetween(binding.planned->calls, binding.stage->calls);

  const Plan& steps = binding.planned->plan;
  if (arena_.byteSize() < steps.arenaBytes) {
    arena_ = cache_->takeArena(steps.arenaBytes, arena_.byteSize());
  }
  outputPointers_.reserve(steps.outputTypes.size());
  return binding;
}

Runner::Binding& Runner::bind(const Run& run, size_t ordinal, size_t begin) {
  constexpr size_t kMostBindings = 4;
  if (bindings_.size() == ordinal) bindings_.emplace_back();
  std::vector<Binding>& recent = bindings_[ordinal];
  const Stage* described = nullptr;
  auto found = std::ranges::find_if(recent, [&](const Binding& binding) {
    if (binding.stage->begin != begin) return false;
    if (described != binding.stage.get()) describeInputs(run, *(described = binding.stage.get()));
    return binding.key == key_;
  });
  if (found == recent.end()) {
    Binding made = makeBinding(run, begin);
    if (recent.size() == kMostBindings) recent.pop_back();
    found = recent.insert(recent.end(), std::move(made));
  }
  std::rotate(recent.begin(), found, found + 1);
  return recent.front();
}

void Runner::prepareWeightsOf(Binding& binding, const StopToken* stop) const {
  SharedWeights read;
  read.reserve(binding.stage->inputOf.size());
  for (const std::optional<size_t>& input : binding.stage->inputOf) {
    read.push_back(input ? weights_[*input] : nullptr);
  }
  binding.weights = prepareWeights(binding.planned->plan, read, binding.planned->constants, stop,
                                   timer, binding.calls);
}

Runner::Start Runner::prepare(std::span<const Shape> shapes) {
  const StandardFloatMode mode;
  Binding& binding = bind({.kernels = kernelOptionsNow(), .shapes = shapes}, 0, 0);
  if (options.realtime) {
    try {
      prepareWeightsOf(binding, nullptr);
    } catch (const MemoryError&) {
      throw;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
      // An op has refused these weights. It is for a run to say so: they may be replaced first.
    }
  }
  return {*binding.stage, binding.planned->plan};
}

NDArray Runner::takeSpare(const TensorType& type) {
  const auto found =
      std::ranges::find_if(spares_, [&](const NDArray& spare) { return canHold(spare, type); });
  if (found == spares_.end()) return allocateKernelData(type);
  NDArray spare = std::move(*found);
  spares_.erase(found);
  return spare;
}

void Runner::runPlan(Run& run, Binding& binding) {
  const Stage& stage = *binding.stage;
  const StagePlan& planned = *binding.planned;
  const Plan& plan = planned.plan;
  for (size_t i = 0; i < stage.outputOf.size() && checkOutput; ++i) {
    if (stage.outputOf[i] && !planned.deadOutputs[i]) {
      checkOutput(*stage.outputOf[i], plan.outputTypes[i]);
    }
  }
  if (!binding.weights) prepareWeightsOf(binding, run.stop);

  std::vector<void*>& inputs = binding.weights->pointers;
  std::vector<NDArray> converted;
  const auto memoryOf = [&](const NDArray& array) {
    if (array.isContiguous() && array.dataType() != DataType::UTF8) return bytesOf(array);
    const NDArray dense = converted.emplace_back(array.contiguous());
    return bytesOf(converted.emplace_back(toKernelData(dense)));
  };
  for (size_t i = 0; i < stage.inputOf.size(); ++i) {
    if (!plan.readsInput[i] || stageInputs_[i].isWeight) continue;
    if (const std::optional<size_t> input = stage.inputOf[i]) {
      inputs[i] = memoryOf(stageInputs_[i].room ? *roomOfInput(run, *input) : run.inputs[*input]);
    } else {
      const Handed& value = run.handed.at(stage.part.inputs[i]);
      inputs[i] = memoryOf(stageInputs_[i].room ? value.room : value.array);
    }
  }

  const auto arrayOf = [&](size_t i) -> NDArray& {
    const std::optional<size_t> output = stage.outputOf[i];
    return output ? run.outputs[*output] : run.handed[stage.part.outputs[i]].array;
  };
  outputPointers_.clear();
  for (size_t i = 0; i < stage.outputOf.size(); ++i) {
    NDArray& array = arrayOf(i);
    const TensorType& type = plan.outputTypes[i];
    if (!canHold(array, type)) {
      array = stage.outputOf[i] ? allocateKernelData(type) : takeSpare(type);
    }
    outputPointers_.push_back(bytesOf(array));
  }
  plan.run({inputs.data(), outputPointers_.data(), bytesOf(arena_), run.stop, timer},
           binding.calls);

  for (size_t i = 0; i < stage.outputOf.size(); ++i) {
    if (plan.outputTypes[i].dtype == DataType::UTF8) {
      arrayOf(i) = fromKernelData(arrayOf(i), DataType::UTF8);
    }
    if (stage.isLast) continue;
    Handed& value = run.handed[stage.part.outputs[i]];
    value.array = planned.fixedOutputs[i].value_or(arrayOf(i));
    value.isFixed = planned.fixedOutputs[i].has_value();
    value.isOwn = !stage.outputOf[i] && !value.isFixed;
  }
  for (size_t i = 0; i < stage.outputOf.size() && !stage.isLast; ++i) {
    if (planned.deadOutputs[i]) run.handed.erase(stage.part.outputs[i]);
  }
}

/// The value as a constant, which need not be dense; none if it is dead.
std::optional<Value> Runner::valueFor(const Run& run, ValueId id) const {
  const Value& declared = program_->graph().value(id);
  if (declared.kind == VariableType::CONSTANT) return declared;
  NDArray array;
  if (const std::optional<size_t> input = program_->inputOf(id)) {
    array = weights_[*input] ? weights_[*input]->dataToKeep() : run.inputs[*input];
  } else if (const auto found = run.handed.find(id); found != run.handed.end()) {
    array = found->second.array;
  } else {
    return std::nullopt;
  }
  Value value = Value::constant(std::move(array));
  value.name = declared.name;
  return value;
}

void Runner::runAlone(Run& run, const Node& node) {
  if (node.guard != kNoValue) {
    const std::optional<Value> guard = valueFor(run, node.guard);
    if (!guard || !guard->array.item<bool>()) return;
  }
  std::vector<std::optional<Value>> found;
  for (const ValueId id : node.inputs) found.push_back(valueFor(run, id));
  std::vector<Handed> results;
  if (node.op->traits().kind == OpTraits::Kind::Choose) {
    const std::optional<Value>& side = found[found[0] && found[0]->array.item<bool>() ? 1 : 2];
    if (side) results.push_back({side->array.dup()});
  } else if (std::ranges::all_of(found, &std::optional<Value>::has_value)) {
    std::vector<Value> arguments;
    for (std::optional<Value>& value : found) arguments.push_back(*std::move(value));
    try {
      results = program_->appends(node) ? append(node, arguments) : evaluate(run, node, arguments);
    } catch (Error& error) {
      node.explain(error);
      throw;
    }
  }
  for (size_t i = 0; i < results.size(); ++i) {
    const auto id = static_cast<ValueId>(node.firstOutput + i);
    const NDArray& array = (run.handed[id] = std::move(results[i])).array;
    if (const std::optional<size_t> output = program_->outputOf(id)) {
      if (checkOutput) checkOutput(*output, {array.dataType(), array.shape()});
      run.outputs[*output] = array;
    }
  }
}

std::vector<Runner::Handed> Runner::evaluate(const Run& run, const Node& node,
                                             std::vector<Value>& arguments) const {
  for (Value& argument : arguments) argument.array = argument.array.contiguous();
  std::vector<Handed> results;
  for (NDArray& array :
       evaluateNode(node, arguments, {run.kernels.threads, run.stop, true, timer})) {
    results.push_back({std::move(array)});
  }
  return results;
}

std::vector<Runner::Handed> Runner::append(const Node& node, const std::vector<Value>& arguments) {
  std::vector<const Value*> values;
  std::vector<NDArray> parts;
  for (const Value& argument : arguments) parts.push_back(values.emplace_back(&argument)->array);
  const Shape shape = node.op->infer(InferContext(std::move(values)))[0].shape;
  GrowingArray& memory = growing_[program_->inputOf(node.inputs[0]).value_or(0)];
  Handed result;
  timed(timer, "append", node.call.get(),
        [&] { result.array = memory.join(parts, node.op->traits().axes[0], shape); });
  if (memory.holds(result.array)) result.room = memory.room();
  return {result};
}

void Runner::interpret(const Run& run) const {
  std::vector<NDArray> inputs(run.inputs.begin(), run.inputs.end());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (weights_[i]) inputs[i] = weights_[i]->dataToKeep();
  }
  std::vector<NDArray> results = tapeless::interpret(program_->source(), inputs,
                                                     {run.kernels.threads, run.stop, false, timer});
  for (size_t i = 0; i < results.size() && checkOutput; ++i) {
    checkOutput(i, {results[i].dataType(), results[i].shape()});
  }
  std::ranges::move(results, run.outputs.begin());
}

void Runner::release(Run& run, const Stage& stage) {
  constexpr size_t kMostSpares = 16;
  for (const ValueId id : stage.lastReads) {
    const auto entry = run.handed.extract(id);
    if (!entry || !entry.mapped().isOwn) continue;
    if (spares_.size() == kMostSpares) spares_.erase(spares_.begin());
    spares_.push_back(std::move(entry.mapped().array));
  }
}

void Runner::run(std::span<const NDArray> inputs, std::span<NDArray> outputs,
                 const StopToken* stop) {
  const StandardFloatMode mode;
  Run run{inputs, outputs, stop, kernelOptionsNow()};
  if (!options.optimize) return interpret(run);
  std::optional<kernels::Teamwork::Run> judged;
  for (size_t ordinal = 0, begin = 0;; ++ordinal) {
    Binding& binding = bind(run, ordinal, begin);
    if (ordinal == 0 && run.kernels.threads > 1) judged.emplace(binding.teamwork);
    const Stage& stage = *binding.stage;
    if (schedules != nullptr) *schedules += toString(scheduleStage(stage, stageInputs_));
    runPlan(run, binding);
    if (stage.isLast) return;
    if (schedules != nullptr) {
      *schedules += stage.alone
                        ? message("end of stage: ", stage.alone->op->name(), " runs alone\n")
                        : "end of stage\n";
    }
    if (stage.alone != nullptr) runAlone(run, *stage.alone);
    release(run, stage);
    begin = stage.next;
  }
}

}  // namespace tapeless
