#pragma once

#include <cstdint>

#include "tapeless/kernels/kernel.h"

/// Matrices of FLOAT numbers that are stored in fewer bits, and are read as they lie.
namespace tapeless::kernels {

/// A row-major matrix of *codes*. An integer code stands for (code - zero) * scale, with the scale
/// and the zero of its block. Blocks tile the matrix, and the last along each axis may be smaller.
struct NarrowMatrix {
  /// `Nibble` is an unsigned code of four bits. The first of two lies in the low bits of a byte.
  enum class Code : uint8_t { Half, BFloat16, Int8, UInt8, Nibble };
  enum class Zeros : uint8_t { None, Shared, OfEachBlock };

  Code code;
  int64_t rows, columns;
  int64_t blockRows = 1, blockColumns = 1;
  Zeros zeros = Zeros::None;

  bool isScaled() const { return code != Code::Half && code != Code::BFloat16; }
  int64_t blocksInRow() const { return ceilDiv(columns, blockColumns); }
};

struct NarrowData {
  /// From a kernel's input `first` on: the codes, then the scales and the zeros if there are any.
  NarrowData(const NarrowMatrix& matrix, const KernelArgs& args, size_t first)
      : codes(args.in<uint8_t>(first)),
        scales(matrix.isScaled() ? args.in<float>(first + 1) : nullptr),
        zeros(matrix.zeros != NarrowMatrix::Zeros::None ? args.in<uint8_t>(first + 2) : nullptr) {}

  const uint8_t* codes;
  const float* scales;
  /// A byte for each zero point, signed if the codes are. For nibbles it is at most 15.
  const uint8_t* zeros;
};

/// The rows [row, row + rows) of the columns [column, column + columns).
struct MatrixPart {
  int64_t row, rows, column, columns;
};

/// The vector code for one kind of matrix.
struct NarrowRoutines {
  static NarrowRoutines find(const NarrowMatrix& matrix);

  /// Writes the numbers of a part densely.
  void (*expand)(const NarrowMatrix& matrix, const NarrowData& data, const MatrixPart& part,
                 float* to);
  /// Writes the dot product of `x` with each of `rows` rows from `first` on. It is null unless a
  /// row has a multiple of 32 codes, and its blocks a power of two of those or all.
  void (*dots)(const NarrowMatrix& matrix, const NarrowData& data, int64_t first, int64_t rows,
               const float* x, float* to);
  /// If there is one, `dots` takes not `x` itself but what this makes of it.
  void (*arrange)(const float* x, int64_t count, float* to) = nullptr;
  static constexpr int64_t kArrangedPerFactor = 3;  ///< At most.
};

/// (codes, scales, zeros?) gives the matrix.
Kernel expandMatrix(const NarrowMatrix& matrix, const KernelOptions& options);

/// (a, codes, scales?, zeros?) gives the dense `a` of `m` rows times the matrix, or times its
/// transpose. Only a part that fits the cache is ever expanded.
Kernel narrowProduct(int64_t m, const NarrowMatrix& matrix, bool isTransposed,
                     const KernelOptions& options);

}  // namespace tapeless::kernels
