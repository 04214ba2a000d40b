#include "kernels/tiles/reduce_axes.h"

#include <array>

#include "kernels/tiles/tile_program.h"

namespace tapeless::kernels {

Kernel reduceAxes(Reduction reduction, const Operand& input, const std::vector<bool>& reduced,
                  const KernelOptions& options) {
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

  using Extent = TileProgram::Extent;
  using Keep = TileProgram::Keep;
  TileProgram program(grid[0], grid[1]);
  const TileProgram::Register x = program.load(0, {input.dtype, sizes, strides}, Extent::Full);
  const Keep keep = reducesColumns ? Keep::Rows : Keep::Columns;
  const TileProgram::Register result = program.reduce(reduction, x, Extent::Full, keep);
  program.store(0, result, program.extentOf(result));
  return program.compile(options);
}

}  // namespace tapeless::kernels
