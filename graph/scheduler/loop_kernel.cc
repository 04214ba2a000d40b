#include <algorithm>
#include <cstring>

#include "graph/control/loop.h"
#include "graph/scheduler/carry_routes.h"
#include "graph/scheduler/elementwise_loop.h"
#include "graph/scheduler/program_kernel.h"
#include "tapeless/core/stop_token.h"

namespace tapeless {
namespace {

struct LoopKernel {
  using Route = CarryRoute::Kind;

  struct Carry : CarryRoute {
    size_t bytes = 0;
    size_t ring = 0;  ///< Where in scratch its buffers are. The loop's output is one more.

    bool isWritten() const { return kind == Route::Ring || kind == Route::NextSlot; }
  };

  Kernel body;
  Kernel condition;
  bool reverse;
  int64_t slicedLength;  ///< -1 if nothing is sliced or stacked.
  std::vector<Carry> carries;
  std::vector<size_t> sliceBytes;
  std::vector<size_t> stackBytes;
  /// The body's outputs are these stacks, and then the carries that are written.
  std::vector<size_t> writtenStacks;
  size_t inputCount;  ///< Of the body.

  size_t bodyPreparations = 0;
  size_t conditionPreparations = 0;
  size_t bodyScratch = 0;  ///< Before it lie the lists of pointers, and the rings.

  /// The body's inputs, its outputs, the next carries, and the condition's inputs.
  size_t pointerBytes() const {
    return alignUp((2 * inputCount + bodyPreparations + conditionPreparations + stackBytes.size() +
                    2 * carries.size()) *
                   sizeof(void*));
  }

  /// Where in the slices and stacks the iteration lies that comes after so many.
  int64_t stepOf(int64_t done) const { return reverse ? slicedLength - 1 - done : done; }

  std::byte* slotOf(const KernelArgs& args, size_t stack, int64_t done) const {
    return args.out(carries.size() + stack) + stepOf(done) * stackBytes[stack];
  }

  void moveCarry(size_t i, void*& place, void* to) const {
    if (place != to && carries[i].bytes > 0) std::memcpy(to, place, carries[i].bytes);
    place = to;
  }

  /// Where a carry will be after the iteration that comes after so many.
  void* nextPlaceOf(size_t i, const KernelArgs& args, void* const* places, int64_t done) const {
    const Carry& carry = carries[i];
    switch (carry.kind) {
      case Route::InPlace:
        break;
      case Route::TakesOver:
        return places[carry.other];
      case Route::Ring:
        if (const size_t turn = done % carry.other; turn > 0) {
          return args.scratch + carry.ring + (turn - 1) * alignUp(carry.bytes);
        }
        break;
      case Route::NextSlot:
        if (done + 1 < slicedLength) return slotOf(args, carry.other, done + 1);
        break;
      case Route::ThisSlot:
        return slotOf(args, carry.other, done);
    }
    return args.out(i);
  }

  void iterate(const KernelArgs& args, void** inputs, int64_t done) const {
    void** const outputs = inputs + inputCount + bodyPreparations;
    void** const next = outputs + stackBytes.size() + carries.size();
    for (size_t i = carries.size(); const size_t bytes : sliceBytes) {
      inputs[i] = static_cast<std::byte*>(args.inputs[1 + i]) + stepOf(done) * bytes;
      ++i;
    }
    void** output = outputs;
    for (const size_t stack : writtenStacks) *output++ = slotOf(args, stack, done);
    for (size_t i = 0; i < carries.size(); ++i) {
      next[i] = nextPlaceOf(i, args, inputs, done);
      if (carries[i].isWritten()) *output++ = next[i];
    }
    body.run({inputs, outputs, args.scratch + bodyScratch, args.stop, args.timer});
    for (size_t i = 0; i < carries.size(); ++i) inputs[i] = next[i];
  }

  bool goesOn(const KernelArgs& args, void** inputs) const {
    void** own = inputs + inputCount + bodyPreparations + stackBytes.size() + 2 * carries.size();
    std::copy_n(args.inputs + 1 + inputCount + bodyPreparations, conditionPreparations,
                std::copy_n(inputs, inputCount, own));
    bool holds = false;
    void* const verdict = &holds;
    condition.run({own, &verdict, args.scratch + bodyScratch + alignUp(body.scratchBytes),
                   args.stop, args.timer});
    return holds;
  }

  void operator()(const KernelArgs& args) const {
    const int64_t length = *args.in<int64_t>(0);
    if (length < 0 || (slicedLength != -1 && length != slicedLength)) {
      throw ValueError("this loop cannot run ", length, " times");
    }
    auto* inputs = reinterpret_cast<void**>(args.scratch);
    std::copy_n(args.inputs + 1, inputCount + bodyPreparations, inputs);
    for (size_t i = 0; i < carries.size(); ++i) {
      if (carries[i].kind == Route::InPlace) moveCarry(i, inputs[i], args.out(i));
      if (carries[i].kind == Route::NextSlot && length > 0) {
        moveCarry(i, inputs[i], slotOf(args, carries[i].other, 0));
      }
    }
    int64_t done = 0;
    for (; done < length; ++done) {
      if (args.stop != nullptr) args.stop->check();
      if (condition.run && !goesOn(args, inputs)) break;
      iterate(args, inputs, done);
    }
    // One that has taken over another may lie in that one's output, so it is saved first.
    for (const bool isFirst : {true, false}) {
      for (size_t i = 0; i < carries.size(); ++i) {
        if ((carries[i].kind == Route::TakesOver) == isFirst) moveCarry(i, inputs[i], args.out(i));
      }
    }
    *args.out<int64_t>(carries.size() + stackBytes.size()) = done;
  }
};

Operand sliceOf(const Operand& stack) { return Operand::dense(stack.dtype, stack.shape.tail()); }

/// Gives the loop its carries and stacks, and the program that the body then is.
Program routedBody(Program whole, size_t carries, const BindContext& c, LoopKernel& loop,
                   std::vector<Operand>& outputs) {
  using Route = CarryRoute::Kind;
  const std::vector<CarryRoute> routes =
      c.optimize ? routeCarries(whole, carries) : std::vector<CarryRoute>(carries);
  const ValueIds results = std::exchange(whole.outputs, {});
  std::vector<bool> holdsCarry(results.size() - carries);
  for (const auto& [kind, other] : routes) {
    if (kind == Route::NextSlot) holdsCarry[other] = true;
  }
  for (size_t stack = 0; stack < holdsCarry.size(); ++stack) {
    const Operand& all = c.output(carries + stack);
    loop.stackBytes.push_back(sliceOf(all).denseBytes());
    loop.slicedLength = all.shape[0];
    if (holdsCarry[stack]) continue;
    loop.writtenStacks.push_back(stack);
    whole.outputs.push_back(results[carries + stack]);
    outputs.push_back(sliceOf(all));
  }
  for (size_t i = 0; i < carries; ++i) {
    loop.carries.push_back({routes[i], c.output(i).denseBytes()});
    if (routes[i].kind == Route::InPlace) whole.updates.push_back({i, results[i]});
    if (!loop.carries[i].isWritten()) continue;
    whole.outputs.push_back(results[i]);
    outputs.push_back(c.output(i));
  }
  return whole;
}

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
  Program step = routedBody(wholeBody(), carries, c, loop, inner.outputs);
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

  loop.bodyScratch = loop.pointerBytes();
  for (size_t i = 0; i < loop.carries.size(); ++i) {
    LoopKernel::Carry& carry = loop.carries[i];
    if (carry.kind == CarryRoute::Kind::InPlace) kernel.inPlace.push_back({i, i + 1});
    if (carry.kind != CarryRoute::Kind::Ring) continue;
    carry.ring = loop.bodyScratch;
    loop.bodyScratch += (carry.other - 1) * alignUp(carry.bytes);
  }
  kernel.scratchBytes =
      loop.bodyScratch + alignUp(loop.body.scratchBytes) + loop.condition.scratchBytes;
  kernel.allocates = loop.body.allocates || loop.condition.allocates;
  kernel.run = std::move(loop);
  return kernel;
}

}  // namespace tapeless
