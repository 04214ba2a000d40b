#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/routine_table.h"
#include "tapeless/kernels/kernel.h"

/// Gathering and scattering whole rows of a table. Input 0 is the table and input 1 the INT64
/// indices. All indices are checked before anything is written: a bad one throws IndexError.
/// Rows that collide are handled in their order, at any thread count.
namespace tapeless::kernels {

/// The table, seen as [outer, rows, width], and the rows that are picked, [outer, count, width].
struct RowPicks {
  int64_t outer;
  int64_t count;
  int64_t width;
  /// Each pick has an index into each of these, which together make up the table's rows.
  std::vector<int64_t> indexedSizes;

  int64_t rows() const;
  size_t scratchBytes() const;
  /// The checked row of each pick. Uses the scratch memory.
  const int64_t* resolve(const KernelArgs& args) const;
};

/// Throws IndexError unless each is from 0 to below `size`.
void checkIndices(std::span<const int64_t> indices, int64_t size);

/// Copies `count` elements of the rows that are picked from a table of one block, from element
/// `first` of them on. The indices must have been checked.
void readPickedRows(const std::byte* table, std::span<const int64_t> picks, int64_t width,
                    size_t elementBytes, int64_t first, int64_t count, std::byte* out);

/// (table, indices) gives the rows.
Kernel gatherRows(DataType dtype, const RowPicks& picks, const KernelOptions& options);

/// (table, indices, updates) gives the table with each picked row combined with its update by the
/// element-wise `routine`, or replaced if that is `None`. The table may have any strides.
/// FLOAT updates may be added to or multiplied into a DOUBLE table.
Kernel scatterRows(Routine routine, const Operand& table, DataType updates, const RowPicks& picks,
                   const KernelOptions& options);

/// (table, indices, factors, terms) makes each picked row in turn `mulOrZero(row, factor) + term`,
/// from the last pick back if `reverse`. Gives the final table, and each row as its pick found it.
/// For FLOAT and DOUBLE. The terms may also be one value for all.
Kernel scatterAffine(const Operand& table, const RowPicks& picks, bool hasOneTerm, bool reverse,
                     const KernelOptions& options);

}  // namespace tapeless::kernels
