#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/movement/strided_walk.h"
#include "kernels/routines.h"
#include "tapeless/kernels/kernel.h"

namespace tapeless::kernels {

/// A loop whose body is a tile program, with no reduction. The body's inputs are the carries, the
/// slices and then what never changes, and its outputs the carries and then what is stacked.
struct TileLoop {
  int64_t steps = 1;
  bool reverse = false;
  size_t inputCount = 0;
  std::vector<size_t> carryElementBytes;
  std::vector<size_t> sliceBytes;
  std::vector<size_t> stackBytes;
};

/// Element-wise work and reductions, as a list of routines that is run over one cache-sized tile
/// at a time. The elements are seen as a row-major [rows, columns] grid, whatever their shapes.
class TileProgram {
 public:
  using Register = int32_t;

  /// How many values a register stands for.
  enum class Extent : uint8_t {
    Uniform,  ///< One, the same everywhere.
    Row,      ///< One for each row.
    Full,     ///< One for each element.
    Final,    ///< A reduction that is complete only after the last tile. It can only be stored.
  };

  /// What a reduction keeps.
  enum class Keep : uint8_t { Rows, Columns, Nothing };

  /// Reductions of longer rows are `Final`, because such a row does not fit in one tile.
  static constexpr int64_t kMaxRowLength = 8192;

  /// For work that has no use for rows; the grid is then chosen to suit the inputs.
  explicit TileProgram(int64_t size) : rows_(1), columns_(size), hasGrid_(false) {}
  TileProgram(int64_t rows, int64_t columns) : rows_(rows), columns_(columns), hasGrid_(true) {}

  /// Reads a kernel input. `layout` has one element for each row or each element, by `extent`.
  Register load(size_t input, const Operand& layout, Extent extent);
  /// Applies a routine of `findMap`. HALF and BFLOAT16 are widened, and the result rounded back.
  Register map(std::string_view routine, std::span<const Register> arguments, DataType result);
  Register cast(Register x, DataType to);
  /// Repeats each row's value along that row.
  Register expand(Register perRow);
  /// Reduces `x`, taken at `extent`. A `Row` extent can only keep `Nothing`.
  Register reduce(Reduction reduction, Register x, Extent extent, Keep keep);
  /// Writes `x`, taken at `extent`, to a kernel output.
  void store(size_t output, Register x, Extent extent);

  Extent extentOf(Register x) const { return instructions_[x].extent; }

  Kernel compile(const KernelOptions& options) const;
  /// Takes each tile through all the steps, so that its carries never leave the cache.
  Kernel compile(const TileLoop& loop, const KernelOptions& options) const;

 private:
  friend class TileCompiler;

  enum class Code : uint8_t { Load, Map, Expand, ReduceRows, Accumulate, Nothing };

  /// Instruction i writes register i.
  struct Instruction {
    Code code;
    Extent extent;
    DataType dtype;
    std::vector<Register> arguments;
    size_t input = 0;  // Load
    StridedWalk walk;
    MapRoutine routine = nullptr;  // Map; for a reduction, the cast from its accumulator
    std::string name;              // Of a routine that may yet be chained to another.
    Reduction reduction{};
    Keep keep{};
    std::optional<size_t> output;
  };

  Register add(Instruction instruction);
  /// The instructions, with pairs of maps made one where there is a routine for that.
  std::vector<Instruction> chained() const;
  Register convert(Register x, DataType to, Extent extent);

  int64_t rows_;
  int64_t columns_;
  bool hasGrid_;
  std::vector<Instruction> instructions_;
};

}  // namespace tapeless::kernels
