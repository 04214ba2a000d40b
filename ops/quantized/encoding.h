#pragma once

#include <cstdint>

#include "tapeless/core/ndarray.h"

namespace tapeless {

/// The inputs of `dequantize`, for blocks that lie along the rows.
struct EncodedMatrix {
  NDArray codes;
  NDArray scales;
  NDArray zeros;  ///< Only for codes of four bits.
};

// These take a dense FLOAT matrix. They throw ValueError for a number that is not finite.

/// INT8 codes from -127 to 127.
EncodedMatrix encodeInBytes(const NDArray& matrix, int64_t blockSize);
/// For rows and blocks of an even size. A block's range is narrowed where that lessens its error.
EncodedMatrix encodeInNibbles(const NDArray& matrix, int64_t blockSize);

}  // namespace tapeless
