#include "graph/scheduler/program_kernel.h"

#include <algorithm>

#include "graph/interpreter/kernel_data.h"
#include "graph/scheduler/runner.h"

namespace tapeless {
namespace {

void requireResult(const TensorType& found, const Operand& wanted) {
  if (found.dtype == wanted.dtype && found.shape == wanted.shape) return;
  throw ShapeError("the body must give ", wanted.dtype, wanted.shape, " every time, but gave ",
                   found);
}

Kernel throughRunner(const Subgraph& program, const BindContext& c) {
  const auto run =
      [program, inputs = c.inputs, outputs = c.outputs, cache = std::make_shared<PlanCache>(),
       options = ExecutionOptions{.threads = c.options.threads,
                                  .optimize = c.optimize,
                                  .bfloat16 = c.options.bfloat16}](const KernelArgs& args) {
        std::vector<NDArray> arguments;
        for (size_t i = 0; i < inputs.size(); ++i) {
          arguments.push_back(wrapKernelData(args.inputs[i], {inputs[i].dtype, inputs[i].shape}));
        }
        std::vector<NDArray> results(outputs.size());
        Runner(program, cache, options).run(arguments, results, args.stop);
        for (size_t i = 0; i < outputs.size(); ++i) {
          const TensorType type{results[i].dataType(), results[i].shape()};
          requireResult(type, outputs[i]);
          wrapKernelData(args.outputs[i], type).copyFrom(results[i]);
        }
      };
  return {.run = run, .allocates = true};
}

}  // namespace

Kernel bindProgram(const Subgraph& program, const BindContext& context) {
  if (!context.optimize) return throughRunner(program, context);
  std::vector<std::optional<Shape>> shapes;
  for (const Operand& input : context.inputs) shapes.emplace_back(input.shape);
  const auto stage = std::make_shared<const Stage>(makeStage(*program, shapes, context.options));
  if (stage->rest) return throughRunner(program, context);

  for (size_t i = 0; i < context.outputs.size(); ++i) {
    requireResult(stage->plan.outputTypes[i], context.output(i));
  }
  const auto run = [stage](const KernelArgs& args) { stage->plan.run(args); };
  return {.run = run,
          .scratchBytes = stage->plan.arenaBytes,
          .allocates = std::ranges::any_of(stage->plan.steps, &Plan::Step::allocates)};
}

}  // namespace tapeless
