#include "graph/scheduler/step_kernel.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "graph/op_text.h"
#include "kernels/matmul/matmul.h"
#include "kernels/movement/strided_copy.h"

namespace tapeless {
namespace {

Kernel bindOp(const ProgramSchedule& schedule, const ProgramSchedule::Step& step,
              const KernelOptions& options) {
  BindContext context{.options = options};
  for (const ProgramSchedule::Placement& input : step.inputs) {
    const ProgramSchedule::Buffer& buffer = schedule.buffers[input.buffer];
    const bool isConstant = buffer.kind == ProgramSchedule::Buffer::Kind::Constant &&
                            buffer.constant.shape() == input.layout.shape &&
                            buffer.constant.dataType() == input.layout.dtype &&
                            input.layout.isDense();
    context.inputs.push_back(input.layout);
    context.constants.push_back(isConstant ? &buffer.constant : nullptr);
  }
  for (const ProgramSchedule::Placement& output : step.outputs) {
    context.outputs.push_back(output.layout);
  }
  return step.op->bind(context);
}

}  // namespace

Kernel bindStep(const ProgramSchedule& schedule, const ProgramSchedule::Step& step,
                const KernelOptions& options) {
  using enum ProgramSchedule::Step::Kind;
  try {
    if (step.kind == Copy) return kernels::denseCopy(step.inputs[0].layout, options);
    if (!step.tiles) return bindOp(schedule, step, options);
    if (step.kind == Tiles) return step.tiles->compile(options);
    return kernels::matmul(step.inputs[0].layout, step.inputs[1].layout, step.productShape,
                           {*step.tiles, step.inputs.size() - 2}, options);
  } catch (Error& error) {
    if (step.call) step.call->explain(error);
    throw;
  }
}

std::function<void(const KernelArgs&)> undoingOf(const ProgramSchedule::Step& step) {
  if (step.kind != ProgramSchedule::Step::Kind::Copy) return {};
  const Operand& source = step.inputs[0].layout;
  std::vector<std::pair<int64_t, int64_t>> axes;
  for (int64_t i = 0; i < source.shape.rank(); ++i) {
    if (source.shape[i] != 1) axes.emplace_back(source.strides[i], source.shape[i]);
  }
  std::ranges::sort(axes);
  for (int64_t covered = 1; const auto& [stride, size] : axes) {
    if (stride != std::exchange(covered, covered * size)) return {};
  }
  return [source](const KernelArgs& args) {
    kernels::StridedCopy(Operand::dense(source.dtype, source.shape), source, 1)(args.in(0),
                                                                                args.out());
  };
}

std::string identityOf(const ProgramSchedule::Step& step, const KernelOptions& options) {
  if (step.kind == ProgramSchedule::Step::Kind::Copy) return "copy";
  std::string text =
      absl::StrCat(step.op ? textOf(*step.op) : toString(*step.tiles), " ", options.threads,
                   options.realtime ? "r" : "", options.bfloat16 ? "b" : "");
  for (const ProgramSchedule::Placement& output : step.outputs) {
    text += message(output.layout.dtype, output.layout.shape);
  }
  return text;
}

}  // namespace tapeless
