#pragma once

#include <optional>
#include <vector>

#include "kernels/tiles/tile_program.h"

namespace tapeless::kernels {

/// A reduction as seen on a [rows, columns] grid.
struct GridReduction {
  TileProgram::Keep keep;
  int64_t columns;     ///< 0 if any grid will do.
  int64_t period = 0;  ///< As in `TileProgram::reduce`.

  /// None unless the marked axes are neighbours. In the middle, they must also be long enough for
  /// the totals to be far fewer than the data.
  static std::optional<GridReduction> of(const Shape& shape, const std::vector<bool>& reduced);
};

/// Reduces input 0 over the marked axes, which may lie anywhere.
Kernel reduceAxes(Reduction reduction, const Operand& input, const std::vector<bool>& reduced,
                  const KernelOptions& options);

}  // namespace tapeless::kernels
