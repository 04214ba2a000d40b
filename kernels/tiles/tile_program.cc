#include "kernels/tiles/tile_program.h"

#include <algorithm>
#include <utility>

#include "kernels/movement/strided_walk.h"
#include "tapeless/core/errors.h"

namespace tapeless::kernels {

using Register = TileProgram::Register;

Register TileProgram::add(const Instruction& instruction) {
  instructions_.push_back(instruction);
  return static_cast<Register>(instructions_.size() - 1);
}

Register TileProgram::load(size_t input, const Operand& layout, Extent extent) {
  StridedWalk walk(layout);
  if (walk.axes().size() == 1 && walk.inner().stride == 0) extent = Extent::Uniform;
  const auto same = std::ranges::find_if(instructions_, [&](const Instruction& other) {
    return other.code == Code::Load && other.input == input && other.extent == extent &&
           walkOf(other) == walk;
  });
  if (same != instructions_.end()) return static_cast<Register>(same - instructions_.begin());
  walks_.push_back(std::move(walk));
  return add({.code = Code::Load,
              .extent = extent,
              .dtype = layout.dtype,
              .input = input,
              .layout = walks_.size() - 1});
}

Register TileProgram::assemble(Mosaic mosaic, DataType dtype) {
  mosaics_.push_back(std::move(mosaic));
  return add({.code = Code::Assemble,
              .extent = Extent::Full,
              .dtype = dtype,
              .layout = mosaics_.size() - 1});
}

Register TileProgram::pick(size_t table, size_t indices, DataType dtype, int64_t width) {
  return add({.code = Code::Pick,
              .extent = Extent::Full,
              .dtype = dtype,
              .input = table,
              .indices = indices,
              .period = width});
}

Register TileProgram::map(Routine routine, std::span<const Register> arguments, DataType result) {
  const RoutineInfo& info = infoOf(routine);
  if (arguments.size() < info.arity()) {
    throw ValueError("'", info.name, "' needs ", info.arity(), " inputs, not ", arguments.size());
  }
  arguments = arguments.first(info.arity());
  const DataType data = instructions_[arguments.back()].dtype;
  if (!info.types.contains(data)) throw TypeError("there is no '", info.name, "' for ", data);
  Instruction step{.code = Code::Map,
                   .extent = Extent::Uniform,
                   .dtype = computeType(result),
                   .routine = routine};
  for (const Register argument : arguments) {
    step.extent = std::max(step.extent, instructions_[argument].extent);
    step.registers[step.arity++] = cast(argument, computeType(instructions_[argument].dtype));
  }
  return cast(add(step), result);
}

Register TileProgram::convert(Register x, DataType to, Extent extent) {
  return add({.code = Code::Cast, .extent = extent, .dtype = to, .arity = 1, .registers = {x}});
}

Register TileProgram::cast(Register x, DataType to) {
  return instructions_[x].dtype == to ? x : convert(x, to, instructions_[x].extent);
}

Register TileProgram::expand(Register perRow) {
  if (instructions_[perRow].extent == Extent::Uniform) return perRow;
  return add({.code = Code::Expand,
              .extent = Extent::Full,
              .dtype = instructions_[perRow].dtype,
              .arity = 1,
              .registers = {perRow}});
}

/// The routines that reduce read a dense block, so what may be held as one value is spread out.
Register TileProgram::asBlock(Register x, Extent extent) {
  const DataType dtype = computeType(instructions_[x].dtype);
  const bool isDense = extentOf(x) == extent && instructions_[x].code != Code::Expand;
  return isDense ? cast(x, dtype) : convert(x, dtype, extent);
}

Register TileProgram::reduce(Reduction reduction, Register x, Extent extent, Keep keep,
                             int64_t period) {
  const DataType dtype = instructions_[x].dtype;
  const bool fitsTile = keep == Keep::Rows && columns_ > 0 && columns_ <= kMaxRowLength;
  const Register block = asBlock(x, extent);
  return add({.code = fitsTile ? Code::ReduceRows : Code::Accumulate,
              .extent = fitsTile ? Extent::Row : Extent::Final,
              .dtype = dtype,
              .arity = 1,
              .registers = {block},
              .reduction = reduction,
              .keep = keep,
              .period = period});
}

Register TileProgram::scatter(Register x, size_t table, const Operand& layout, size_t indices) {
  const Register block = asBlock(x, Extent::Full);
  walks_.emplace_back(layout);
  return add({.code = Code::Accumulate,
              .extent = Extent::Final,
              .dtype = layout.dtype,
              .arity = 1,
              .registers = {block},
              .reduction = Reduction::Sum,
              .keep = Keep::Picks,
              .input = table,
              .indices = indices,
              .layout = walks_.size() - 1});
}

void TileProgram::store(size_t output, Register x, Extent extent) {
  const Instruction& source = instructions_[x];
  const bool writesDirectly =
      source.arity > 0 && source.code != Code::Expand && source.extent == extent && !source.output;
  if (!writesDirectly) {
    x = source.extent == Extent::Final ? add(source) : convert(x, source.dtype, extent);
  }
  instructions_[x].output = output;
}

}  // namespace tapeless::kernels
