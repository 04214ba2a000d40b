#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "kernels/movement/strided_walk.h"
#include "kernels/routines.h"
#include "kernels/tiles/tile_program.h"
#include "tapeless/kernels/kernel.h"

namespace tapeless::kernels {

/// A compiled `TileProgram`: its tiling, the memory of its registers, and the loop over tiles.
/// A task's scratch memory holds a table of where each register is, then their buffers.
struct TileExecutor {
  /// How many elements an action handles; an index into a tile's counts and first positions.
  enum Span : uint8_t { kRows, kElements };

  /// A register that is not a buffer but a window onto an operand, moved for each tile.
  struct Window {
    int32_t target;
    Span span;
    bool isOutput;
    size_t operand;
    int64_t elementBytes;
    StridedWalk walk;  ///< No axes if the operand is dense.
  };

  struct Buffer {
    size_t offset = 0;
    int64_t step = 1;  ///< As in `RoutineInput`.
  };

  enum class Code : uint8_t {
    Map,
    MapUniform,
    Gather,
    GatherRepeated,  ///< Keeps what the last tile gathered, if that is the same.
    Assemble,
    Pick,
    Splat,
    SplatOfRun,  ///< The one value that an input has throughout this tile.
    Expand,
    ExpandUniform,
    ReduceRows,
    AddToRows,
    AddToColumns,
    AddToTotal,
    AddToPicks,
    Clear,
  };

  struct Action {
    Code code;
    Span span;
    int32_t target;
    std::array<int32_t, 3> arguments;
    MapRoutine routine;
    int64_t elementBytes;  ///< Of the target, or of a reduction's totals.
    size_t input;
    /// Where in scratch it keeps its totals, its `Gathered`, or the buffer that it assembles in.
    size_t memory;
    ReduceRoutines reduce;
    StridedWalk walk;
    int64_t termBytes;  ///< Of what is reduced.
    size_t indices;
    int64_t period;   ///< As in the instruction; or the elements that `GatherRepeated` sees repeat.
    int64_t stretch;  ///< The elements over which they do.
    ScatterRoutine scatter;
    Mosaic mosaic;
  };

  /// What the buffer of a `GatherRepeated` holds.
  struct Gathered {
    int64_t start;  ///< The first position with these elements.
    int64_t count;
  };

  /// A reduction over all tiles. Each task has totals of its own, which are merged at the end.
  struct Total {
    size_t offset;
    int64_t count;
    size_t output;
    size_t bytes;  ///< Of one, and of one element of the output.
    size_t outputBytes;
    void (*start)(void* totals, int64_t count);
    MapRoutine combine;
    MapRoutine finish;
    /// If it has axes, the first task's totals start as the input `firstInput`.
    StridedWalk first;
    size_t firstInput;
  };

  int64_t rows = 0;
  int64_t columns = 0;
  int64_t tileRows = 1;
  int64_t tileColumns = 1;
  int64_t tilesPerRow = 0;
  int64_t tiles = 0;
  int tasks = 1;
  size_t taskBytes = 0;
  std::vector<Buffer> buffers;  ///< One for each register.
  std::vector<Window> windows;
  std::vector<Action> setup;  ///< Run once per task, for what is the same in every tile.
  std::vector<Action> body;
  /// Run after every `kTilesPerFlush` tiles, and after the last. Until then columns are summed in
  /// the data's own type, which is several times as fast.
  std::vector<Action> flush;
  static constexpr int64_t kTilesPerFlush = 32;
  std::vector<Total> totals;
  std::vector<size_t> gathered;  ///< Where in scratch each `Gathered` lies.
  /// The dense windows, if the data is too large for the cache. Between a tile's actions, so many
  /// bytes of the next tile of each are fetched.
  std::vector<int32_t> fetchedAhead;
  int64_t bytesFetchedAtOnce = 0;
  int64_t tileBytes = 0;

  void operator()(const KernelArgs& args) const;

  // For a kernel that shares out the elements itself. If there are totals, each task must run some.

  /// Whether `runElements` takes every range whose ends are multiples of `count`.
  bool canRunMultiplesOf(int64_t count) const {
    return count % columns == 0 || (rows == 1 && tilesPerRow > 1);
  }
  void runElements(const KernelArgs& args, int task, int64_t begin, int64_t end,
                   bool isFirstOfTask) const;
  /// Merges the tasks' totals, and writes them.
  void finishTotals(const KernelArgs& args) const;
};

struct CompiledTiles {
  TileExecutor executor;
  std::vector<Kernel::InPlace> inPlace;
};

CompiledTiles compileTiles(const TileProgram& program, const KernelOptions& options);

/// A compiled `TileLoop`. Between steps a tile's carries alternate between two buffers of its task.
struct TileIterator {
  TileLoop loop;
  TileExecutor body;
  size_t pointers = 0;  ///< Where in a task's scratch the operands of one step are listed.
  std::vector<std::array<size_t, 2>> carryBuffers;
  bool setupVaries = false;  ///< Whether the body's setup reads a carry or a slice.

  void operator()(const KernelArgs& args) const;
};

}  // namespace tapeless::kernels
