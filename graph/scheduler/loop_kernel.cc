#include <algorithm>
#include <cstring>

#include "graph/control/loop.h"
#include "graph/scheduler/elementwise_loop.h"
#include "graph/scheduler/program_kernel.h"
#include "tapeless/core/stop_token.h"

namespace tapeless {
namespace {

/// The carries live in the loop's outputs, and the body updates them there.
struct LoopKernel {
  Kernel body;
  Kernel condition;
  bool reverse;
  int64_t slicedLength;  ///< -1 if nothing is sliced or stacked.
  std::vector<size_t> carryBytes;
  std::vector<size_t> sliceBytes;
  std::vector<size_t> stackBytes;
  size_t inputCount;  ///< Of the body.

  size_t bodyPreparations = 0;
  size_t conditionPreparations = 0;

  /// Scratch memory starts with the lists of the body's inputs, the stacks and the condition's.
  size_t pointerBytes() const {
    return alignUp((2 * inputCount + bodyPreparations + conditionPreparations + stackBytes.size()) *
                   sizeof(void*));
  }

  void operator()(const KernelArgs& args) const {
    const int64_t length = *args.in<int64_t>(0);
    if (length < 0 || (slicedLength != -1 && length != slicedLength)) {
      throw ValueError("this loop cannot run ", length, " times");
    }
    const size_t carries = carryBytes.size();
    auto* inputs = reinterpret_cast<void**>(args.scratch);
    void** stacks = std::copy_n(args.inputs + 1, inputCount + bodyPreparations, inputs);
    for (size_t i = 0; i < carries; ++i) {
      if (inputs[i] != args.out(i) && carryBytes[i] > 0) {
        std::memcpy(args.out(i), inputs[i], carryBytes[i]);
      }
      inputs[i] = args.out(i);
    }
    void** conditionInputs = stacks + stackBytes.size();
    std::copy_n(args.inputs + 1 + inputCount + bodyPreparations, conditionPreparations,
                std::copy_n(inputs, inputCount, conditionInputs));

    std::byte* bodyScratch = args.scratch + pointerBytes();
    std::byte* conditionScratch = bodyScratch + alignUp(body.scratchBytes);
    int64_t done = 0;
    for (; done < length; ++done) {
      if (args.stop != nullptr) args.stop->check();
      if (condition.run) {
        bool goesOn = false;
        void* const verdict = &goesOn;
        condition.run({conditionInputs, &verdict, conditionScratch, args.stop, args.timer});
        if (!goesOn) break;
      }
      const int64_t step = reverse ? length - 1 - done : done;
      for (size_t i = 0; i < sliceBytes.size(); ++i) {
        inputs[carries + i] =
            static_cast<std::byte*>(args.inputs[1 + carries + i]) + step * sliceBytes[i];
      }
      for (size_t i = 0; i < stackBytes.size(); ++i) {
        stacks[i] = args.out(carries + i) + step * stackBytes[i];
      }
      body.run({inputs, stacks, bodyScratch, args.stop, args.timer});
    }
    *args.out<int64_t>(carries + stackBytes.size()) = done;
  }
};

Operand sliceOf(const Operand& stack) { return Operand::dense(stack.dtype, stack.shape.tail()); }

/// Makes the preparations of a body or condition those of its loop, and gives their number.
size_t takePreparations(Kernel& inner, size_t inputCount, Kernel& loop) {
  const size_t earlier = loop.preparations.size();
  for (Kernel::Preparation& work : std::exchange(inner.preparations, {})) {
    for (size_t& source : work.sources) source += source < inputCount ? 1 : 1 + earlier;
    loop.preparations.push_back(std::move(work));
  }
  return loop.preparations.size() - earlier;
}

}  // namespace

Kernel Loop::bind(const BindContext& c) const {
  if (std::optional<Kernel> tiles = bindElementwiseLoop(*this, c)) return *std::move(tiles);
  LoopKernel loop{.reverse = reverse, .slicedLength = -1, .inputCount = c.inputs.size() - 1};
  BindContext inner{.options = c.options, .optimize = c.optimize};
  for (size_t i = 0; i < loop.inputCount; ++i) {
    const Operand& input = c.input(i + 1);
    inner.inputs.push_back(isSliced(i) ? sliceOf(input) : input);
    // To the body an invariant is a weight: what follows from it is computed before the loop.
    inner.inputs[i].isWeight = std::cmp_greater_equal(i, carries + slices);
    if (!isSliced(i)) continue;
    loop.sliceBytes.push_back(inner.inputs[i].denseBytes());
    loop.slicedLength = input.shape[0];
  }
  if (isWhile) {
    inner.outputs = {Operand::dense(DataType::BOOL, {})};
    loop.condition = bindProgram(condition, inner, false);
    inner.outputs.clear();
  }

  Kernel kernel;
  Program step = wholeBody();
  for (size_t i = 0; i < step.outputs.size(); ++i) {
    if (std::cmp_less(i, carries)) {
      step.updates.push_back({i, step.outputs[i]});
      loop.carryBytes.push_back(c.output(i).denseBytes());
      kernel.inPlace.push_back({i, i + 1});
    } else {
      loop.stackBytes.push_back(inner.outputs.emplace_back(sliceOf(c.output(i))).denseBytes());
      loop.slicedLength = c.output(i).shape[0];
    }
  }
  step.outputs.erase(step.outputs.begin(), step.outputs.begin() + carries);
  const bool surelyRuns =
      !isWhile && c.constants[0] != nullptr && c.constants[0]->item<int64_t>() > 0;
  loop.body = bindProgram(std::make_shared<const Program>(std::move(step)), inner, surelyRuns);
  loop.bodyPreparations = takePreparations(loop.body, loop.inputCount, kernel);
  loop.conditionPreparations = takePreparations(loop.condition, loop.inputCount, kernel);
  for (const size_t i : loop.body.unreadInputs) {
    if (inner.inputs[i].isWeight &&
        (!isWhile || std::ranges::binary_search(loop.condition.unreadInputs, i))) {
      kernel.unreadInputs.push_back(i + 1);
    }
  }

  kernel.scratchBytes =
      loop.pointerBytes() + alignUp(loop.body.scratchBytes) + loop.condition.scratchBytes;
  kernel.allocates = loop.body.allocates || loop.condition.allocates;
  kernel.run = std::move(loop);
  return kernel;
}

}  // namespace tapeless
