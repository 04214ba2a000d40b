#pragma once

#include <span>
#include <string_view>

#include "kernels/routines.h"

/// The tables behind routines.h. Vector routines are built for each instruction set and are tried
/// first. Scalar routines are plain loops, built once. A search that finds nothing returns null.
namespace tapeless::kernels {

struct NamedRoutine {
  std::string_view name;
  MapRoutine routine;
};

inline MapRoutine findByName(std::span<const NamedRoutine> table, std::string_view name) {
  for (const NamedRoutine& row : table) {
    if (row.name == name) return row.routine;
  }
  return nullptr;
}

MapRoutine findVectorMap(std::string_view name, DataType dtype);
MapRoutine findVectorMath(std::string_view name, DataType dtype);
MapRoutine findScalarMap(std::string_view name, DataType dtype);

/// The two dtypes differ.
MapRoutine findVectorCast(DataType from, DataType to);
MapRoutine findScalarCast(DataType from, DataType to);

/// For FLOAT and DOUBLE.
ReduceRoutines findVectorReduce(Reduction reduction, DataType dtype);
/// For the integers and BOOL.
ReduceRoutines findScalarReduce(Reduction reduction, DataType dtype);

}  // namespace tapeless::kernels
