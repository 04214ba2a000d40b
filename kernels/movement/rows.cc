#include "kernels/movement/rows.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <span>

#include "core/scalar_math.h"
#include "kernels/element_types.h"
#include "kernels/movement/checked_index.h"
#include "kernels/movement/strided_copy.h"
#include "kernels/parallel.h"
#include "kernels/routines.h"

namespace tapeless::kernels {
namespace {

/// Rows lie anywhere, so the CPU cannot guess them. Long ones are requested this many picks early.
constexpr int64_t kPicksAhead = 8;

void prefetchRow(const std::byte* row, size_t bytes) {
  constexpr size_t kMostPrefetched = 512;
  for (size_t i = 0; i < std::min(bytes, kMostPrefetched); i += kAlignment) {
    __builtin_prefetch(row + i);
  }
}

/// Calls `visit(i, row i of those picked)` for each of `count` picks.
/// All is passed by value: a write of bytes would make the compiler reload what is captured.
template <class Byte, class Visit>
void visitRows(Byte* table, size_t rowBytes, const int64_t* rows, int64_t count, Visit visit) {
  for (int64_t i = 0; i < count; ++i) visit(i, table + rows[i] * rowBytes);
}

/// Calls `f(copy)` with a function that copies one row, which is inlined for the shortest.
template <class F>
Kernel withRowCopy(size_t bytes, const F& f) {
  if (std::has_single_bit(bytes) && bytes <= 16) {
    return visitElementSize(bytes, [&]<class T>() {
      return f([](const std::byte* from, std::byte* to) { std::memcpy(to, from, sizeof(T)); });
    });
  }
  return f([bytes](const std::byte* from, std::byte* to) { std::memcpy(to, from, bytes); });
}

/// Shares a scatter out so that each row of the table has one writer.
class ScatterWalk {
 public:
  ScatterWalk(const Operand& table, DataType updates, const RowPicks& picks, int threads)
      : picks_(picks),
        rows_(picks.rows()),
        rowBytes_(picks.width * elementBytes(table.dtype)),
        updateBytes_(picks.width * elementBytes(updates)),
        copy_(table, Operand::dense(table.dtype, table.shape), threads),
        tasks_(taskCount(picks.outer * picks.count * picks.width, threads)),
        sharesRows_(picks.outer < tasks_) {
    // Each thread then reads every index, which short rows do not pay for.
    if (sharesRows_ && rowBytes_ < 2 * kAlignment) tasks_ = 1;
  }

  /// Starts output 0 as the table, and calls `visit(number of the picked row, its row there)`.
  template <class Visit>
  void run(const KernelArgs& args, bool reverse, const Visit& visit) const {
    const int64_t* rows = picks_.resolve(args);
    if (args.in(0) != args.out()) copy_(args.in(0), args.out());
    if (rowBytes_ == 0 || picks_.count == 0) return;
    parallelFor(tasks_, [&](int task) {
      const TaskRange blocks(picks_.outer, sharesRows_ ? 0 : task, sharesRows_ ? 1 : tasks_);
      const TaskRange own(rows_, sharesRows_ ? task : 0, sharesRows_ ? tasks_ : 1);
      for (int64_t block = blocks.begin; block < blocks.end; ++block) {
        std::byte* table = args.out() + block * rows_ * rowBytes_;
        const int64_t first = block * picks_.count;
        if (rowBytes_ < kAlignment && !reverse) {
          visitRows(table, rowBytes_, rows, picks_.count,
                    [first, visit](int64_t i, std::byte* row) { visit(first + i, row); });
        } else {
          visitOwnRows(table, args.in(2) + first * updateBytes_, rows, own, reverse,
                       [&](int64_t i, std::byte* row) { visit(first + i, row); });
        }
      }
    });
  }

 private:
  /// Sifts a batch of picks first, which takes no branch and tells what to request early.
  template <class Visit>
  void visitOwnRows(std::byte* table, const std::byte* updates, const int64_t* rows, TaskRange own,
                    bool reverse, const Visit& visit) const {
    std::array<int64_t, 512> batch;
    for (int64_t sifted = 0; sifted < picks_.count;) {
      int64_t count = 0;
      for (; sifted < picks_.count && count < std::ssize(batch); ++sifted) {
        const int64_t pick = batch[count] = reverse ? picks_.count - 1 - sifted : sifted;
        count += static_cast<uint64_t>(rows[pick] - own.begin) <
                         static_cast<uint64_t>(own.end - own.begin)
                     ? 1
                     : 0;
      }
      for (int64_t i = 0; i < count; ++i) {
        const int64_t coming = batch[std::min(i + kPicksAhead, count - 1)];
        prefetchRow(table + rows[coming] * rowBytes_, rowBytes_);
        prefetchRow(updates + coming * updateBytes_, updateBytes_);
        visit(batch[i], table + rows[batch[i]] * rowBytes_);
      }
    }
  }

  RowPicks picks_;
  int64_t rows_;
  size_t rowBytes_;
  size_t updateBytes_;
  StridedCopy copy_;
  int tasks_;
  bool sharesRows_;
};

template <class T>
Kernel affineKernel(const ScatterWalk& walk, int64_t width, int64_t termStep, bool reverse) {
  return {.run = [=](const KernelArgs& args) {
    walk.run(args, reverse, [&](int64_t pick, std::byte* bytes) {
      T* row = reinterpret_cast<T*>(bytes);
      for (int64_t i = 0, at = pick * width; i < width; ++i, ++at) {
        const T found = args.out<T>(1)[at] = row[i];
        const T factor = args.in<T>(2)[at];
        row[i] = (found == 0 || factor == 0 ? 0 : found * factor) + args.in<T>(3)[at * termStep];
      }
    });
  }};
}

template <class Total, class Term, auto kCombine = scalar::add<Total>>
auto combiningRows(int64_t width) {
  return [width](const std::byte* update, std::byte* row) {
    auto* totals = reinterpret_cast<Total*>(row);
    const auto* terms = reinterpret_cast<const Term*>(update);
    totals[0] = kCombine(totals[0], terms[0]);  // Most often the only one.
    for (int64_t i = 1; i < width; ++i) totals[i] = kCombine(totals[i], terms[i]);
  };
}

}  // namespace

void checkIndices(std::span<const int64_t> indices, int64_t size) {
  uint64_t signs = 0;  // Its top bit is set by an index below 0 or above the last.
#pragma omp simd reduction(| : signs)
  for (size_t i = 0; i < indices.size(); ++i) {
    signs |= static_cast<uint64_t>(indices[i]) | (size - uint64_t{1} - indices[i]);
  }
  if (signs >> 63 == 0) return;
  for (const int64_t index : indices) checkedIndex(index, size);
}

int64_t RowPicks::rows() const { return Shape(indexedSizes).size(); }

size_t RowPicks::scratchBytes() const {
  return indexedSizes.size() == 1 ? 0 : Operand::dense(DataType::INT64, {count}).denseBytes();
}

const int64_t* RowPicks::resolve(const KernelArgs& args) const {
  const auto* index = args.in<int64_t>(1);
  if (indexedSizes.size() == 1) {
    checkIndices(std::span(index, count), indexedSizes[0]);
    return index;
  }
  auto* rows = reinterpret_cast<int64_t*>(args.scratch);
  for (int64_t& row : std::span(rows, count)) {
    row = 0;
    for (const int64_t size : indexedSizes) row = row * size + checkedIndex(*index++, size);
  }
  return rows;
}

void readPickedRows(const std::byte* table, std::span<const int64_t> picks, int64_t width,
                    size_t elementBytes, int64_t first, int64_t count, std::byte* out) {
  visitElementSize(elementBytes, [&]<class T>() {
    constexpr int64_t kShortestRun = 8;
    const auto* rows = reinterpret_cast<const T*>(table);
    auto* to = reinterpret_cast<T*>(out);
    if (width == 1) {
#pragma GCC unroll 4
      for (int64_t i = 0; i < count; ++i) to[i] = rows[picks[first + i]];
      return;
    }
    int64_t pick = first / width;
    int64_t column = first % width;
    if (width < kShortestRun && column == 0) {
      const int64_t whole = count / width;
      for (int64_t j = 0; j < width; ++j) {
        for (int64_t i = 0; i < whole; ++i) to[i * width + j] = rows[picks[pick + i] * width + j];
      }
      pick += whole;
      to += whole * width;
      count -= whole * width;
    }
    for (; count > 0; ++pick, column = 0) {
      const int64_t coming = picks[std::min(pick + 2 * kPicksAhead, std::ssize(picks) - 1)];
      prefetchRow(table + coming * width * sizeof(T), width * sizeof(T));
      const int64_t length = std::min(width - column, count);
      std::memcpy(to, rows + picks[pick] * width + column, length * sizeof(T));
      to += length;
      count -= length;
    }
  });
}

Kernel gatherRows(DataType dtype, const RowPicks& picks, const KernelOptions& options) {
  const size_t bytes = picks.width * elementBytes(dtype);
  const size_t blockBytes = picks.rows() * bytes;
  const int64_t total = bytes == 0 ? 0 : picks.outer * picks.count;
  const int tasks = taskCount(total * picks.width, options.threads);
  return withRowCopy(bytes, [&](auto copy) {
    const auto run = [=](const KernelArgs& args) {
      const int64_t* rows = picks.resolve(args);
      parallelFor(tasks, [&](int task) {
        const TaskRange range(total, task, tasks);
        for (int64_t first = range.begin; first < range.end;) {
          const int64_t pick = first % picks.count;
          const int64_t count = std::min(picks.count - pick, range.end - first);
          visitRows(args.in(0) + first / picks.count * blockBytes, bytes, rows + pick, count,
                    [copy, bytes, out = args.out() + first * bytes](
                        int64_t i, const std::byte* row) { copy(row, out + i * bytes); });
          first += count;
        }
      });
    };
    return Kernel{.run = run, .scratchBytes = picks.scratchBytes()};
  });
}

Kernel scatterRows(Routine routine, const Operand& table, DataType updates, const RowPicks& picks,
                   const KernelOptions& options) {
  const ScatterWalk walk(table, updates, picks, options.threads);
  const int64_t width = picks.width;
  const size_t updateBytes = width * elementBytes(updates);
  const auto kernelOf = [&](auto combine) {
    const auto run = [walk, updateBytes, combine](const KernelArgs& args) {
      walk.run(args, false, [=, first = args.in(2)](int64_t pick, std::byte* row) {
        combine(first + pick * updateBytes, row);
      });
    };
    return Kernel{.run = run, .scratchBytes = picks.scratchBytes(), .inPlace = {{0, 0}}};
  };
  if (routine == Routine::None) return withRowCopy(updateBytes, kernelOf);

  const bool widens = table.dtype != updates;
  constexpr int64_t kNarrowestForRoutines = 8;
  if (routine == Routine::Add && width < kNarrowestForRoutines) {
    if (widens) return kernelOf(combiningRows<double, float>(width));
    if (updates == DataType::FLOAT) return kernelOf(combiningRows<float, float>(width));
    if (updates == DataType::DOUBLE) return kernelOf(combiningRows<double, double>(width));
    if (updates == DataType::INT64) return kernelOf(combiningRows<int64_t, int64_t>(width));
  }
  if (routine == Routine::Sub && width < kNarrowestForRoutines) {
    if (updates == DataType::FLOAT) {
      return kernelOf(combiningRows<float, float, scalar::sub<float>>(width));
    }
    if (updates == DataType::DOUBLE) {
      return kernelOf(combiningRows<double, double, scalar::sub<double>>(width));
    }
  }
  if (widens) {
    const ReduceRoutines fold =
        findReduce(routine == Routine::Add ? Reduction::Sum : Reduction::Prod, updates);
    return kernelOf([width, eachColumn = fold.eachColumn](const std::byte* update, std::byte* row) {
      eachColumn(update, 1, width, row);
    });
  }
  return kernelOf(
      [width, map = findMap(routine, updates)](const std::byte* update, std::byte* row) {
        applyMap(map, row, update, row, width);
      });
}

Kernel scatterAffine(const Operand& table, const RowPicks& picks, bool hasOneTerm, bool reverse,
                     const KernelOptions& options) {
  const auto make = table.dtype == DataType::FLOAT ? affineKernel<float> : affineKernel<double>;
  Kernel kernel = make(ScatterWalk(table, table.dtype, picks, options.threads), picks.width,
                       hasOneTerm ? 0 : 1, reverse);
  kernel.scratchBytes = picks.scratchBytes();
  kernel.inPlace = {{0, 0}};
  return kernel;
}

}  // namespace tapeless::kernels
