#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "kernels/matmul/product.h"
#include "kernels/routines.h"

namespace tapeless::kernels {

/// Part of a matrix. One of the strides is 1.
template <class T>
struct MatrixBlock {
  T* data;
  int64_t rows, columns;
  int64_t rowStride, columnStride = 1;

  static MatrixBlock dense(T* data, int64_t rows, int64_t columns) {
    return {data, rows, columns, columns};
  }

  operator MatrixBlock<const T>() const { return {data, rows, columns, rowStride, columnStride}; }
  T& operator()(int64_t row, int64_t column) const {
    return data[row * rowStride + column * columnStride];
  }
  MatrixBlock part(int64_t row, int64_t column, int64_t height, int64_t width) const {
    return {data + row * rowStride + column * columnStride, height, width, rowStride, columnStride};
  }
  MatrixBlock rowsFrom(int64_t row, int64_t height) const { return part(row, 0, height, columns); }
  MatrixBlock columnsFrom(int64_t column, int64_t width) const {
    return part(0, column, rows, width);
  }
  MatrixBlock transposed() const { return {data, columns, rows, columnStride, rowStride}; }
};

/// One half of a square block, with its diagonal or with ones there.
template <class T>
struct Triangle {
  MatrixBlock<const T> block;
  bool isLower;
  bool hasUnitDiagonal = false;

  Triangle part(int64_t first, int64_t size) const {
    return {block.part(first, first, size, size), isLower, hasUnitDiagonal};
  }
};

/// What factorisations are built from. It allocates nothing. The rows of a result are dense.
template <class T>
class BlockAlgebra {
 public:
  using Block = MatrixBlock<T>;
  using ConstBlock = MatrixBlock<const T>;

  static size_t scratchBytes(int threads) {
    return alignUp(VectorProduct::find(dataTypeOf<T>).mostScratchBytes) * threads;
  }

  BlockAlgebra(std::byte* scratch, int threads);

  /// c = a b, and c -= a b.
  void multiply(ConstBlock a, ConstBlock b, Block c) const;
  void subtractProduct(ConstBlock a, ConstBlock b, Block c) const;
  /// Turns the right sides `x` into the solutions.
  void solve(const Triangle<T>& triangle, Block x) const;
  void divideRow(T* row, int64_t count, T divisor) const;

  /// Calls `work(an algebra with one thread, first, count)` for panels of columns. Threads share
  /// them out if all have so many multiplications.
  template <class Work>
  void forEachPanel(int64_t columns, int64_t widest, double multiplications,
                    const Work& work) const {
    forEachPanel(columns, widest, multiplications, &work,
                 [](const void* erased, const BlockAlgebra& own, int64_t first, int64_t count) {
                   (*static_cast<const Work*>(erased))(own, first, count);
                 });
  }

 private:
  using PanelCall = void (*)(const void* work, const BlockAlgebra&, int64_t first, int64_t count);

  void forEachPanel(int64_t columns, int64_t widest, double multiplications, const void* work,
                    PanelCall call) const;
  void productInto(ConstBlock a, ConstBlock b, Block c, bool subtracts) const;
  void solveAlone(const Triangle<T>& triangle, Block x) const;

  VectorProduct product_;
  MapRoutine divide_;
  std::byte* scratch_;
  int threads_;
};

extern template class BlockAlgebra<float>;
extern template class BlockAlgebra<double>;

/// Calls `visit(i, j)` for j <= i below `size`, in an order that suits both [i, j] and [j, i].
template <class Visit>
void forEachOfTriangle(int64_t size, const Visit& visit) {
  constexpr int64_t kSide = 16;
  for (int64_t top = 0; top < size; top += kSide) {
    for (int64_t left = 0; left <= top; left += kSide) {
      for (int64_t i = top; i < std::min(top + kSide, size); ++i) {
        for (int64_t j = left; j < std::min(left + kSide, i + 1); ++j) visit(i, j);
      }
    }
  }
}

/// (a + b) / 2, which neither overflows nor loses the last bit of two equal denormals.
template <class T>
T meanOf(T a, T b) {
  return a == b ? a : a / 2 + b / 2;
}

template <class T>
bool allFinite(const T* values, int64_t count) {
  return std::all_of(values, values + count, [](T x) { return std::isfinite(x); });
}

template <class T>
void fillWithNaN(T* out, int64_t count) {
  std::fill_n(out, count, std::numeric_limits<T>::quiet_NaN());
}

}  // namespace tapeless::kernels
