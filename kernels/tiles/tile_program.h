#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kernels/movement/mosaic.h"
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
/// It is plain data: `compile` chooses the code for it.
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

  /// What a reduction keeps. `Picks` are the rows of a table, to one of which each row is added.
  enum class Keep : uint8_t { Rows, Columns, Nothing, Picks };

  enum class Code : uint8_t {
    Load,
    Assemble,  ///< Reads a mosaic.
    Pick,      ///< Reads rows of a table.
    Map,
    Cast,  ///< A copy if the dtype stays. It may also spread its argument to a larger extent.
    Expand,
    ReduceRows,  ///< Complete within a tile.
    Accumulate,  ///< Complete after the last tile.
  };

  /// Instruction i writes register i.
  struct Instruction {
    Code code;
    Extent extent;
    DataType dtype;
    uint8_t arity = 0;
    std::array<Register, kMaxArity> registers{};
    Routine routine = Routine::None;  ///< Of a map.
    Reduction reduction{};
    Keep keep{};
    size_t input = 0;    ///< What is loaded; or the table that is picked from or added to.
    size_t indices = 0;  ///< The input that has the rows of that table.
    size_t layout = 0;   ///< See `walkOf` and `mosaicOf`.
    /// The elements of a row that is picked; or the rows that one total of a column covers, if not
    /// all.
    int64_t period = 0;
    std::optional<size_t> output;

    std::span<const Register> arguments() const { return {registers.data(), arity}; }
    bool reduces() const { return code == Code::ReduceRows || code == Code::Accumulate; }
  };

  /// Reductions of longer rows are `Final`, because such a row does not fit in one tile.
  static constexpr int64_t kMaxRowLength = 8192;

  /// For work that has no use for rows; the grid is then chosen to suit the inputs.
  explicit TileProgram(int64_t size) : rows_(1), columns_(size), hasGrid_(false) {}
  TileProgram(int64_t rows, int64_t columns) : rows_(rows), columns_(columns), hasGrid_(true) {}

  /// Reads a kernel input. `layout` has one element for each row or each element, by `extent`.
  Register load(size_t input, const Operand& layout, Extent extent);
  /// These two read one value for each element. The table is dense, and the indices are checked.
  Register assemble(Mosaic mosaic, DataType dtype);
  Register pick(size_t table, size_t indices, DataType dtype, int64_t width);
  /// Applies a routine to as many of `arguments` as it takes: an op may have further inputs for its
  /// derivative. HALF and BFLOAT16 are widened, and the result rounded back.
  Register map(Routine routine, std::span<const Register> arguments, DataType result);
  Register cast(Register x, DataType to);
  /// Repeats each row's value along that row.
  Register expand(Register perRow);
  /// Reduces `x`, taken at `extent`. A `Row` extent can only keep `Nothing`. With a `period`, each
  /// run of so many rows has totals of its own for the columns.
  Register reduce(Reduction reduction, Register x, Extent extent, Keep keep, int64_t period = 0);
  /// Gives the input `table` with each row of `x` added to the row that its checked index names.
  /// Each task has a table of its own meanwhile, so that should be small.
  Register scatter(Register x, size_t table, const Operand& layout, size_t indices);
  /// Writes `x`, taken at `extent`, to a kernel output.
  void store(size_t output, Register x, Extent extent);

  Extent extentOf(Register x) const { return instructions_[x].extent; }
  int64_t rows() const { return rows_; }
  int64_t columns() const { return columns_; }
  bool hasGrid() const { return hasGrid_; }
  std::span<const Instruction> instructions() const { return instructions_; }
  /// How a `Load` or a scatter goes through its input.
  const StridedWalk& walkOf(const Instruction& load) const { return walks_[load.layout]; }
  const Mosaic& mosaicOf(const Instruction& assemble) const { return mosaics_[assemble.layout]; }

  /// Throws TypeError for a cast or a reduction that its dtype does not have.
  Kernel compile(const KernelOptions& options) const;
  /// Takes each tile through all the steps, so that its carries never leave the cache.
  Kernel compile(const TileLoop& loop, const KernelOptions& options) const;

 private:
  Register add(const Instruction& instruction);
  Register convert(Register x, DataType to, Extent extent);
  Register asBlock(Register x, Extent extent);

  int64_t rows_;
  int64_t columns_;
  bool hasGrid_;
  std::vector<Instruction> instructions_;
  std::vector<StridedWalk> walks_;
  std::vector<Mosaic> mosaics_;
};

/// One line that has all that decides the results, but for the layouts of the inputs:
///
///     [4, 3] in0: float32; in1: float32 per row; r2 = expand(in1); out0 = sub(in0, r2)
///
/// It starts with the grid, or the size if there is none. An input that is read in a second way is
/// in0', and a register that is stored has the name of its output.
std::string toString(const TileProgram& program);

}  // namespace tapeless::kernels
