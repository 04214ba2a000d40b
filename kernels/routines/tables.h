#pragma once

#include <array>
#include <initializer_list>

#include "kernels/routines.h"

/// The tables behind routines.h. Vector routines are built for each instruction set and are tried
/// first. Scalar routines are plain loops, built once. A search that finds nothing returns null.
namespace tapeless::kernels {

/// The code of some routines, for one type of data.
class LoopTable {
 public:
  struct Row {
    Routine routine;
    MapRoutine loop;
  };

  constexpr LoopTable(std::initializer_list<Row> rows) {
    for (const Row& row : rows) loops_[static_cast<size_t>(row.routine)] = row.loop;
  }

  MapRoutine find(Routine routine) const { return loops_[static_cast<size_t>(routine)]; }

 private:
  std::array<MapRoutine, kRoutines.size()> loops_{};
};

MapRoutine findVectorMap(Routine routine, DataType dtype);
MapRoutine findVectorMath(Routine routine, DataType dtype);
MapRoutine findScalarMap(Routine routine, DataType dtype);

/// The two dtypes differ.
MapRoutine findVectorCast(DataType from, DataType to);
MapRoutine findScalarCast(DataType from, DataType to);

/// For FLOAT and DOUBLE.
ReduceRoutines findVectorReduce(Reduction reduction, DataType dtype);
/// For the integers and BOOL.
ReduceRoutines findScalarReduce(Reduction reduction, DataType dtype);

}  // namespace tapeless::kernels
