#include "graph/scheduler/runner.h"

#include <algorithm>

#include "core/float_mode.h"
#include "graph/interpreter/interpreter.h"
#include "graph/interpreter/kernel_data.h"
#include "kernels/parallel.h"

namespace tapeless {

Runner::Runner(Subgraph program, std::shared_ptr<PlanCache> cache, ExecutionOptions execution)
    : options(execution), program_(std::move(program)), cache_(std::move(cache)) {}

Runner::~Runner() { cache_->returnArena(std::move(arena_)); }

KernelOptions Runner::kernelOptionsNow() const {
  return {options.realtime ? 1 : kernels::availableThreads(options.threads), options.realtime,
          options.bfloat16};
}

std::shared_ptr<const Stage> Runner::findStage(const Program& program, const Shapes& shapes) {
  const StandardFloatMode mode;
  PlanCache::Key key = {static_cast<int64_t>(program.id), planned_.threads,
                        planned_.realtime ? 1 : 0, planned_.bfloat16 ? 1 : 0};
  for (const std::optional<Shape>& shape : shapes) {
    key.push_back(shape ? shape->rank() : -1);
    if (shape) key.insert(key.end(), shape->dims().begin(), shape->dims().end());
  }
  std::shared_ptr<const Stage> stage =
      cache_->get<Stage>(key, [&] { return makeStage(program, shapes, planned_); });
  if (arena_.byteSize() < stage->plan.arenaBytes) {
    arena_ = cache_->takeArena(stage->plan.arenaBytes);
  }
  pointers_.reserve(shapes.size() + stage->plan.outputTypes.size());
  return stage;
}

const Stage& Runner::prepare(std::span<const Shape> shapes) {
  stage_.reset();
  shapes_.assign(shapes.begin(), shapes.end());
  planned_ = kernelOptionsNow();
  hasSteadyResults_ = false;
  stage_ = findStage(*program_, shapes_);
  return *stage_;
}

const Stage& Runner::prepare(std::span<const NDArray> inputs) {
  if (stage_ && planned_ == kernelOptionsNow() &&
      std::ranges::equal(shapes_, inputs, std::equal_to(), {}, &NDArray::shape)) {
    return *stage_;
  }
  std::vector<Shape> shapes(inputs.size());
  std::ranges::transform(inputs, shapes.begin(), &NDArray::shape);
  return prepare(std::span<const Shape>(shapes));
}

void Runner::runPlan(const Plan& plan, std::span<const NDArray> inputs, std::span<NDArray> outputs,
                     const StopToken* stop) {
  std::vector<NDArray> converted;
  pointers_.clear();
  for (const NDArray& input : inputs) {
    if (input.isContiguous() && input.dataType() != DataType::UTF8) {
      pointers_.push_back(bytesOf(input));
    } else {
      const NDArray dense = converted.emplace_back(input.contiguous());
      pointers_.push_back(bytesOf(converted.emplace_back(toKernelData(dense))));
    }
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    const auto& [dtype, shape] = plan.outputTypes[i];
    if (outputs[i].dataType() != dtype || dtype == DataType::UTF8 || outputs[i].shape() != shape ||
        !outputs[i].isContiguous()) {
      outputs[i] = allocateKernelData(plan.outputTypes[i]);
    }
    pointers_.push_back(bytesOf(outputs[i]));
  }
  const KernelArgs args{pointers_.data(), pointers_.data() + inputs.size(), bytesOf(arena_), stop,
                        hasSteadyResults_};
  if (timer == nullptr) {
    plan.run(args);
  } else {
    plan.run(args, *timer);
  }
  hasSteadyResults_ = plan.steadySteps > 0;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (plan.outputTypes[i].dtype == DataType::UTF8) {
      outputs[i] = fromKernelData(outputs[i], DataType::UTF8);
    }
  }
}

void Runner::runInStages(std::span<const NDArray> inputs, std::span<NDArray> outputs,
                         const StopToken* stop) {
  std::vector<NDArray> values(inputs.begin(), inputs.end());
  Shapes shapes = shapes_;
  const auto append = [&](const std::vector<NDArray>& arrays) {
    for (const NDArray& array : arrays) shapes.emplace_back(values.emplace_back(array).shape());
  };
  for (std::shared_ptr<const Stage> stage = stage_;;) {
    if (!stage->rest) {
      runPlan(stage->plan, values, outputs, stop);
      return;
    }
    const Program& rest = *stage->rest;
    std::vector<NDArray> handedOn(stage->plan.outputTypes.size());
    runPlan(stage->plan, values, handedOn, stop);
    append(handedOn);

    const auto valueOf = [&](ValueId id) {
      const Value& value = rest.graph->value(id);
      if (value.kind == VariableType::CONSTANT) return value;
      const NDArray& array = values[std::ranges::find(rest.inputs, id) - rest.inputs.begin()];
      Value given = Value::constant(array.contiguous());
      given.name = value.name;
      return given;
    };
    for (const NodeId id : stage->shapeFinders) {
      const Node& node = rest.graph->node(id);
      if (node.guard != kNoValue && !valueOf(node.guard).array.item<bool>()) {
        values.resize(values.size() + node.outputCount);
        shapes.resize(values.size());
        continue;
      }
      std::vector<Value> arguments(node.inputs.size());
      std::ranges::transform(node.inputs, arguments.begin(), valueOf);
      try {
        append(evaluateNode(node, arguments, {planned_.threads, stop, true, timer}));
      } catch (Error& error) {
        node.explain(error);
        throw;
      }
    }
    stage = findStage(rest, shapes);
  }
}

void Runner::run(std::span<const NDArray> inputs, std::span<NDArray> outputs,
                 const StopToken* stop) {
  const StandardFloatMode mode;
  if (!options.optimize) {
    std::ranges::move(
        interpret(*program_, inputs, {kernelOptionsNow().threads, stop, false, timer}),
        outputs.begin());
  } else if (const Stage& stage = prepare(inputs); stage.rest) {
    runInStages(inputs, outputs, stop);
  } else {
    runPlan(stage.plan, inputs, outputs, stop);
  }
}

}  // namespace tapeless
