#pragma once

#include <cstdint>

#include "tapeless/kernels/kernel.h"

namespace tapeless::kernels {

/// Part of a row-major matrix of INT8 or UINT8, with the zero points that are taken from it.
struct Bytes {
  const uint8_t* data;
  int64_t rows, columns, stride;
  bool isSigned;
  const uint8_t* zeros;
  bool hasZeroForEachColumn = false;

  Bytes part(int64_t row, int64_t column, int64_t partRows, int64_t partColumns) const {
    Bytes inner = *this;
    inner.data += row * stride + column;
    inner.rows = partRows;
    inner.columns = partColumns;
    if (hasZeroForEachColumn) inner.zeros += column;
    return inner;
  }
};

/// The vector code of an exact product of bytes. Both factors are widened to 16 bits, less their
/// zero points, and a *pair* holds two neighbouring terms. Multiplying the bytes themselves would
/// need an instruction that saturates.
struct ByteRoutines {
  static ByteRoutines find();

  /// Writes the rows of the first factor, `pitch` pairs apart.
  void (*widenRows)(const Bytes& a, int32_t* to, int64_t pitch);
  /// Writes the second factor as panels of `panelColumns`, one after the other.
  void (*widenPanels)(const Bytes& b, int32_t* to);
  /// Multiplies `pairs` pairs of such rows by one such panel, of which `columns` count.
  void (*multiply)(const int32_t* a, int64_t pitch, int64_t rows, const int32_t* panel,
                   int64_t pairs, int64_t columns, int32_t* c, int64_t cRow, bool accumulates);
  int64_t panelColumns;

  /// The pairs that `widenPanels` writes.
  int64_t panelsSize(int64_t k, int64_t n) const {
    return ceilDiv(k, 2) * roundUp(n, panelColumns);
  }
  /// It keeps rows from competing for the same places in the cache.
  static int64_t pitchOf(int64_t k) { return roundUp(ceilDiv(k, 2), 32) + 16; }
};

}  // namespace tapeless::kernels
