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
  const auto run = [staged = std::make_shared<const StagedProgram>(program), inputs = c.inputs,
                    outputs = c.outputs, cache = std::make_shared<PlanCache>(),
                    options =
                        ExecutionOptions{.threads = c.options.threads,
                                         .optimize = c.optimize,
                                         .bfloat16 = c.options.bfloat16}](const KernelArgs& args) {
    std::vector<NDArray> arguments;
    for (size_t i = 0; i < inputs.size(); ++i) {
      arguments.push_back(wrapKernelData(args.inputs[i], {inputs[i].dtype, inputs[i].shape}));
    }
    std::vector<NDArray> results(outputs.size());
    Runner runner(staged, {}, cache, options);
    runner.timer = args.timer;
    runner.run(arguments, results, args.stop);
    for (size_t i = 0; i < outputs.size(); ++i) {
      const TensorType type{results[i].dataType(), results[i].shape()};
      requireResult(type, outputs[i]);
      wrapKernelData(args.outputs[i], type).copyFrom(results[i]);
    }
  };
  return {.run = run, .allocates = true};
}

}  // namespace

Kernel bindProgram(const Subgraph& program, const BindContext& context, bool surelyRuns) {
  if (!context.optimize) return throughRunner(program, context);
  std::vector<KnownInput> inputs;
  for (const Operand& input : context.inputs) inputs.push_back({input.shape});
  const Specialized optimized = optimize(normalize(*program), inputs);
  if (optimized.firstOpenNode) return throughRunner(program, context);

  Plan plan =
      makePlan(makeSchedule(optimized.program, context.inputs, surelyRuns), context.options);
  for (size_t i = 0; i < context.outputs.size(); ++i) {
    requireResult(plan.outputTypes[i], context.output(i));
  }
  Kernel kernel{.scratchBytes = plan.arenaBytes,
                .allocates = std::ranges::any_of(plan.steps, &Plan::Step::allocates)};
  for (Plan::Preparation& preparation : std::exchange(plan.preparations, {})) {
    Kernel::Preparation& work = kernel.preparations.emplace_back(std::move(preparation.work));
    work.run = [run = std::move(work.run), call = preparation.call](const KernelArgs& args) {
      try {
        run(args);
      } catch (Error& error) {
        if (call) call->explain(error);
        throw;
      }
    };
  }
  for (size_t i = 0; i < plan.readsInput.size(); ++i) {
    if (!plan.readsInput[i]) kernel.unreadInputs.push_back(i);
  }
  kernel.run = [shared = std::make_shared<const Plan>(std::move(plan))](const KernelArgs& args) {
    shared->run(args);
  };
  return kernel;
}

}  // namespace tapeless
