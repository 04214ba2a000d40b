#include "kernels/tiles/routine_choice.h"

#include <array>
#include <utility>

#include "kernels/routines/reduction_steps.h"
#include "tapeless/core/errors.h"

namespace tapeless::kernels {
namespace {

class RoutineChooser {
 public:
  explicit RoutineChooser(const TileProgram& program) : uses_(program.instructions().size()) {
    code_.reserve(uses_.size());
    for (const TileProgram::Instruction& source : program.instructions()) {
      findCode(code_.emplace_back(ChosenInstruction{source}));
      for (const Register argument : source.arguments()) ++uses_[argument];
    }
  }

  std::vector<ChosenInstruction> run() && {
    for (ChosenInstruction& step : code_) sumWithoutWidening(step);
    for (ChosenInstruction& step : code_) chainMaps(step);
    return std::move(code_);
  }

 private:
  using Code = TileProgram::Code;
  using Extent = TileProgram::Extent;
  using Register = TileProgram::Register;

  static MapRoutine castLoop(DataType from, DataType to) {
    const MapRoutine loop = findCast(from, to);
    if (loop == nullptr) throw TypeError("cannot cast ", from, " to ", to);
    return loop;
  }

  void findCode(ChosenInstruction& step) const {
    if (step.code == Code::Map) {
      step.loop = findMap(step.routine, code_[step.arguments().back()].dtype);
    } else if (step.code == Code::Cast) {
      step.code = Code::Map;
      step.loop = castLoop(code_[step.registers[0]].dtype, step.dtype);
    } else if (step.reduces()) {
      step.reduce = findReduce(step.reduction, code_[step.registers[0]].dtype);
      if (step.keep == TileProgram::Keep::Picks && step.dtype == DataType::FLOAT) {
        step.reduce = {DataType::FLOAT, startTotals<Reduction::Sum, float>};
      }
      step.loop = castLoop(step.reduce.accumulator, step.dtype);
    }
  }

  static void leaveOut(ChosenInstruction& step) {
    step.arity = 0;
    step.extent = Extent::Uniform;
    step.isTakenIn = true;
  }

  /// Leaves out what then has no reader.
  void dropUse(Register x) {
    ChosenInstruction& step = code_[x];
    if (--uses_[x] > 0 || step.output || step.code != Code::Map) return;
    for (const Register argument : step.arguments()) dropUse(argument);
    leaveOut(step);
  }

  /// A sum of FLOAT that has been cast to DOUBLE, and perhaps squared, needs no pass for either.
  void sumWithoutWidening(ChosenInstruction& sum) {
    if (!sum.reduces() || sum.reduction != Reduction::Sum || sum.keep == TileProgram::Keep::Picks) {
      return;
    }
    const ChosenInstruction& terms = code_[sum.registers[0]];
    const bool isSquare = terms.routine == Routine::Mul && terms.registers[0] == terms.registers[1];
    const ChosenInstruction& cast = isSquare ? code_[terms.registers[0]] : terms;
    const Register narrow = cast.registers[0];
    if (cast.code != Code::Map || cast.loop != findCast(DataType::FLOAT, DataType::DOUBLE) ||
        code_[narrow].extent != terms.extent || code_[narrow].code == Code::Expand) {
      return;
    }
    ++uses_[narrow];
    dropUse(std::exchange(sum.registers[0], narrow));
    sum.reduce = findWideSum(isSquare);
  }

  /// Makes one map of two, wherever there is code for that and nothing else reads the first.
  void chainMaps(ChosenInstruction& outer) {
    if (outer.routine == Routine::None) return;
    for (size_t side = 0; side < outer.arity && outer.arity <= 2; ++side) {
      const Register argument = outer.registers[side];
      ChosenInstruction& inner = code_[argument];
      if (uses_[argument] == 1 && !inner.output && inner.extent == outer.extent) {
        takeIn(inner, outer, side);
      }
    }
  }

  static void takeIn(ChosenInstruction& inner, ChosenInstruction& outer, size_t side) {
    const bool isChained = inner.chain.outer != Routine::None;
    if (inner.routine == Routine::None || inner.chain.last != Routine::None) return;
    RoutineChain chain{inner.routine, outer.routine, side == 1};
    if (isChained) {
      chain = inner.chain;
      chain.last = outer.routine;
    }
    const MapRoutine loop = findChain(chain, outer.dtype);
    if (loop == nullptr) return;
    outer.registers = isChained ? inner.registers
                                : std::array{inner.arguments().front(), inner.arguments().back(),
                                             outer.registers[1 - side]};
    outer.arity = 3;
    outer.loop = loop;
    outer.chain = chain;
    leaveOut(inner);
  }

  std::vector<ChosenInstruction> code_;
  std::vector<int> uses_;
};

}  // namespace

std::vector<ChosenInstruction> chooseRoutines(const TileProgram& program) {
  return RoutineChooser(program).run();
}

MapRoutine findCombination(Reduction reduction, DataType dtype) {
  using enum Routine;
  const bool isBool = dtype == DataType::BOOL;
  if (reduction == Reduction::Max) return findMap(isBool ? BitOr : Maximum, dtype);
  if (reduction == Reduction::Min) return findMap(isBool ? BitAnd : Minimum, dtype);
  return findMap(reduction == Reduction::Sum ? Add : Mul, dtype);
}

}  // namespace tapeless::kernels
