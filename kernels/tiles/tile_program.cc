#include "kernels/tiles/tile_program.h"

#include <algorithm>

#include "kernels/movement/strided_walk.h"
#include "tapeless/core/errors.h"

namespace tapeless::kernels {

using Register = TileProgram::Register;

Register TileProgram::add(Instruction instruction) {
  instructions_.push_back(std::move(instruction));
  return static_cast<Register>(instructions_.size() - 1);
}

Register TileProgram::load(size_t input, const Operand& layout, Extent extent) {
  StridedWalk walk(layout);
  if (walk.axes().size() == 1 && walk.inner().stride == 0) extent = Extent::Uniform;
  const auto same = std::ranges::find_if(instructions_, [&](const Instruction& other) {
    return other.code == Code::Load && other.input == input && other.extent == extent &&
           other.walk == walk;
  });
  if (same != instructions_.end()) return static_cast<Register>(same - instructions_.begin());
  return add({.code = Code::Load,
              .extent = extent,
              .dtype = layout.dtype,
              .input = input,
              .walk = std::move(walk)});
}

Register TileProgram::map(std::string_view routine, std::span<const Register> arguments,
                          DataType result) {
  Instruction step{.code = Code::Map, .extent = Extent::Uniform, .dtype = computeType(result)};
  for (const Register argument : arguments) {
    step.extent = std::max(step.extent, instructions_[argument].extent);
    step.arguments.push_back(cast(argument, computeType(instructions_[argument].dtype)));
  }
  const DataType data = instructions_[step.arguments.back()].dtype;
  step.routine = findMap(routine, data);
  step.name = routine;
  if (step.routine == nullptr) throw TypeError("there is no '", routine, "' for ", data);
  return cast(add(std::move(step)), result);
}

Register TileProgram::convert(Register x, DataType to, Extent extent) {
  const MapRoutine routine = findCast(instructions_[x].dtype, to);
  if (routine == nullptr) throw TypeError("cannot cast ", instructions_[x].dtype, " to ", to);
  return add(
      {.code = Code::Map, .extent = extent, .dtype = to, .arguments = {x}, .routine = routine});
}

Register TileProgram::cast(Register x, DataType to) {
  return instructions_[x].dtype == to ? x : convert(x, to, instructions_[x].extent);
}

Register TileProgram::expand(Register perRow) {
  if (instructions_[perRow].extent == Extent::Uniform) return perRow;
  return add({.code = Code::Expand,
              .extent = Extent::Full,
              .dtype = instructions_[perRow].dtype,
              .arguments = {perRow}});
}

Register TileProgram::reduce(Reduction reduction, Register x, Extent extent, Keep keep) {
  const DataType dtype = instructions_[x].dtype;
  const bool fitsTile = keep == Keep::Rows && columns_ > 0 && columns_ <= kMaxRowLength;
  const DataType accumulator = findReduce(reduction, computeType(dtype)).accumulator;
  // The routines read a dense block, so what may be held as one value is spread out first.
  const bool isDense = extentOf(x) == extent && instructions_[x].code != Code::Expand;
  const Register block =
      isDense ? cast(x, computeType(dtype)) : convert(x, computeType(dtype), extent);
  return add({.code = fitsTile ? Code::ReduceRows : Code::Accumulate,
              .extent = fitsTile ? Extent::Row : Extent::Final,
              .dtype = dtype,
              .arguments = {block},
              .routine = findCast(accumulator, dtype),
              .reduction = reduction,
              .keep = keep});
}

void TileProgram::store(size_t output, Register x, Extent extent) {
  const Instruction& source = instructions_[x];
  const bool writesDirectly = source.code != Code::Load && source.code != Code::Expand &&
                              source.extent == extent && !source.output;
  if (!writesDirectly) {
    x = source.extent == Extent::Final ? add(source) : convert(x, source.dtype, extent);
  }
  instructions_[x].output = output;
}

std::vector<TileProgram::Instruction> TileProgram::chained() const {
  std::vector<Instruction> code = instructions_;
  std::vector<int> uses(code.size());
  for (const Instruction& step : code) {
    for (const Register argument : step.arguments) ++uses[argument];
  }
  for (Instruction& outer : code) {
    for (size_t side = 0; side < outer.arguments.size() && outer.arguments.size() <= 2; ++side) {
      Instruction& inner = code[outer.arguments[side]];
      if (uses[outer.arguments[side]] > 1 || inner.output || inner.extent != outer.extent) continue;
      const MapRoutine chain = findChain(inner.name, outer.name, side == 1, outer.dtype);
      if (chain == nullptr) continue;
      outer.arguments = outer.arguments.size() == 1
                            ? inner.arguments
                            : std::vector{inner.arguments.front(), inner.arguments.back(),
                                          outer.arguments[1 - side]};
      outer.routine = chain;
      outer.name = inner.name + " " + outer.name;
      inner = {.code = Code::Nothing, .extent = Extent::Uniform, .dtype = inner.dtype};
    }
  }
  return code;
}

}  // namespace tapeless::kernels
