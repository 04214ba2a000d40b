// Turns a TileProgram into a TileExecutor: chooses the tiles, decides how each input is read, and
// gives registers their memory.

#include <algorithm>
#include <map>
#include <utility>

#include "kernels/movement/strided_walk.h"
#include "kernels/parallel.h"
#include "kernels/threads/teamwork.h"
#include "kernels/tiles/routine_choice.h"
#include "kernels/tiles/tile_executor.h"
#include "kernels/tiles/tile_program.h"

namespace tapeless::kernels {
namespace {

class TileCompiler {
 public:
  TileCompiler(const TileProgram& program, int64_t steps, const KernelOptions& options)
      : program_(program),
        code_(chooseRoutines(program)),
        lastUse_(code_.size()),
        isLoop_(steps > 1) {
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

  using Instruction = ChosenInstruction;

  /// A register of the widest dtype takes this much, so that a program's few live ones stay in L1.
  static constexpr int64_t kTileBytes = 4096;
  static constexpr int64_t kFloatBytes = sizeof(float);

  static TileExecutor::Span spanOf(const Instruction& step) {
    return step.extent == Extent::Row ? TileExecutor::kRows : TileExecutor::kElements;
  }

  static bool isDense(const StridedWalk& walk) {
    return walk.axes().size() == 1 && walk.inner().stride == 1;
  }

  /// Where a load gives the same `period` elements over and over, for `stretch` elements in all.
  struct Repetition {
    int64_t period;
    int64_t stretch;
  };

  /// The longest one whose period fits a tile, as that of a statistic for each image and channel.
  static std::optional<Repetition> repetitionOf(const StridedWalk& walk) {
    std::optional<Repetition> found;
    int64_t period = 1;
    for (auto axis = walk.axes().rbegin(); axis != walk.axes().rend(); ++axis) {
      if (axis->stride == 0 && period > 1 && period * kFloatBytes <= kTileBytes &&
          period * axis->size * kFloatBytes >= 2 * kTileBytes) {
        found = {period, period * axis->size};
      }
      period *= axis->size;
    }
    return found;
  }

  static int64_t totalsOf(const Instruction& step, const TileProgram& program) {
    if (step.keep == Keep::Picks) return program.walkOf(step).size();
    if (step.keep != Keep::Columns) return step.keep == Keep::Rows ? program.rows() : 1;
    return program.columns() * (step.period == 0 ? 1 : program.rows() / step.period);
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
        const StridedWalk& walk = program_.walkOf(step);
        const std::optional<Repetition> repeats = repetitionOf(walk);
        e.columns = std::min(e.columns, repeats ? repeats->period : walk.inner().size);
        e.rows = size / e.columns;
      }
      if (step.code == Code::Accumulate && (step.keep == Keep::Picks || step.period > 0)) {
        // Each task has all the totals, which should not come to more than the data.
        threads =
            static_cast<int>(std::clamp<int64_t>(size / totalsOf(step, program_), 1, threads));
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
                  .input = step.input,
                  .indices = step.indices,
                  .period = step.period};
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
    } else if (step.code == Code::Assemble) {
      borrowBuffer(i);
      action.memory = executor_.buffers[i].offset;
      action.mosaic = program_.mosaicOf(step);
      emit(executor_.body, Does::Assemble);
    } else if (step.code == Code::Pick) {
      borrowBuffer(i);
      emit(executor_.body, Does::Pick);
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
    if (isDense(walk)) return addWindow(i, false, step.input);
    if (tileIsInOneRun && walk.inner().stride == 1) return addWindow(i, false, step.input, walk);
    action.code = Does::Gather;
    action.walk = walk;
    // A bias, say: every row is the same, so every tile of whole rows is too.
    const bool repeatsEachRow = isFull && executor_.tilesPerRow == 1 && axes[0].stride == 0 &&
                                axes[0].size % executor_.rows == 0;
    const std::optional<Repetition> repeats =
        isFull && !isLoop_ ? repetitionOf(walk) : std::nullopt;
    if (repeatsEachRow) {
      executor_.buffers[i].offset = reserve(bufferBytes(step));
    } else if (tileIsInOneRun && walk.inner().stride == 0 && !isReduced(i)) {
      action.code = Does::SplatOfRun;
      giveUniformBuffer(i);
    } else if (repeats) {
      action.code = Does::GatherRepeated;
      action.period = repeats->period;
      action.stretch = repeats->stretch;
      action.memory = executor_.gathered.emplace_back(reserve(sizeof(TileExecutor::Gathered)));
      executor_.buffers[i].offset = reserve(bufferBytes(step));
    } else {
      borrowBuffer(i);
    }
    (repeatsEachRow ? executor_.setup : executor_.body).push_back(std::move(action));
  }

  /// Such a register must hold each of its elements.
  bool isReduced(Register i) const {
    return std::ranges::any_of(
        code_, [&](const Instruction& step) { return step.reduces() && step.registers[0] == i; });
  }

  void compileReduction(Register i, Action action) {
    const Instruction& step = code_[i];
    const Instruction& source = code_[step.registers[0]];
    const DataType accumulator = step.reduce.accumulator;
    action.span = spanOf(source);
    action.reduce = step.reduce;
    action.elementBytes = static_cast<int64_t>(sizeOf(accumulator));
    action.termBytes = static_cast<int64_t>(sizeOf(source.dtype));
    if (step.code == Code::ReduceRows) {
      action.code = Does::ReduceRows;
      action.memory = reserve(executor_.tileRows * action.elementBytes);
      placeResult(i);
      return executor_.body.push_back(std::move(action));
    }
    if (!step.output) return;
    const int64_t count = totalsOf(step, program_);
    action.memory = reserve(Operand::dense(accumulator, {count}).denseBytes());
    executor_.totals.push_back({.offset = action.memory,
                                .count = count,
                                .output = *step.output,
                                .bytes = sizeOf(accumulator),
                                .outputBytes = sizeOf(step.dtype),
                                .start = step.reduce.start,
                                .combine = findCombination(step.reduction, accumulator),
                                .finish = step.loop});
    if (step.keep == Keep::Picks) {
      action.code = Does::AddToPicks;
      action.scatter = findScatter(source.dtype, accumulator);
      executor_.totals.back().first = program_.walkOf(step);
      executor_.totals.back().firstInput = step.input;
    } else if (step.keep != Keep::Columns) {
      action.code = step.keep == Keep::Rows ? Does::AddToRows : Does::AddToTotal;
    } else {
      action.code = Does::AddToColumns;
      if (step.reduction == Reduction::Sum && source.dtype == DataType::FLOAT &&
          step.dtype != DataType::DOUBLE && step.period == 0 && executor_.tilesPerRow == 1 &&
          executor_.tiles >= 4 * executor_.tasks) {
        return sumThroughTile(i, std::move(action));
      }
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
  bool isLoop_;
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
  Kernel split = TileCompiler(*this, loop.steps, options).finish(loop);
  if (options.threads == 1) return split;
  // Each task has a part of every row, which one thread reads faster whole. The bits are the same.
  Kernel whole = compile(loop, {.threads = 1});
  const auto run = [inTasks = split.run, alone = whole.run](const KernelArgs& args) {
    (Teamwork::isAloneOnThisThread() ? alone : inTasks)(args);
  };
  return {.run = run, .scratchBytes = std::max(split.scratchBytes, whole.scratchBytes)};
}

}  // namespace tapeless::kernels
