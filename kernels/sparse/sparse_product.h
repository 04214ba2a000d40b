#pragma once

#include <cstdint>

#include "tapeless/kernels/kernel.h"

namespace tapeless::kernels {

/// A matrix whose entries are given by INT64 coordinates [entries, 2] and by their values.
struct SparseMatrix {
  int64_t rows, columns, entries;
  bool isTransposed;  ///< Whether the first coordinate is the column.
};

/// (coordinates, values, x, the number of rows) gives the FLOAT or DOUBLE product with x
/// [columns, width]. The last input is not read. The entries are sorted by preparations, which
/// throw IndexError for one outside the matrix.
Kernel sparseProduct(const SparseMatrix& matrix, DataType dtype, int64_t width,
                     const KernelOptions& options);

}  // namespace tapeless::kernels
