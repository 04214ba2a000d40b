#include "kernels/routines.h"

#include "kernels/routines/tables.h"
#include "tapeless/core/errors.h"

namespace tapeless::kernels {

MapRoutine findMap(Routine routine, DataType dtype) {
  if (const MapRoutine loop = findVectorMap(routine, dtype)) return loop;
  if (const MapRoutine loop = findVectorMath(routine, dtype)) return loop;
  return findScalarMap(routine, dtype);
}

MapRoutine findCast(DataType from, DataType to) {
  if (from == to) return findMap(Routine::Copy, from);
  if (const MapRoutine routine = findVectorCast(from, to)) return routine;
  return findScalarCast(from, to);
}

ReduceRoutines findReduce(Reduction reduction, DataType dtype) {
  if (dtype == DataType::FLOAT || dtype == DataType::DOUBLE) {
    return findVectorReduce(reduction, dtype);
  }
  const bool compares = reduction == Reduction::Max || reduction == Reduction::Min;
  if (isInteger(dtype) || (dtype == DataType::BOOL && compares)) {
    return findScalarReduce(reduction, dtype);
  }
  throw TypeError("cannot take the ", compares ? "maximum or minimum" : "sum or product", " of ",
                  dtype, " data");
}

}  // namespace tapeless::kernels
