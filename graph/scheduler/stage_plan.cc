#include "graph/scheduler/stage_plan.h"

#include <algorithm>
#include <cstring>

#include "graph/control/branch_ops.h"
#include "tapeless/graph/op_adapter.h"

namespace tapeless {
namespace {

Specialized optimizeStage(const Stage& stage, std::span<const StageInput> inputs) {
  std::vector<KnownInput> known(inputs.size());
  std::ranges::transform(inputs, known.begin(), &StageInput::known);
  return optimize(stage.part, known);
}

ProgramSchedule scheduleOptimized(const Program& program, std::span<const StageInput> inputs) {
  std::vector<Operand> layouts;
  layouts.reserve(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const auto& [dtype, shape] = program.graph->type(program.inputs[i]);
    layouts.push_back({dtype, shape, rowMajorStrides(inputs[i].room ? *inputs[i].room : shape),
                       inputs[i].isWeight});
  }
  return makeSchedule(program, layouts, true);
}

/// Later stages are planned for such a value, and so anew for each that it takes.
bool mayGiveSizes(const Value& value) {
  constexpr size_t kMostBytes = 1024;
  constexpr int64_t kMostScales = 8;
  return value.kind == VariableType::CONSTANT && value.type.dtype != DataType::UTF8 &&
         value.array.byteSize() <= kMostBytes &&
         (!isFloating(value.type.dtype) || value.array.size() <= kMostScales);
}

}  // namespace

void StageInput::addTo(std::vector<int64_t>& key) const {
  if (isWeight) return;  // Its shape never changes.
  key.push_back(shape == nullptr ? -1 : 4 * shape->rank() + (room ? 2 : 0) + (fixed ? 1 : 0));
  for (const Shape* sizes : {shape, room}) {
    if (sizes != nullptr) key.insert(key.end(), sizes->dims().begin(), sizes->dims().end());
  }
  if (fixed == nullptr || fixed->size() == 0) return;
  const size_t start = key.size();
  key.resize(start + (fixed->byteSize() + sizeof(int64_t) - 1) / sizeof(int64_t));
  std::memcpy(&key[start], fixed->rawData(), fixed->byteSize());
}

StagePlan planStage(const Stage& stage, std::span<const StageInput> inputs,
                    const KernelOptions& options) {
  Specialized optimized = optimizeStage(stage, inputs);
  StagePlan result{optimized.firstOpenNode.has_value()};
  if (result.isOpen) return result;
  const Program& program = optimized.program;
  result.plan = makePlan(scheduleOptimized(program, inputs), options);
  result.deadOutputs = std::move(optimized.deadOutputs);
  for (const ValueId id : program.outputs) {
    const Value& value = program.graph->value(id);
    result.fixedOutputs.push_back(mayGiveSizes(value) ? std::optional(value.array) : std::nullopt);
  }
  result.raises = std::ranges::any_of(program.checks, [&](ValueId id) {
    const Node* node = program.graph->producer(id);
    return node != nullptr && opAs<Raise>(*node->op) != nullptr;
  });
  result.calls = stage.calls;
  result.constants = std::make_shared<Weight>(NDArray(), SIZE_MAX);
  return result;
}

ProgramSchedule scheduleStage(const Stage& stage, std::span<const StageInput> inputs) {
  return scheduleOptimized(optimizeStage(stage, inputs).program, inputs);
}

}  // namespace tapeless
