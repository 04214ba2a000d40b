#include "graph/scheduler/plan.h"

#include <array>

#include "tapeless/core/stop_token.h"
#include "tapeless/graph/step_timer.h"

namespace tapeless {
namespace {

template <class RunStep>
void runSteps(const Plan& plan, const KernelArgs& args, RunStep runStep) {
  std::byte* arena = args.scratch;
  const StopToken* stop = args.stop;
  void* const arenaBase = arena;
  const std::array<void* const*, 4> spaces = {&arenaBase, args.inputs, args.outputs,
                                              plan.constants.data()};
  const auto resolve = [&](const Plan::Address& address) {
    return static_cast<std::byte*>(spaces[address.space][address.index]) + address.offset;
  };
  const auto isFalse = [&](const std::optional<Plan::Address>& flag) {
    return flag && *resolve(*flag) == std::byte{0};
  };
  auto* pointers = reinterpret_cast<void**>(arena);

  for (size_t next = args.isRepeat ? plan.steadySteps : 0; next < plan.steps.size();) {
    if (plan.gate && next == plan.firstUpdateStep) {
      if (isFalse(plan.gate)) return;
      stop = nullptr;  // Updates are made all together or not at all.
    }
    const Plan::Step& step = plan.steps[next++];
    if (isFalse(step.guard)) {
      next = step.skipTo;
      continue;
    }
    for (size_t i = 0; i < step.operands.size(); ++i) pointers[i] = resolve(step.operands[i]);
    if (stop != nullptr) stop->check();
    try {
      runStep(step, {pointers, pointers + step.inputCount, arena + step.scratchOffset, stop});
    } catch (Error& error) {
      if (step.call) step.call->explain(error);
      throw;
    }
  }
}

}  // namespace

void Plan::run(const KernelArgs& args) const {
  runSteps(*this, args, [](const Step& step, const KernelArgs& memory) { step.run(memory); });
}

void Plan::run(const KernelArgs& args, StepTimer& timer) const {
  runSteps(*this, args, [&](const Step& step, const KernelArgs& memory) {
    const double start = steadySeconds();
    step.run(memory);
    timer.stepDone(step.label, step.call.get(), start, steadySeconds());
  });
}

size_t Plan::bytes() const {
  constexpr size_t kBytesPerOperand = 512;                       // With its share of the kernel.
  constexpr size_t kBytesPerLibraryKernel = size_t{128} * 1024;  // Mostly generated code.
  size_t total = sizeof(Plan);
  for (const Step& step : steps) {
    total += sizeof(Step) + step.operands.size() * kBytesPerOperand;
    if (step.allocates) total += kBytesPerLibraryKernel;
  }
  // A constant that a program shares with its graph costs nothing, but is not told apart here.
  for (const NDArray& array : heldArrays) total += array.byteSize();
  return total;
}

}  // namespace tapeless
