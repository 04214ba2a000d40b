#pragma once

#include <cstdint>

#include "tapeless/kernels/kernel.h"

namespace tapeless::kernels {

/// A dense matrix of INT8 or UINT8.
struct ByteMatrix {
  int64_t rows, columns;
  bool isSigned;

  /// Makes each byte unsigned by an exclusive or. That adds 128 to a signed one.
  uint8_t flip() const { return isSigned ? 0x80 : 0; }
};

/// Some rows of A times some columns of a packed B, both less their zero points.
struct ByteBlock {
  ByteMatrix a;
  const uint8_t* rows;
  uint8_t aZero;
  ByteMatrix b;
  const std::byte* packed;
  const uint8_t* bZeros;
  bool hasZeroForEachColumn;
  int64_t firstColumn, columns;  ///< The first is a multiple of 64.
  int32_t* result;               ///< Its first row and column 0. The rows are as long as B's.
};

/// The vector code of an exact product of bytes.
///
/// Its instructions multiply unsigned by signed bytes, four terms in each lane. So A is made
/// unsigned, and each column of B is packed less the middle of its range. What that and the zero
/// points change is added from the sums of the rows and the columns.
struct ByteRoutines {
  static ByteRoutines find();

  size_t (*packedBytes)(const ByteMatrix& b);
  void (*pack)(const ByteMatrix& b, const uint8_t* from, std::byte* packed);
  void (*unpack)(const ByteMatrix& b, const std::byte* packed, uint8_t* to);
  size_t (*scratchBytes)(const ByteMatrix& a);
  void (*multiply)(const ByteBlock& block, std::byte* scratch);
};

}  // namespace tapeless::kernels
