#pragma once

#include <optional>

#include "kernels/narrow/narrow_matrix.h"
#include "ops/building/toolkit.h"

/// Matrices that are stored narrow, and the products and gathers that read them so.
namespace tapeless {

/// How INT8 or UINT8 codes [rows, bytes] stand for a matrix.
struct Quantization {
  int64_t bits = 8;  ///< With 4, each UINT8 holds two unsigned codes, the first in its low bits.
  /// The size of the blocks that share a scale; 0 for the whole axis.
  int64_t blockRows = 0;
  int64_t blockColumns = 0;

  void fields(FieldVisitor& v) {
    v("bits", bits);
    v("blockRows", blockRows);
    v("blockColumns", blockColumns);
  }
};

/// The FLOAT matrix (codes - zeros) * scales. The FLOAT `scales` are a matrix with an element for
/// each block. `zeros` have the dtype of the codes, and are such a matrix, or a scalar, or null.
SDVariable dequantize(const SDVariable& codes, const SDVariable& scales, const SDVariable& zeros,
                      const Quantization& how);

bool isDequantize(const Op& op);

/// A FLOAT matrix that is made from a narrow one.
struct NarrowSource {
  /// None unless `x`, whose sizes are known, is dequantised or is a matrix of a half type widened.
  static std::optional<NarrowSource> of(const SDVariable& x);

  Vars parts;  ///< The codes, and any scales and zeros.
  kernels::NarrowMatrix matrix;
};

// Rewrites, for known sizes. They give null if the weight is not narrow.

/// The product of two FLOAT factors, of which one is a narrow matrix or its transpose.
SDVariable productWithNarrow(const SDVariable& a, const SDVariable& b);
/// The rows of a table that `indices` pick, as a matrix. Only those are widened.
SDVariable rowsOfNarrow(const SDVariable& table, const SDVariable& indices);

}  // namespace tapeless
