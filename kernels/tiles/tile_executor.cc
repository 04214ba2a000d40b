#include "kernels/tiles/tile_executor.h"

#include <algorithm>
#include <cstring>

#include "kernels/element_types.h"
#include "kernels/movement/copy_run.h"
#include "kernels/movement/rows.h"
#include "kernels/parallel.h"
#include "tapeless/core/stop_token.h"

namespace tapeless::kernels {
namespace {

using Code = TileExecutor::Code;

struct Tile {
  std::array<int64_t, 2> first;  // By `Span`.
  std::array<int64_t, 2> count;
  int64_t firstColumn;
  int64_t columns;
};

/// Writes each of `rows` elements `times` times over.
void repeatEach(const void* from, int64_t rows, int64_t times, size_t bytes, std::byte* out) {
  visitElementSize(bytes, [&]<class T>() {
    const auto* values = static_cast<const T*>(from);
    for (int64_t row = 0; row < rows; ++row, out += times * sizeof(T)) {
      const auto pattern = patternOf(values + row);
      // Overshoots by less than a vector, for which every buffer has room.
      for (size_t i = 0; i < times * sizeof(T); i += kVectorBytes) {
#pragma GCC unroll 4
        for (size_t j = 0; j < kVectorBytes; j += sizeof(pattern)) {
          std::memcpy(out + i + j, &pattern, sizeof(pattern));
        }
      }
    }
  });
}

using Action = TileExecutor::Action;

void gatherRepeated(const Action& action, const std::byte* input, int64_t first, int64_t count,
                    TileExecutor::Gathered& held, std::byte* out) {
  const int64_t along = first % action.stretch;
  const bool isInside = along + count <= action.stretch;
  const int64_t start = first - along + along % action.period;
  if (isInside && start == held.start && count <= held.count) return;
  action.walk.gather(input, first, count, out);
  held = {start, isInside ? count : 0};
}

void addToColumns(const Action& action, const Tile& tile, const std::byte* block,
                  int64_t allColumns, std::byte* totals) {
  int64_t row = tile.first[TileExecutor::kRows];
  const int64_t end = row + tile.count[TileExecutor::kRows];
  totals += tile.firstColumn * action.elementBytes;
  if (action.period == 0) return action.reduce.eachColumn(block, end - row, tile.columns, totals);
  while (row < end) {
    const int64_t rows = std::min(action.period - row % action.period, end - row);
    action.reduce.eachColumn(block, rows, tile.columns,
                             totals + row / action.period * allColumns * action.elementBytes);
    block += rows * tile.columns * action.termBytes;
    row += rows;
  }
}

/// Any action but a plain map. It is kept apart so that the loop over maps stays tight.
[[gnu::noinline]] void performOther(const TileExecutor& program, const Action& action,
                                    const Tile& tile, const KernelArgs& args, std::byte* scratch,
                                    const std::array<RoutineInput, 3>& in, std::byte* out) {
  const int64_t count = tile.count[action.span];
  const int64_t first = tile.first[action.span];
  const int64_t rows = tile.count[TileExecutor::kRows];
  const int64_t bytes = action.elementBytes;
  std::byte* memory = scratch + action.memory;
  const auto picks = [&](int64_t width) {
    return std::span(args.in<int64_t>(action.indices), program.rows * program.columns / width);
  };
  switch (action.code) {
    case Code::Map:  // `perform` runs these itself.
    case Code::MapUniform:
      action.routine(in.data(), out, static_cast<int64_t>(kVectorBytes) / bytes);
      break;
    case Code::Gather:
      action.walk.gather(args.in(action.input), first, count, out);
      break;
    case Code::GatherRepeated:
      gatherRepeated(action, args.in(action.input), first, count,
                     *reinterpret_cast<TileExecutor::Gathered*>(memory), out);
      break;
    case Code::Assemble:
      reinterpret_cast<RoutineInput*>(scratch)[action.target].data =
          action.mosaic.read(args, first, count, memory);
      break;
    case Code::Pick:
      readPickedRows(args.in(action.input), picks(action.period), action.period, bytes, first,
                     count, out);
      break;
    case Code::Splat:
      repeatEach(args.in(action.input), 1, 1, bytes, out);
      break;
    case Code::SplatOfRun:
      repeatEach(args.in(action.input) + action.walk.offsetOf(first) * bytes, 1, 1, bytes, out);
      break;
    case Code::Expand:
      repeatEach(in[0].data, rows, tile.columns, bytes, out);
      break;
    case Code::ExpandUniform:
      repeatEach(in[0].data, 1, 1, bytes, out);
      break;
    case Code::ReduceRows: {
      action.reduce.start(memory, rows);
      action.reduce.eachRow(in[0].data, rows, tile.columns, memory);
      const RoutineInput wide{memory, 1};
      action.routine(&wide, out, rows);
      break;
    }
    case Code::AddToRows:
      memory += tile.first[TileExecutor::kRows] * bytes;
      action.reduce.eachRow(in[0].data, rows, tile.columns, memory);
      break;
    case Code::AddToColumns:
      addToColumns(action, tile, static_cast<const std::byte*>(in[0].data), program.columns,
                   memory);
      break;
    case Code::AddToPicks:
      action.scatter(in[0].data, rows, tile.columns,
                     picks(program.columns).subspan(tile.first[TileExecutor::kRows]),
                     memory + tile.firstColumn * bytes, program.columns);
      break;
    case Code::Clear:
      std::fill_n(out, count * bytes, std::byte{});
      break;
    case Code::AddToTotal:
      action.reduce.eachRow(in[0].data, 1, count, memory);
      break;
  }
}

[[gnu::always_inline]] inline void perform(const TileExecutor& program, const Action& action,
                                           const Tile& tile, const KernelArgs& args,
                                           std::byte* scratch) {
  const auto* registers = reinterpret_cast<const RoutineInput*>(scratch);
  const std::array in = {registers[action.arguments[0]], registers[action.arguments[1]],
                         registers[action.arguments[2]]};
  auto* out = static_cast<std::byte*>(const_cast<void*>(registers[action.target].data));
  if (action.code == Code::Map) [[likely]] {
    action.routine(in.data(), out, tile.count[action.span]);
  } else {
    performOther(program, action, tile, args, scratch, in, out);
  }
}

void perform(const TileExecutor& program, const std::vector<Action>& actions, const Tile& tile,
             const KernelArgs& args, std::byte* scratch) {
  for (const Action& action : actions) perform(program, action, tile, args, scratch);
}

Tile tileAt(const TileExecutor& program, int64_t row, int64_t column) {
  const int64_t rows = std::min(program.tileRows, program.rows - row);
  const int64_t columns = std::min(program.tileColumns, program.columns - column);
  return {{row, row * program.columns + column}, {rows, rows * columns}, column, columns};
}

/// Gives the task's scratch memory, made ready.
std::byte* startTask(const TileExecutor& program, const KernelArgs& args, int task) {
  std::byte* scratch = args.scratch + task * program.taskBytes;
  auto* registers = reinterpret_cast<RoutineInput*>(scratch);
  for (size_t i = 0; i < program.buffers.size(); ++i) {
    registers[i] = {scratch + program.buffers[i].offset, program.buffers[i].step};
  }
  for (const TileExecutor::Total& total : program.totals) {
    if (task == 0 && !total.first.axes().empty()) {
      total.first.gather(args.in(total.firstInput), 0, total.count, scratch + total.offset);
    } else {
      total.start(scratch + total.offset, total.count);
    }
  }
  for (const size_t offset : program.gathered) {
    *reinterpret_cast<TileExecutor::Gathered*>(scratch + offset) = {};
  }
  return scratch;
}

void runTile(const TileExecutor& program, const Tile& tile, const KernelArgs& args,
             std::byte* scratch) {
  auto* registers = reinterpret_cast<RoutineInput*>(scratch);
  for (const TileExecutor::Window& window : program.windows) {
    const int64_t first = tile.first[window.span];
    const int64_t offset = window.walk.axes().empty() ? first : window.walk.offsetOf(first);
    const std::byte* data = window.isOutput ? args.out(window.operand) : args.in(window.operand);
    registers[window.target].data = data + offset * window.elementBytes;
  }
  if (program.fetchedAhead.empty()) return perform(program, program.body, tile, args, scratch);
  int64_t ahead = program.tileBytes;
  for (const Action& action : program.body) {
    const int64_t end = std::min(ahead + program.bytesFetchedAtOnce, 2 * program.tileBytes);
    for (const int32_t window : program.fetchedAhead) {
      const auto* data = static_cast<const std::byte*>(registers[window].data);
      for (int64_t line = ahead; line < end; line += kAlignment) {
        __builtin_prefetch(data + line, 0, 2);
      }
    }
    ahead = end;
    perform(program, action, tile, args, scratch);
  }
}

template <class Visit>
void forEachTile(const TileExecutor& program, int task, const Visit& visit) {
  int64_t row = 0;
  int64_t column = 0;
  int64_t count = program.tiles;
  if (program.tasks > 1) {
    const TaskRange range(program.tiles, task, program.tasks);
    row = range.begin / program.tilesPerRow * program.tileRows;
    column = range.begin % program.tilesPerRow * program.tileColumns;
    count = range.end - range.begin;
  }
  for (; count > 0; --count) {
    visit(tileAt(program, row, column));
    column += program.tileColumns;
    if (column >= program.columns) {
      column = 0;
      row += program.tileRows;
    }
  }
}

void iterateTile(const TileIterator& iterator, const Tile& tile, const KernelArgs& args,
                 std::byte* scratch) {
  const TileLoop& loop = iterator.loop;
  const size_t carries = loop.carryElementBytes.size();
  auto* inputs = reinterpret_cast<void**>(scratch + iterator.pointers);
  void** outputs = inputs + loop.inputCount;
  const KernelArgs step{inputs, outputs};
  std::copy_n(args.inputs, loop.inputCount, inputs);
  for (int64_t done = 0; done < loop.steps; ++done) {
    if (args.stop != nullptr) args.stop->check();
    for (size_t i = 0; i < carries; ++i) {
      if (done > 0) inputs[i] = outputs[i];
      // Placed so that the tile's window onto it is the buffer.
      const size_t before = tile.first[TileExecutor::kElements] * loop.carryElementBytes[i];
      outputs[i] = done + 1 == loop.steps ? args.out(i)
                                          : scratch + iterator.carryBuffers[i][done % 2] - before;
    }
    const int64_t position = loop.reverse ? loop.steps - 1 - done : done;
    for (size_t i = 0; i < loop.sliceBytes.size(); ++i) {
      inputs[carries + i] =
          static_cast<std::byte*>(args.inputs[carries + i]) + position * loop.sliceBytes[i];
    }
    for (size_t i = 0; i < loop.stackBytes.size(); ++i) {
      outputs[carries + i] = args.out(carries + i) + position * loop.stackBytes[i];
    }
    if (done == 0 || iterator.setupVaries) {
      perform(iterator.body, iterator.body.setup, tileAt(iterator.body, 0, 0), step, scratch);
    }
    runTile(iterator.body, tile, step, scratch);
  }
}

}  // namespace

void TileIterator::operator()(const KernelArgs& args) const {
  parallelFor(body.tasks, [&](int task) {
    std::byte* scratch = startTask(body, args, task);
    forEachTile(body, task, [&](const Tile& tile) { iterateTile(*this, tile, args, scratch); });
  });
}

void TileExecutor::operator()(const KernelArgs& args) const {
  parallelFor(tasks, [&](int task) {
    std::byte* scratch = startTask(*this, args, task);
    if (tiles == 0) return;
    const Tile whole = tileAt(*this, 0, 0);
    perform(*this, setup, whole, args, scratch);
    int64_t done = 0;
    forEachTile(*this, task, [&](const Tile& tile) {
      runTile(*this, tile, args, scratch);
      if (++done % kTilesPerFlush == 0) perform(*this, flush, whole, args, scratch);
    });
    perform(*this, flush, whole, args, scratch);
  });
  finishTotals(args);
}

void TileExecutor::runElements(const KernelArgs& args, int task, int64_t begin, int64_t end,
                               bool isFirstOfTask) const {
  std::byte* scratch = args.scratch + task * taskBytes;
  const Tile whole = tileAt(*this, 0, 0);
  if (isFirstOfTask) perform(*this, setup, whole, args, startTask(*this, args, task));
  for (int64_t done = 1; begin < end; ++done) {
    const int64_t column = begin % columns;
    const int64_t width = std::min({tileColumns, columns - column, end - begin});
    const int64_t height = std::min(tileRows, (end - begin) / width);
    runTile(*this, {{begin / columns, begin}, {height, height * width}, column, width}, args,
            scratch);
    begin += height * width;
    if (done % kTilesPerFlush == 0 || begin == end) perform(*this, flush, whole, args, scratch);
  }
}

void TileExecutor::finishTotals(const KernelArgs& args) const {
  for (const Total& total : totals) {
    const int parts = taskCount(total.count * tasks, tasks);
    parallelFor(parts, [&](int part) {
      const TaskRange range(total.count, part, parts);
      const int64_t count = range.end - range.begin;
      std::byte* merged = args.scratch + total.offset + range.begin * total.bytes;
      for (int task = 1; task < tasks; ++task) {
        applyMap(total.combine, merged, merged + task * taskBytes, merged, count);
      }
      const RoutineInput wide{merged, 1};
      total.finish(&wide, args.out(total.output) + range.begin * total.outputBytes, count);
    });
  }
}

}  // namespace tapeless::kernels
