#include "graph/scheduler/plan.h"

#include <array>

#include "tapeless/core/stop_token.h"
#include "tapeless/graph/step_timer.h"

namespace tapeless {

void Plan::run(const KernelArgs& args, const CallMap& calls) const {
  std::byte* arena = args.scratch;
  const StopToken* stop = args.stop;
  void* const arenaBase = arena;
  const std::array<void* const*, 4> spaces = {&arenaBase, args.inputs, args.outputs,
                                              constants.data()};
  const auto resolve = [&](const Address& address) {
    return static_cast<std::byte*>(spaces[address.space][address.index]) + address.offset;
  };
  const auto isFalse = [&](const std::optional<Address>& flag) {
    return flag && *resolve(*flag) == std::byte{0};
  };
  const auto callOf = [&](const Step& step) {
    return calls ? calls(step.call.get()) : step.call.get();
  };
  auto* pointers = reinterpret_cast<void**>(arena);

  for (size_t next = 0; next < steps.size();) {
    if (gate && next == firstGatedStep) {
      if (isFalse(gate)) return;
      stop = nullptr;  // Updates are made all together or not at all.
    }
    const Step& step = steps[next++];
    if (isFalse(step.guard)) {
      next = step.skipTo;
      continue;
    }
    for (size_t i = 0; i < step.operands.size(); ++i) pointers[i] = resolve(step.operands[i]);
    if (stop != nullptr) stop->check();
    const KernelArgs memory{pointers, pointers + step.inputCount, arena + step.scratchOffset, stop,
                            args.timer};
    try {
      if (args.timer == nullptr) [[likely]] {
        step.run(memory);
      } else {
        args.timer->time(step.label, callOf(step), [&] { step.run(memory); });
      }
    } catch (Error& error) {
      if (const Call* call = callOf(step)) call->explain(error);
      throw;
    }
  }
}

size_t Plan::bytes() const {
  constexpr size_t kBytesPerOperand = 512;                       // With its share of the kernel.
  constexpr size_t kBytesPerLibraryKernel = size_t{128} * 1024;  // Mostly generated code.
  size_t total = sizeof(Plan);
  for (const Step& step : steps) {
    total += sizeof(Step) + step.operands.size() * kBytesPerOperand;
    if (step.allocates) total += kBytesPerLibraryKernel;
  }
  for (const Preparation& preparation : preparations) {
    total += sizeof(Preparation) + preparation.work.name.size() + kBytesPerOperand;
  }
  // A constant that a program shares with its graph costs nothing, but is not told apart here.
  for (const NDArray& array : heldArrays) total += array.byteSize();
  return total;
}

}  // namespace tapeless
