#include "kernels/sparse/sparse_product.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <ranges>

#include "kernels/element_types.h"
#include "kernels/movement/checked_index.h"
#include "kernels/parallel.h"
#include "kernels/sparse/compressed_rows.h"

namespace tapeless::kernels {
namespace {

constexpr size_t kCoordinates = 0;
constexpr size_t kValues = 1;
constexpr size_t kDense = 2;
constexpr size_t kSortedEntries = 4;
constexpr size_t kSortedValues = 5;

/// What sorting by row gives, in one block of memory.
struct SortedEntries {
  static size_t bytesFor(const SparseMatrix& m) {
    return Operand::dense(DataType::INT64, {m.rows + 1 + m.entries + ceilDiv(m.entries, 2)})
        .denseBytes();
  }

  SortedEntries(const SparseMatrix& m, void* block)
      : starts(static_cast<int64_t*>(block)),
        origins(starts + m.rows + 1),
        columns(reinterpret_cast<uint32_t*>(origins + m.entries)) {}

  int64_t* starts;
  int64_t* origins;  ///< Where each entry was given.
  uint32_t* columns;
};

Kernel::Preparation sortingEntries(const SparseMatrix& m) {
  const auto run = [m](const KernelArgs& args) {
    const int64_t* coordinates = args.in<int64_t>(0);  // Null if there are no entries.
    const int rowAxis = m.isTransposed ? 1 : 0;
    const auto rowOf = [&](int64_t i) { return coordinates[2 * i + rowAxis]; };
    const auto columnOf = [&](int64_t i) { return coordinates[2 * i + 1 - rowAxis]; };
    const SortedEntries sorted(m, args.out());
    std::fill_n(sorted.starts, m.rows + 1, 0);
    for (int64_t i = 0; i < m.entries; ++i) ++sorted.starts[checkedIndex(rowOf(i), m.rows)];
    // These are the rows' ends at first, and placing the entries from the last takes them back.
    std::partial_sum(sorted.starts, sorted.starts + m.rows + 1, sorted.starts);
    for (int64_t i = m.entries - 1; i >= 0; --i) {
      const int64_t place = --sorted.starts[rowOf(i)];
      sorted.origins[place] = i;
      sorted.columns[place] = static_cast<uint32_t>(checkedIndex(columnOf(i), m.columns));
    }
  };
  return {
      .name = message("sparse rows ", m.rows, " ", m.columns, m.isTransposed ? " transposed" : ""),
      .sources = {kCoordinates},
      .bytes = SortedEntries::bytesFor(m),
      .run = run,
      .canFail = true};
}

template <class T>
Kernel::Preparation sortingValues(const SparseMatrix& m) {
  const auto run = [m](const KernelArgs& args) {
    const int64_t* origins = SortedEntries(m, args.inputs[1]).origins;
    std::transform(origins, origins + m.entries, args.out<T>(),
                   [values = args.in<T>(0)](int64_t origin) { return values[origin]; });
  };
  return {.name = message("sparse values ", m.rows),
          .sources = {kValues, kSortedEntries},
          .bytes = m.entries * sizeof(T),
          .run = run};
}

}  // namespace

Kernel sparseProduct(const SparseMatrix& matrix, DataType dtype, int64_t width,
                     const KernelOptions& options) {
  if (matrix.columns > std::numeric_limits<uint32_t>::max()) {
    throw ShapeError("a sparse matrix cannot have ", matrix.columns, " columns");
  }
  const int64_t work = matrix.entries + matrix.rows;
  const int tasks = taskCount(work * (width + 4), options.threads);
  const auto run = [=, writeRows = findSparseRows(dtype)](const KernelArgs& args) {
    const SortedEntries sorted(matrix, args.inputs[kSortedEntries]);
    const auto rowAfter = [&](int64_t done) {
      const auto rows = std::views::iota(int64_t{0}, matrix.rows);
      return std::ranges::partition_point(
                 rows, [&](int64_t row) { return sorted.starts[row] + row < done; }) -
             rows.begin();
    };
    parallelFor(tasks, [&](int task) {
      const TaskRange share(work, task, tasks);
      writeRows({sorted.starts, sorted.columns, args.in(kSortedValues)}, args.in(kDense), width,
                static_cast<int64_t>(rowAfter(share.begin)),
                static_cast<int64_t>(rowAfter(share.end)), args.out());
    });
  };
  return {.run = run,
          .preparations = {sortingEntries(matrix),
                           visitReal(dtype, [&]<class T>() { return sortingValues<T>(matrix); })},
          .unreadInputs = {kCoordinates, kValues}};
}

}  // namespace tapeless::kernels
