#include "kernels/tiles/reduce_axes.h"

#include <array>

namespace tapeless::kernels {
namespace {

Kernel reduceGrid(Reduction reduction, const Operand& input, int64_t rows, const GridReduction& how,
                  const KernelOptions& options) {
  using Extent = TileProgram::Extent;
  TileProgram program(rows, how.columns);
  const TileProgram::Register x = program.load(0, input, Extent::Full);
  const TileProgram::Register result =
      program.reduce(reduction, x, Extent::Full, how.keep, how.period);
  program.store(0, result, program.extentOf(result));
  return program.compile(options);
}

}  // namespace

std::optional<GridReduction> GridReduction::of(const Shape& shape,
                                               const std::vector<bool>& reduced) {
  using Keep = TileProgram::Keep;
  constexpr int64_t kShortestPeriod = 8;
  struct Run {
    bool isReduced;
    int64_t size;
  };
  std::vector<Run> runs;
  for (int64_t axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] == 1) continue;
    if (runs.empty() || runs.back().isReduced != reduced[axis]) runs.push_back({reduced[axis], 1});
    runs.back().size *= shape[axis];
  }
  if (runs.size() == 1 && runs[0].isReduced) return GridReduction{Keep::Nothing, 0};
  if (runs.size() == 2) {
    return GridReduction{runs[1].isReduced ? Keep::Rows : Keep::Columns, runs[1].size};
  }
  if (runs.size() != 3 || !runs[1].isReduced || runs[1].size < kShortestPeriod) return std::nullopt;
  return GridReduction{Keep::Columns, runs[2].size, runs[1].size};
}

Kernel reduceAxes(Reduction reduction, const Operand& input, const std::vector<bool>& reduced,
                  const KernelOptions& options) {
  using Keep = TileProgram::Keep;
  const std::optional<GridReduction> how = GridReduction::of(input.shape, reduced);
  if (how && how->period > 0 && input.shape.size() > 0) {
    return reduceGrid(reduction, input, input.shape.size() / how->columns, *how, options);
  }
  // The axes of the innermost one's kind become the columns, so that tiles read whole runs.
  bool reducesColumns = true;
  for (int64_t axis = 0; axis < input.shape.rank(); ++axis) {
    if (input.shape[axis] != 1) reducesColumns = reduced[axis];
  }
  std::vector<int64_t> sizes;
  std::vector<int64_t> strides;
  std::array<int64_t, 2> grid = {1, 1};
  for (const bool isColumn : {false, true}) {
    for (int64_t axis = 0; axis < input.shape.rank(); ++axis) {
      if ((reduced[axis] == reducesColumns) != isColumn) continue;
      sizes.push_back(input.shape[axis]);
      strides.push_back(input.strides[axis]);
      grid[isColumn ? 1 : 0] *= input.shape[axis];
    }
  }
  return reduceGrid(reduction, {input.dtype, sizes, strides}, grid[0],
                    {reducesColumns ? Keep::Rows : Keep::Columns, grid[1]}, options);
}

}  // namespace tapeless::kernels
