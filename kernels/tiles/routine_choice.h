#pragma once

#include <vector>

#include "kernels/tiles/tile_program.h"

namespace tapeless::kernels {

/// An instruction with its code. A cast has become a map.
struct ChosenInstruction : TileProgram::Instruction {
  MapRoutine loop = nullptr;  ///< Of a map; or the cast of a reduction's totals to its result.
  ReduceRoutines reduce{};
  RoutineChain chain;      ///< What the map does, if it has taken in an earlier one.
  bool isTakenIn = false;  ///< Whether a later instruction does its work.
};

/// Finds the code of each instruction, and has one routine do the work of several where it can.
/// Throws TypeError for a cast or a reduction that its dtype does not have.
std::vector<ChosenInstruction> chooseRoutines(const TileProgram& program);

/// What merges two totals of this dtype.
MapRoutine findCombination(Reduction reduction, DataType dtype);

}  // namespace tapeless::kernels
