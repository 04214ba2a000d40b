#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "kernels/routine_table.h"
#include "tapeless/core/data_type.h"
#include "tapeless/kernels/reduction.h"

/// Routines are the instructions of a tile program: each does one thing to a run of elements.
/// They are looked up when a plan is bound, for the best instruction set that the CPU has.
/// None allocates, and none touches memory past the run that it is given.
namespace tapeless::kernels {

/// The widest vector of any instruction set that is built.
inline constexpr size_t kVectorBytes = 64;

/// Inside a kernel a UTF8 element is a pointer to its text. Null stands for the empty string,
/// so zeroed memory is valid data of every dtype.
using TextHandle = const std::string*;

/// The bytes of one element in a kernel's buffer.
inline size_t elementBytes(DataType dtype) {
  return dtype == DataType::UTF8 ? sizeof(TextHandle) : sizeOf(dtype);
}

struct RoutineInput {
  const void* data;
  /// 1 for a run of elements. 0 for one value, which `data` then repeats over `kVectorBytes`.
  int64_t step;
};

/// out[i] = f(in[0][i], in[1][i], ...) for i below `count`. `out` may be exactly an input whose
/// elements have the same size.
using MapRoutine = void (*)(const RoutineInput* in, void* out, int64_t count);

/// The code of `routine` for data of `dtype`. Null if the table does not give it that dtype. HALF
/// and BFLOAT16 have only `Copy` and `Select`: for the others, cast to FLOAT and back.
MapRoutine findMap(Routine routine, DataType dtype);

/// outer(inner(a, b), c), or with `innerIsSecond` outer(c, inner(a, b)). A unary `inner` ignores b.
struct RoutineChain {
  Routine inner = Routine::None;
  Routine outer = Routine::None;
  bool innerIsSecond = false;
  Routine last = Routine::None;  ///< A unary routine that is applied to the result.
};

/// Code that gives in one pass the bits that the routines would give in turn, or null.
MapRoutine findChain(const RoutineChain& chain, DataType dtype);

/// Runs a routine on two runs of elements.
inline void applyMap(MapRoutine routine, const void* a, const void* b, void* out, int64_t count) {
  const std::array<RoutineInput, 2> inputs = {{{a, 1}, {b, 1}}};
  routine(inputs.data(), out, count);
}

/// Replaces each element x of a run by f(x, `value`), for a binary routine f on data of type `T`.
template <class T>
void applyMapWithScalar(MapRoutine routine, T* run, T value, int64_t count) {
  std::array<T, kVectorBytes / sizeof(T)> repeated;
  repeated.fill(value);
  const std::array<RoutineInput, 2> inputs = {{{run, 1}, {repeated.data(), 0}}};
  routine(inputs.data(), run, count);
}

/// Converts as `scalar::convert` does, and copies if the types are equal. Null if it cannot.
MapRoutine findCast(DataType from, DataType to);

/// Folds a dense [rows, columns] block into running totals. Max and Min pass NaN on.
struct ReduceRoutines {
  /// The type of the totals: DOUBLE for sums and products of FLOAT, else that of the data.
  DataType accumulator;
  /// Sets `count` totals to the identity.
  void (*start)(void* totals, int64_t count);
  /// Folds row r into totals[r].
  void (*eachRow)(const void* block, int64_t rows, int64_t columns, void* totals);
  /// Folds column c into totals[c].
  void (*eachColumn)(const void* block, int64_t rows, int64_t columns, void* totals);
};

/// For FLOAT, DOUBLE and the integers, and Max and Min for BOOL. Throws TypeError otherwise.
ReduceRoutines findReduce(Reduction reduction, DataType dtype);

/// Sums FLOAT data, or its squares, wholly in DOUBLE: the same as after a cast, in one pass.
ReduceRoutines findWideSum(bool ofSquares);

/// Adds the dot product of column c of `a` and that of `b` to totals[c]. Their rows lie `aPitch`
/// and `bPitch` apart. For FLOAT and DOUBLE, in their own precision.
using ColumnDots = void (*)(const void* a, int64_t aPitch, const void* b, int64_t bPitch,
                            int64_t rows, int64_t columns, void* totals);

ColumnDots findColumnDots(DataType dtype);

/// Adds row r of a dense block to row `picks[r]` of a table, whose rows lie `pitch` apart. Further
/// picks tell it what to fetch ahead.
using ScatterRoutine = void (*)(const void* block, int64_t rows, int64_t columns,
                                std::span<const int64_t> picks, void* table, int64_t pitch);

/// For FLOAT and DOUBLE, and for FLOAT terms with a DOUBLE table.
ScatterRoutine findScatter(DataType terms, DataType table);

}  // namespace tapeless::kernels
