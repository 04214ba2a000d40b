#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "graph/program.h"
#include "kernels/tiles/tile_program.h"

namespace tapeless {

/// What a program does for fixed shapes, as plain data: its steps in order, and the buffers that
/// each reads and writes. It has no kernels and no addresses yet.
struct ProgramSchedule {
  using BufferId = int32_t;
  static constexpr BufferId kNoBuffer = -1;

  struct Buffer {
    enum class Kind : uint8_t { Input, Constant, Prepared, Temporary, Output };

    Kind kind;
    size_t bytes;
    size_t index = 0;  ///< Which input or output.
    NDArray constant;
    SharedName name;
  };

  /// Where a value is: a view of some buffer.
  struct Placement {
    BufferId buffer = kNoBuffer;
    int64_t byteOffset = 0;
    Operand layout;
  };

  /// A BOOL scalar, and the value of the program that it is.
  struct Flag {
    ValueId value = kNoValue;
    Placement placement;
  };

  struct Step {
    /// `Host` runs whatever kernel its op binds, as for small ops and those of users.
    enum class Kind : uint8_t { Tiles, Product, Convolution, Attention, Copy, Loop, Host };

    Kind kind;
    OpPtr op;  ///< Null for tiles and copies.
    /// For a product this is its epilogue, which runs on each block of the result while that is in
    /// the cache. The epilogue's input 0 is the product, and its others follow the two factors.
    std::optional<kernels::TileProgram> tiles;
    Shape productShape;
    std::vector<Placement> inputs;
    std::vector<Placement> outputs;
    Flag guard;  ///< The step runs only if this is true, or if there is none.
    /// A guard under which the step does not look at its last input.
    ValueId skipsLastInputUnder = kNoValue;
    /// Whether it reads only weights and constants, and so runs once for each version of them.
    bool isPreparation = false;
    std::string ops;  ///< The names of the nodes' ops, for profiles.
    std::shared_ptr<const Call> call;
  };

  std::vector<Buffer> buffers;
  std::vector<Step> steps;
  size_t inputCount = 0;
  std::vector<TensorType> outputTypes;
  /// If there is a gate, the steps from `firstGatedStep` on run only if it is true.
  Flag gate;
  size_t firstGatedStep = 0;
  /// So many steps at the end copy a new value to an input.
  size_t updateCount = 0;

  /// Whether the value is the whole of its buffer, in order.
  bool fillsBuffer(const Placement& value) const {
    return value.layout.isDense() && value.layout.denseBytes() == buffers[value.buffer].bytes;
  }
};

/// Fuses the nodes of an optimised program, and works out how each value lies in memory.
/// Unless the program `surelyRuns`, no step that can fail becomes a preparation.
ProgramSchedule makeSchedule(const Program& program, std::span<const Operand> inputs,
                             bool surelyRuns);

/// One line for each step.
std::string toString(const ProgramSchedule& schedule);

}  // namespace tapeless
