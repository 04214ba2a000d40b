#include "kernels/tiles/tile_executor.h"

#include <algorithm>
#include <cstring>

#include "kernels/element_types.h"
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
    constexpr auto kGroup = static_cast<int64_t>(kVectorBytes / sizeof(T));
    auto* to = reinterpret_cast<T*>(out);
    for (int64_t row = 0; row < rows; ++row, to += times) {
      std::array<T, kGroup> group;
      group.fill(static_cast<const T*>(from)[row]);
      // Overshoots by less than a vector, for which every buffer has room.
      for (int64_t i = 0; i < times; i += kGroup) std::memcpy(to + i, &group, sizeof(group));
    }
  });
}

/// Any action but a plain map. It is kept apart so that the loop over maps stays tight.
[[gnu::noinline]] void performOther(const TileExecutor::Action& action, const Tile& tile,
                                    const KernelArgs& args, std::byte* scratch,
                                    const std::array<RoutineInput, 3>& in, std::byte* out) {
  const int64_t count = tile.count[action.span];
  const int64_t first = tile.first[action.span];
  const int64_t rows = tile.count[TileExecutor::kRows];
  const int64_t bytes = action.elementBytes;
  std::byte* totals = scratch + action.totals;
  switch (action.code) {
    case Code::Map:  // `perform` runs these itself.
    case Code::MapUniform:
      action.routine(in.data(), out, static_cast<int64_t>(kVectorBytes) / bytes);
      break;
    case Code::Gather:
      action.walk.gather(args.in(action.input), first, count, out);
      break;
    case Code::Splat:
      repeatEach(args.in(action.input), 1, 1, bytes, out);
      break;
    case Code::Expand:
      repeatEach(in[0].data, rows, tile.columns, bytes, out);
      break;
    case Code::ExpandUniform:
      repeatEach(in[0].data, 1, 1, bytes, out);
      break;
    case Code::ReduceRows: {
      action.reduce.start(totals, rows);
      action.reduce.eachRow(in[0].data, rows, tile.columns, totals);
      const RoutineInput wide{totals, 1};
      action.routine(&wide, out, rows);
      break;
    }
    case Code::AddToRows:
      totals += tile.first[TileExecutor::kRows] * bytes;
      action.reduce.eachRow(in[0].data, rows, tile.columns, totals);
      break;
    case Code::AddToColumns:
      action.reduce.eachColumn(in[0].data, rows, tile.columns, totals + tile.firstColumn * bytes);
      break;
    case Code::Clear:
      std::fill_n(out, count * bytes, std::byte{});
      break;
    case Code::AddToTotal:
      action.reduce.eachRow(in[0].data, 1, count, totals);
      break;
  }
}

[[gnu::always_inline]] inline void perform(const TileExecutor::Action& action, const Tile& tile,
                                           const KernelArgs& args, std::byte* scratch) {
  const auto* registers = reinterpret_cast<const RoutineInput*>(scratch);
  const std::array in = {registers[action.arguments[0]], registers[action.arguments[1]],
                         registers[action.arguments[2]]};
  auto* out = static_cast<std::byte*>(const_cast<void*>(registers[action.target].data));
  if (action.code == Code::Map) [[likely]] {
    action.routine(in.data(), out, tile.count[action.span]);
  } else {
    performOther(action, tile, args, scratch, in, out);
  }
}

void perform(const std::vector<TileExecutor::Action>& actions, const Tile& tile,
             const KernelArgs& args, std::byte* scratch) {
  for (const TileExecutor::Action& action : actions) perform(action, tile, args, scratch);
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
    total.merge.start(scratch + total.offset, total.count);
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
  if (program.fetchedAhead.empty()) return perform(program.body, tile, args, scratch);
  int64_t ahead = program.tileBytes;
  for (const TileExecutor::Action& action : program.body) {
    const int64_t end = std::min(ahead + program.bytesFetchedAtOnce, 2 * program.tileBytes);
    for (const int32_t window : program.fetchedAhead) {
      const auto* data = static_cast<const std::byte*>(registers[window].data);
      for (int64_t line = ahead; line < end; line += kAlignment) {
        __builtin_prefetch(data + line, 0, 2);
      }
    }
    ahead = end;
    perform(action, tile, args, scratch);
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
      perform(iterator.body.setup, tileAt(iterator.body, 0, 0), step, scratch);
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
    perform(setup, whole, args, scratch);
    int64_t done = 0;
    forEachTile(*this, task, [&](const Tile& tile) {
      runTile(*this, tile, args, scratch);
      if (++done % kTilesPerFlush == 0) perform(flush, whole, args, scratch);
    });
    perform(flush, whole, args, scratch);
  });
  finishTotals(args);
}

void TileExecutor::runElements(const KernelArgs& args, int task, int64_t begin, int64_t end,
                               bool isFirstOfTask) const {
  std::byte* scratch = args.scratch + task * taskBytes;
  const Tile whole = tileAt(*this, 0, 0);
  if (isFirstOfTask) perform(setup, whole, args, startTask(*this, args, task));
  for (int64_t done = 1; begin < end; ++done) {
    const int64_t column = begin % columns;
    const int64_t width = std::min({tileColumns, columns - column, end - begin});
    const int64_t height = std::min(tileRows, (end - begin) / width);
    runTile(*this, {{begin / columns, begin}, {height, height * width}, column, width}, args,
            scratch);
    begin += height * width;
    if (done % kTilesPerFlush == 0 || begin == end) perform(flush, whole, args, scratch);
  }
}

void TileExecutor::finishTotals(const KernelArgs& args) const {
  for (const Total& total : totals) {
    std::byte* merged = args.scratch + total.offset;
    for (int task = 1; task < tasks; ++task) {
      total.merge.eachColumn(merged + task * taskBytes, 1, total.count, merged);
    }
    const RoutineInput wide{merged, 1};
    total.finish(&wide, args.out(total.output), total.count);
  }
}

}  // namespace tapeless::kernels
