#pragma once

#include <cstddef>
#include <cstdint>

#include "tapeless/kernels/kernel.h"

namespace tapeless::kernels {

/// The entries of a sparse matrix, sorted by row. Those of one row keep their order.
struct CompressedRows {
  const int64_t* starts;  ///< Of each row, and the end of the last.
  const uint32_t* columns;
  const void* values;
};

/// Writes the rows from `first` up to `end` of the product with the dense x [n, width].
using SparseRows = void (*)(const CompressedRows& matrix, const void* x, int64_t width,
                            int64_t first, int64_t end, void* product);

/// For FLOAT or DOUBLE.
SparseRows findSparseRows(DataType dtype);

}  // namespace tapeless::kernels
