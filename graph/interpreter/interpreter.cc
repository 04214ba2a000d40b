#include "graph/interpreter/interpreter.h"

#include <algorithm>
#include <optional>

#include "core/float_mode.h"
#include "graph/control/branch_ops.h"
#include "graph/dependencies.h"
#include "graph/interpreter/kernel_data.h"
#include "graph/interpreter/lowering.h"
#include "kernels/movement/strided_copy.h"
#include "kernels/routines.h"
#include "tapeless/core/stop_token.h"
#include "tapeless/graph/step_timer.h"

namespace tapeless {
namespace {

std::vector<NDArray> runKernel(const Op& op, std::span<const Value> inputs,
                               const std::vector<TensorType>& types,
                               const EvaluateOptions& options) {
  BindContext context{.options = {options.threads}, .optimize = options.optimizeSubgraphs};
  std::vector<NDArray> data;
  for (const Value& input : inputs) {
    context.inputs.push_back(Operand::dense(input.type.dtype, input.type.shape));
    context.constants.push_back(&input.array);
    data.push_back(toKernelData(input.array));
  }
  bool hasWork = op.traits().canFail;
  for (const TensorType& type : types) {
    context.outputs.push_back(Operand::dense(type.dtype, type.shape));
    hasWork |= data.emplace_back(allocateKernelData(type)).size() > 0;
  }

  if (hasWork) {
    std::vector<void*> pointers(data.size());
    std::ranges::transform(data, pointers.begin(), bytesOf);
    Kernel kernel;
    if (std::optional<View> view = op.view(context)) {
      const auto& [dtype, shape] = types[0];
      pointers[0] = bytesOf(data[0]) + view->offset * kernels::elementBytes(dtype);
      kernel = kernels::denseCopy({dtype, shape, std::move(view->strides)}, context.options);
    } else {
      kernel = op.bind(context);
    }
    std::vector<NDArray> prepared;
    for (const Kernel::Preparation& preparation : kernel.preparations) {
      std::vector<void*> sources;
      for (const size_t source : preparation.sources) sources.push_back(pointers[source]);
      prepared.push_back(runPreparation(preparation, sources, options.stop));
      pointers.insert(pointers.end() - std::ssize(types), bytesOf(prepared.back()));
    }
    const NDArray scratch = allocateBytes(kernel.scratchBytes);
    kernel.run({pointers.data(), pointers.data() + pointers.size() - types.size(), bytesOf(scratch),
                options.stop, options.timer});
  }

  std::vector<NDArray> outputs;
  for (size_t i = 0; i < types.size(); ++i) {
    outputs.push_back(fromKernelData(data[inputs.size() + i], types[i].dtype));
  }
  return outputs;
}

/// A value during a run; none if it is dead.
using Slot = std::optional<NDArray>;

class Interpreter {
 public:
  Interpreter(const Program& program, std::span<const NDArray> inputs,
              const EvaluateOptions& options)
      : graph_(*program.graph),
        options_(options),
        slots_(graph_.valueCount()),
        done_(graph_.valueCount()) {
    for (ValueId id = 0; id < graph_.valueCount(); ++id) {
      if (graph_.value(id).kind == VariableType::CONSTANT) set(id, graph_.value(id).array);
    }
    for (size_t i = 0; i < inputs.size(); ++i) set(program.inputs[i], inputs[i].contiguous());
  }

  void set(ValueId id, Slot value) {
    slots_[id] = std::move(value);
    done_[id] = true;
  }

  void compute(const ValueIds& roots) {
    for (const NodeId id : neededNodes(graph_, roots, [&](ValueId v) { return done_[v]; })) {
      const Node& node = graph_.node(id);
      if (options_.stop != nullptr) options_.stop->check();
      try {
        std::vector<Slot> outputs = run(node);
        outputs.resize(node.outputCount);
        for (int32_t i = 0; i < node.outputCount; ++i) set(node.firstOutput + i, outputs[i]);
      } catch (Error& error) {
        node.explain(error);
        throw;
      }
    }
  }

  std::vector<Slot> takeSlots() && { return std::move(slots_); }

  const NDArray& alive(ValueId id) const {
    const Slot& slot = slots_[id];
    if (!slot) throw deadValueError(graph_.value(id));
    return *slot;
  }

  std::vector<NDArray> copiesOf(const ValueIds& ids) const {
    std::vector<NDArray> arrays;
    for (const ValueId id : ids) arrays.push_back(alive(id).dup());
    return arrays;
  }

 private:
  /// The leading outputs; any others are dead.
  std::vector<Slot> run(const Node& node) const {
    const OpTraits::Kind kind = node.op->traits().kind;
    if (kind == OpTraits::Kind::Merge) {
      const bool takesSecond = !slots_[node.inputs[0]];
      const Slot& taken = slots_[node.inputs[takesSecond ? 1 : 0]];
      if (!taken) return {};
      return {taken, NDArray::scalarOf(takesSecond)};
    }
    std::vector<Value> inputs;
    for (const ValueId id : node.inputs) {
      if (!slots_[id]) return {};
      inputs.emplace_back(Value::constant(alive(id))).name = graph_.value(id).name;
    }
    if (kind == OpTraits::Kind::Switch) {
      if (inputs[1].array.item<bool>()) return {std::nullopt, inputs[0].array};
      return {inputs[0].array};
    }
    const std::vector<NDArray> outputs = evaluateNode(node, inputs, options_);
    return {outputs.begin(), outputs.end()};
  }

  const Graph& graph_;
  const EvaluateOptions& options_;
  std::vector<Slot> slots_;
  std::vector<bool> done_;
};

}  // namespace

std::vector<NDArray> evaluateOp(const OpPtr& op, std::span<const Value> inputs,
                                const EvaluateOptions& options) {
  const StandardFloatMode mode;
  Program parts;
  ValueIds ids;
  for (const Value& input : inputs) ids.push_back(parts.graph->addLeaf(input));
  const std::vector<TensorType> types = op->infer(parts.graph->inferContext(ids));
  for (const TensorType& type : types) {
    if (type.shape.hasUnknownDimension()) {
      throw ShapeError("the shape of the result ", type, " does not follow from the inputs");
    }
  }
  std::optional<ValueIds> results = lower(*parts.graph, op, ids, types);
  if (!results) return runKernel(*op, inputs, types, options);
  parts.outputs = *std::move(results);
  return interpret(parts, {}, {options.threads, options.stop, options.optimizeSubgraphs});
}

std::vector<NDArray> evaluateNode(const Node& node, std::span<const Value> inputs,
                                  const EvaluateOptions& options) {
  std::vector<NDArray> outputs;
  timed(options.timer, node.op->name(), node.call.get(),
        [&] { outputs = evaluateOp(node.op, inputs, options); });
  return outputs;
}

std::vector<std::optional<NDArray>> interpretValues(const Program& program,
                                                    std::span<const NDArray> inputs,
                                                    const ValueIds& roots,
                                                    const EvaluateOptions& options) {
  Interpreter interpreter(program, inputs, options);
  interpreter.compute(roots);
  return std::move(interpreter).takeSlots();
}

std::vector<NDArray> interpret(const Program& program, std::span<const NDArray> inputs,
                               const EvaluateOptions& options) {
  Interpreter interpreter(program, inputs, options);
  interpreter.compute(program.rootsBeforeUpdates());
  std::vector<NDArray> outputs = interpreter.copiesOf(program.outputs);
  if (program.gate != kNoValue && !interpreter.alive(program.gate).item<bool>()) return outputs;

  ValueIds updated;
  for (const Program::Update& update : program.updates) updated.push_back(update.value);
  interpreter.compute(updated);
  const std::vector<NDArray> values = interpreter.copiesOf(updated);
  for (size_t i = 0; i < values.size(); ++i) inputs[program.updates[i].input].copyFrom(values[i]);
  return outputs;
}

}  // namespace tapeless
