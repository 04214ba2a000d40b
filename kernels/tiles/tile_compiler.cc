// Turns a TileProgram into a TileExecutor: finds the code of its routines, chooses the tiles,
// decides how each input is read, and gives registers their memory.

#include <algorithm>
#include <array>
#include <map>
#include <span>
#include <utility>

#include "kernels/movement/strided_walk.h"
#include "kernels/parallel.h"
#include "kernels/tiles/tile_executor.h"
#include "kernels/tiles/tile_program.h"
#include "tapeless/core/errors.h"

namespace tapeless::kernels {
namespace {

class TileCompiler {
 public:
  TileCompiler(const TileProgram& program, int64_t steps, const KernelOptions& options)
      : program_(program), code_(withLoops(program.instructions())), lastUse_(code_.size()) {
    chainMaps();
    sumWithoutWidening();
    for (Register i = 0; i < std::ssize(code_); ++i) {
      lastUse_[i] = i;
      for (const Register argument : code_[i].arguments()) lastUse_[argument] = i;
    }
    chooseTiles(steps, options.threads);
    executor_.buffers.resize(code_.size());
    reserve(code_.size() * sizeof(RoutineInput));
    for (Register i = 0; i < std::ssize(code_); ++i) compileInstruction(i);
    if (steps == 1) planFetches();
  }

  CompiledTiles finish() && {
    CompiledTiles compiled{.inPlace = findInPlace()};
    compiled.executor = std::move(executor_);
    return compiled;
  }

  Kernel finish(const TileLoop& loop) && {
    TileIterator iterator{.loop = loop};
    const size_t carries = loop.carryElementBytes.size();
    iterator.pointers =
        reserve((loop.inputCount + carries + loop.stackBytes.size()) * sizeof(void*));
    for (const size_t bytes : loop.carryElementBytes) {
      const size_t tileBytes = executor_.tileRows * executor_.tileColumns * bytes;
      iterator.carryBuffers.push_back({reserve(tileBytes), reserve(tileBytes)});
    }
    iterator.setupVaries = std::ranges::any_of(executor_.setup, [&](const Action& action) {
      return action.code != Does::MapUniform && action.input < carries + loop.sliceBytes.size();
    });
    const size_t scratchBytes = executor_.taskBytes * executor_.tasks;
    iterator.body = std::move(executor_);
    return {.run = std::move(iterator), .scratchBytes = scratchBytes};
  }

 private:
  using Action = TileExecutor::Action;
  using Code = TileProgram::Code;
  using Does = TileExecutor::Code;
  using Extent = TileProgram::Extent;
  using Keep = TileProgram::Keep;
  using Register = TileProgram::Register;

  /// An instruction with its code. A cast has become a map.
  struct Instruction : TileProgram::Instruction {
    MapRoutine loop = nullptr;  ///< Of a map.
    RoutineChain chain;         ///< What the map does, if it has taken in an earlier one.
    bool isTakenIn = false;     ///< Whether a later instruction does its work.
  };

  /// A register of the widest dtype takes this much, so that a program's few live ones stay in L1.
  static constexpr int64_t kTileBytes = 4096;

  static TileExecutor::Span spanOf(const Instruction& step) {
    return step.extent == Extent::Row ? TileExecutor::kRows : TileExecutor::kElements;
  }

  static bool isDense(const StridedWalk& walk) {
    return walk.axes().size() == 1 && walk.inner().stride == 1;
  }

  static MapRoutine castLoop(DataType from, DataType to) {
    const MapRoutine loop = findCast(from, to);
    if (loop == nullptr) throw TypeError("cannot cast ", from, " to ", to);
    return loop;
  }

  static std::vector<Instruction> withLoops(std::span<const TileProgram::Instruction> given) {
    std::vector<Instruction> code;
    code.reserve(given.size());
    for (const TileProgram::Instruction& source : given) {
      Instruction& step = code.emplace_back(Instruction{source});
      if (step.code == Code::Map) {
        step.loop = findMap(step.routine, given[step.arguments().back()].dtype);
      } else if (step.code == Code::Cast) {
        step.code = Code::Map;
        step.loop = castLoop(given[step.registers[0]].dtype, step.dtype);
      }
    }
    return code;
  }

  std::vector<int> countUses() const {
    std::vector<int> uses(code_.size());
    for (const Instruction& step : code_) {
      for (const Register argument : step.arguments()) ++uses[argument];
    }
    return uses;
  }

  static void leaveOut(Instruction& step) {
    step.arity = 0;
    step.extent = Extent::Uniform;
    step.isTakenIn = true;
  }

  /// Makes one map of two, wherever there is code for that and nothing else reads the first.
  void chainMaps() {
    const std::vector<int> uses = countUses();
    for (Instruction& outer : code_) {
      if (outer.routine == Routine::None) continue;
      for (size_t side = 0; side < outer.arity && outer.arity <= 2; ++side) {
        const Register argument = outer.registers[side];
        Instruction& inner = code_[argument];
        if (uses[argument] == 1 && !inner.output && inner.extent == outer.extent) {
          takeIn(inner, outer, side);
        }
      }
    }
  }

  static void takeIn(Instruction& inner, Instruction& outer, size_t side) {
    const bool isChained = inner.chain.outer != Routine::None;
    if (inner.routine == Routine::None || inner.chain.last != Routine::None) return;
    RoutineChain chain{inner.routine, outer.routine, side == 1};
    if (isChained) {
      chain = inner.chain;
      chain.last = outer.routine;
    }
    const MapRoutine loop = findChain(chain, outer.dtype);
    if (loop == nullptr) return;
    outer.registers = isChained ? inner.registers
                                : std::array{inner.arguments().front(), inner.arguments().back(),
                                             outer.registers[1 - side]};
    outer.arity = 3;
    outer.loop = loop;
    outer.chain = chain;
    leaveOut(inner);
  }

  /// Columns of FLOAT are summed in DOUBLE anyway, so a cast before that needs no pass of its own.
  void sumWithoutWidening() {
    const std::vector<int> uses = countUses();
    for (Instruction& sum : code_) {
      if (sum.code != Code::Accumulate || sum.reduction != Reduction::Sum ||
          sum.keep != Keep::Columns || program_.columns() == 1) {
        continue;
      }
      Instruction& cast = code_[sum.registers[0]];
      const Instruction& source = code_[cast.registers[0]];
      if (cast.loop == findCast(DataType::FLOAT, DataType::DOUBLE) && !cast.output &&
          uses[sum.registers[0]] == 1 && source.extent == Extent::Full &&
          source.code != Code::Expand) {
        sum.registers[0] = cast.registers[0];
        leaveOut(cast);
      }
    }
  }

  void chooseTiles(int64_t steps, int threads) {
    const int64_t size = program_.rows() * program_.columns();
    TileExecutor& e = executor_;
    e.rows = program_.rows();
    e.columns = program_.columns();
    size_t widest = sizeof(float);
    bool needsWholeRows = false;
    for (const Instruction& step : code_) {
      if (step.code != Code::Accumulate && !step.isTakenIn) {
        widest = std::max(widest, elementBytes(step.dtype));
      }
      needsWholeRows |= step.extent == Extent::Row;
      if (!program_.hasGrid() && size > 0 && step.code == Code::Load &&
          step.extent == Extent::Full) {
        e.columns = std::min(e.columns, program_.walkOf(step).inner().size);
        e.rows = size / e.columns;
      }
    }
    if (size == 0) return;
    constexpr int64_t kPlenty = 1 << 24;
    const int64_t work = std::min(size, kPlenty) * std::min(steps, kPlenty);
    const int wanted = taskCount(work * std::ssize(code_), threads);
    // A loop may have work for every thread in less than one tile.
    constexpr int64_t kLeastTileBytes = 256;
    const auto width = static_cast<int64_t>(widest);
    const int64_t tileSize =
        std::min(kTileBytes, roundUp(ceilDiv(size, wanted) * width, kLeastTileBytes)) / width;
    e.tileColumns = needsWholeRows ? e.columns : std::min(e.columns, tileSize);
    e.tileRows = std::clamp<int64_t>(tileSize / e.columns, 1, e.rows);
    e.tilesPerRow = ceilDiv(e.columns, e.tileColumns);
    e.tiles = ceilDiv(e.rows, e.tileRows) * e.tilesPerRow;
    e.tasks = static_cast<int>(std::min<int64_t>(wanted, e.tiles));
  }

  size_t reserve(size_t bytes) {
    return std::exchange(executor_.taskBytes, executor_.taskBytes + alignUp(bytes));
  }

  size_t bufferBytes(const Instruction& step) const {
    const int64_t perRow = step.extent == Extent::Row ? 1 : executor_.tileColumns;
    return executor_.tileRows * perRow * elementBytes(step.dtype) + kVectorBytes;
  }

  /// Gives register `i` a buffer that later ones may take over after its last use.
  void borrowBuffer(Register i) {
    const size_t bytes = bufferBytes(code_[i]);
    auto& free = freeBuffers_[{bytes, elementBytes(code_[i].dtype)}];
    if (free.empty()) free.push_back(reserve(bytes));
    executor_.buffers[i].offset = free.back();
    free.pop_back();
    borrowers_.push_back(i);
  }

  void returnBuffers(Register lastUsedBy) {
    std::erase_if(borrowers_, [&](Register i) {
      if (lastUse_[i] > lastUsedBy) return false;
      freeBuffers_[{bufferBytes(code_[i]), elementBytes(code_[i].dtype)}].push_back(
          executor_.buffers[i].offset);
      return true;
    });
  }

  void giveUniformBuffer(Register i) { executor_.buffers[i] = {reserve(kVectorBytes), 0}; }

  void addWindow(Register i, bool isOutput, size_t operand, StridedWalk walk = {}) {
    executor_.windows.push_back({i, spanOf(code_[i]), isOutput, operand,
                                 static_cast<int64_t>(elementBytes(code_[i].dtype)),
                                 std::move(walk)});
  }

  void placeResult(Register i) {
    if (code_[i].output) {
      addWindow(i, true, *code_[i].output);
    } else {
      borrowBuffer(i);
    }
  }

  void compileInstruction(Register i) {
    const Instruction& step = code_[i];
    if (step.isTakenIn) return;
    Action action{.span = spanOf(step),
                  .target = i,
                  .arguments = step.registers,
                  .routine = step.loop,
                  .elementBytes = static_cast<int64_t>(elementBytes(step.dtype)),
                  .input = step.input};
    const auto emit = [&](std::vector<Action>& list, Does what) {
      action.code = what;
      list.push_back(action);
    };

    // Only a map may write over its own arguments.
    returnBuffers(step.code == Code::Map ? i : i - 1);
    if (step.extent == Extent::Uniform) {
      giveUniformBuffer(i);
      emit(executor_.setup, step.code == Code::Load ? Does::Splat : Does::MapUniform);
    } else if (step.code == Code::Load) {
      compileLoad(i, std::move(action));
    } else if (step.code == Code::Map) {
      placeResult(i);
      emit(executor_.body, Does::Map);
    } else if (step.code == Code::Expand && executor_.tileRows == 1) {
      giveUniformBuffer(i);
      emit(executor_.body, Does::ExpandUniform);
    } else if (step.code == Code::Expand) {
      borrowBuffer(i);
      emit(executor_.body, Does::Expand);
    } else {
      compileReduction(i, std::move(action));
    }
  }

  void compileLoad(Register i, Action action) {
    const Instruction& step = code_[i];
    const StridedWalk& walk = program_.walkOf(step);
    const auto& axes = walk.axes();
    const bool isFull = step.extent == Extent::Full;
    const bool tileIsInOneRun = isFull && executor_.tileRows == 1 && executor_.columns > 0 &&
                                walk.inner().size % executor_.columns == 0;
    if (isDense(walk)) {
      addWindow(i, false, step.input);
    } else if (tileIsInOneRun && walk.inner().stride == 1) {
      addWindow(i, false, step.input, walk);
    } else {
      action.code = Does::Gather;
      action.walk = walk;
      // A bias, say: every row is the same, so every tile of whole rows is too.
      const bool repeatsEachRow = isFull && executor_.tilesPerRow == 1 && axes[0].stride == 0 &&
                                  axes[0].size % executor_.rows == 0;
      if (repeatsEachRow) {
        executor_.buffers[i].offset = reserve(bufferBytes(step));
      } else {
        borrowBuffer(i);
      }
      (repeatsEachRow ? executor_.setup : executor_.body).push_back(std::move(action));
    }
  }

  void compileReduction(Register i, Action action) {
    const Instruction& step = code_[i];
    const Instruction& source = code_[step.registers[0]];
    action.span = spanOf(source);
    action.reduce = findReduce(step.reduction, source.dtype);
    action.routine = castLoop(action.reduce.accumulator, step.dtype);
    action.elementBytes = static_cast<int64_t>(sizeOf(action.reduce.accumulator));
    if (step.code == Code::ReduceRows) {
      action.code = Does::ReduceRows;
      action.totals = reserve(executor_.tileRows * action.elementBytes);
      placeResult(i);
    } else if (step.output) {
      int64_t count = 1;
      action.code = Does::AddToTotal;
      if (step.keep != Keep::Nothing) {
        count = step.keep == Keep::Rows ? executor_.rows : executor_.columns;
        action.code = step.keep == Keep::Rows ? Does::AddToRows : Does::AddToColumns;
      }
      action.totals = reserve(Operand::dense(action.reduce.accumulator, {count}).denseBytes());
      executor_.totals.push_back({action.totals, count, *step.output,
                                  findReduce(step.reduction, action.reduce.accumulator),
                                  action.routine});
      if (action.code == Does::AddToColumns && step.reduction == Reduction::Sum &&
          source.dtype == DataType::FLOAT && step.dtype != DataType::DOUBLE &&
          executor_.tilesPerRow == 1 && executor_.tiles >= 4 * executor_.tasks) {
        return sumThroughTile(i, std::move(action));
      }
    } else {
      return;
    }
    executor_.body.push_back(std::move(action));
  }

  /// Register `i` becomes a tile of partial sums, which `toTotals` empties now and then.
  void sumThroughTile(Register i, Action toTotals) {
    const Register terms = std::exchange(toTotals.arguments[0], i);
    executor_.buffers[i].offset = reserve(bufferBytes(code_[terms]));
    const Action clear{.code = Does::Clear,
                       .span = TileExecutor::kElements,
                       .target = i,
                       .elementBytes = sizeof(float)};
    executor_.setup.push_back(clear);
    executor_.body.push_back({Does::Map,
                              TileExecutor::kElements,
                              i,
                              {i, terms},
                              findMap(Routine::Add, DataType::FLOAT)});
    executor_.flush.push_back(std::move(toTotals));
    executor_.flush.push_back(clear);
  }

  /// An action reads one operand at a time, in a burst, and the memory would idle in between.
  void planFetches() {
    TileExecutor& e = executor_;
    int64_t bytesPerElement = 0;
    for (const TileExecutor::Window& window : e.windows) {
      if (window.span != TileExecutor::kElements || !window.walk.axes().empty() ||
          window.elementBytes < 4 || window.isOutput) {
        continue;
      }
      e.fetchedAhead.push_back(window.target);
      bytesPerElement = std::max(bytesPerElement, window.elementBytes);
    }
    constexpr int64_t kCachedBytes = int64_t{512} * 1024;
    if (e.body.size() < 4 || e.rows * e.columns * bytesPerElement * std::ssize(e.fetchedAhead) <=
                                 kCachedBytes * e.tasks) {
      e.fetchedAhead.clear();
      return;
    }
    e.bytesFetchedAtOnce = roundUp(
        ceilDiv(e.tileRows * e.tileColumns * bytesPerElement, std::ssize(e.body)), kAlignment);
    e.tileBytes = e.tileRows * e.tileColumns * bytesPerElement;
  }

  /// An output can take over an input that is read just as it is written, and no later.
  std::vector<Kernel::InPlace> findInPlace() const {
    std::map<size_t, std::vector<Register>> loadsOfInput;
    for (Register i = 0; i < std::ssize(code_); ++i) {
      if (code_[i].code == Code::Load) loadsOfInput[code_[i].input].push_back(i);
    }
    std::vector<Kernel::InPlace> pairs;
    for (Register i = 0; i < std::ssize(code_); ++i) {
      const Instruction& result = code_[i];
      if (!result.output || result.code != Code::Map) continue;
      for (const auto& [input, loads] : loadsOfInput) {
        const Instruction& load = code_[loads[0]];
        if (loads.size() == 1 && isDense(program_.walkOf(load)) && load.extent == result.extent &&
            elementBytes(load.dtype) == elementBytes(result.dtype) && lastUse_[loads[0]] <= i) {
          pairs.push_back({*result.output, input});
        }
      }
    }
    return pairs;
  }

  const TileProgram& program_;
  std::vector<Instruction> code_;
  std::vector<Register> lastUse_;
  TileExecutor executor_;
  std::vector<Register> borrowers_;
  /// By buffer size and element size: a map may only write over elements of its own size.
  std::map<std::pair<size_t, size_t>, std::vector<size_t>> freeBuffers_;
};

}  // namespace

CompiledTiles compileTiles(const TileProgram& program, const KernelOptions& options) {
  return TileCompiler(program, 1, options).finish();
}

Kernel TileProgram::compile(const KernelOptions& options) const {
  auto [executor, inPlace] = compileTiles(*this, options);
  Kernel kernel{.scratchBytes = executor.taskBytes * executor.tasks, .inPlace = std::move(inPlace)};
  kernel.run = std::move(executor);
  return kernel;
}

Kernel TileProgram::compile(const TileLoop& loop, const KernelOptions& options) const {
  return TileCompiler(*this, loop.steps, options).finish(loop);
}

}  // namespace tapeless::kernels
