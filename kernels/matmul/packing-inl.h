// Copies parts of a product's operands to where the register blocks read them fastest.

#include <algorithm>

#include "kernels/matmul/register_block-inl.h"
#include "kernels/movement/transpose.h"
#include "tapeless/kernels/kernel.h"

#if defined(TAPELESS_KERNELS_MATMUL_PACKING_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPELESS_KERNELS_MATMUL_PACKING_INL_H
#undef TAPELESS_KERNELS_MATMUL_PACKING_INL_H
#else
#define TAPELESS_KERNELS_MATMUL_PACKING_INL_H
#endif

HWY_BEFORE_NAMESPACE();
namespace tapeless::kernels::HWY_NAMESPACE {

template <class T>
inline constexpr int64_t kPanelColumns = kPanelVectors * kLanes<Vector<T>>;

/// Part of an operand. One of the strides is 1.
template <class T>
struct Matrix {
  const T* data;
  int64_t rows, columns;
  int64_t rowStride, columnStride;

  Matrix part(int64_t row, int64_t column, int64_t mostRows, int64_t mostColumns) const {
    return {data + row * rowStride + column * columnStride, std::min(mostRows, rows - row),
            std::min(mostColumns, columns - column), rowStride, columnStride};
  }
};

/// The processor does not fetch ahead from one row to the next if they lie on different pages.
inline constexpr int64_t kRowsFetchedAhead = 8;

template <class T>
HWY_INLINE void copyTransposed(const Matrix<T>& from, T* to, int64_t pitch) {
  const auto [data, rows, columns, rowStride, stride] = from;
  const int64_t quadRows = rows / 4 * 4;
  const int64_t quadColumns = columns / 4 * 4;
  for (int64_t column = 0; column < quadColumns; column += 4) {
    for (int64_t row = 0; row < quadRows; row += 4) {
      const T* quad = data + column * stride + row;
      __builtin_prefetch(quad + (kRowsFetchedAhead + row / 4 % 4) * stride);
      transposeQuad(quad, stride, to + row * pitch + column, pitch);
    }
  }
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = row < quadRows ? quadColumns : 0; column < columns; ++column) {
      to[row * pitch + column] = data[column * stride + row];
    }
  }
}

/// Writes a matrix row by row, `pitch` apart.
template <class T>
static HWY_NOINLINE void copyRows(const Matrix<T>& from, T* to, int64_t pitch) {
  using V = Vector<T>;
  if (from.columnStride != 1 && from.columns > 1) return copyTransposed(from, to, pitch);
  const auto [data, rows, columns, stride, columnStride] = from;
  for (int64_t row = 0; row < rows; ++row, to += pitch) {
    const T* source = data + row * stride;
    int64_t j = 0;
    for (; j + kLanes<V> <= columns; j += kLanes<V>) {
      __builtin_prefetch(source + 2 * stride + j);
      hn::StoreU(hn::LoadU(kTag<V>, source + j), kTag<V>, to + j);
    }
    if (j < columns) {
      const auto count = static_cast<size_t>(columns - j);
      hn::StoreU(hn::LoadN(kTag<V>, source + j, count), kTag<V>, to + j);
    }
  }
}

/// Writes B as panels that lie `stride` apart. The last is padded with zeros.
template <class T>
static HWY_NOINLINE void copyPanels(const Matrix<T>& b, T* to, int64_t stride) {
  using V = Vector<T>;
  constexpr int64_t kWidth = kPanelColumns<T>;
  const auto [data, rows, columns, rowStride, columnStride] = b;
  const int64_t dense = columnStride == 1 ? columns / kWidth : 0;
  for (int64_t row = 0; row < rows && dense > 0; ++row) {
    for (int64_t panel = 0; panel < dense; ++panel) {
      HWY_UNROLL(4)
      for (int64_t j = 0; j < kWidth; j += kLanes<V>) {
        const T* from = data + row * rowStride + panel * kWidth + j;
        __builtin_prefetch(from + 2 * rowStride);
        hn::StoreU(hn::LoadU(kTag<V>, from), kTag<V>, to + panel * stride + row * kWidth + j);
      }
    }
  }
  for (int64_t panel = dense; panel * kWidth < columns; ++panel) {
    const Matrix<T> part = b.part(0, panel * kWidth, rows, kWidth);
    if (part.columns < kWidth) std::fill_n(to + panel * stride, rows * kWidth, T{0});
    copyRows(part, to + panel * stride, kWidth);
  }
}

/// Packs B for `Terms`, as panels that lie `stride` apart.
template <class Terms, class T>
void packPanels(const Matrix<T>& b, T* to, int64_t stride) {
  if constexpr (Terms::kPerLane == 1) {
    copyPanels(b, to, stride);
  } else {
    using V = Vector<T>;
    constexpr int64_t kWidth = kPanelColumns<T>;
    constexpr int64_t kRowsAtOnce = 32;
    HWY_ALIGN T plain[kRowsAtOnce * kWidth];
    for (int64_t first = 0; first < b.rows; first += kRowsAtOnce) {
      for (int64_t panel = 0; panel * kWidth < b.columns; ++panel) {
        const Matrix<T> part = b.part(first, panel * kWidth, kRowsAtOnce, kWidth);
        copyPanels(part, plain, 0);
        std::fill_n(plain + part.rows * kWidth, part.rows % 2 * kWidth, T{0});
        T* out = to + panel * stride + first / 2 * kWidth;
        for (const T* row = plain; row < plain + part.rows * kWidth; row += 2 * kWidth) {
          for (int64_t j = 0; j < kWidth; j += kLanes<V>, out += kLanes<V>) {
            hn::StoreU(Terms::pair(hn::Load(kTag<V>, row + j), hn::Load(kTag<V>, row + kWidth + j)),
                       kTag<V>, out);
          }
        }
      }
    }
  }
}

/// The distance between packed rows of A, with room for whole vectors.
template <class T>
constexpr int64_t pitchOfRows(int64_t columns) {
  return roundUp(columns, 2 * kLanes<Vector<T>>) + kLanes<Vector<T>>;
}

/// Packs rows of A for `Terms`.
template <class Terms, class T>
void packRows(const Matrix<T>& a, T* to) {
  const int64_t pitch = pitchOfRows<T>(a.columns);
  copyRows(a, to, pitch);
  if constexpr (Terms::kPerLane == 2) {
    using V = Vector<T>;
    for (T* row = to; row < to + a.rows * pitch; row += pitch) {
      row[a.columns] = 0;
      for (int64_t j = 0; j < a.columns; j += 2 * kLanes<V>) {
        const V low = hn::LoadU(kTag<V>, row + j);
        const V high = hn::LoadU(kTag<V>, row + j + kLanes<V>);
        hn::StoreU(
            Terms::pair(hn::ConcatEven(kTag<V>, high, low), hn::ConcatOdd(kTag<V>, high, low)),
            kTag<V>, row + j / 2);
      }
    }
  }
}

}  // namespace tapeless::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
