#include "kernels/linalg/matrix_blocks.h"

#include <algorithm>

#include "kernels/parallel.h"
#include "kernels/shared_units.h"

namespace tapeless::kernels {

template <class T>
BlockAlgebra<T>::BlockAlgebra(std::byte* scratch, int threads)
    : product_(VectorProduct::find(dataTypeOf<T>)),
      divide_(findMap(Routine::Div, dataTypeOf<T>)),
      scratch_(scratch),
      threads_(threads) {}

template <class T>
void BlockAlgebra<T>::forEachPanel(int64_t columns, int64_t widest, double multiplications,
                                   const void* work, PanelCall call) const {
  constexpr int64_t kGranule = 16;  // Whole vectors.
  if (columns == 0) return;
  const auto tasks = static_cast<int>(std::min<int64_t>(
      taskCountOfProducts(multiplications, threads_), ceilDiv(columns, kGranule)));
  const int64_t width =
      roundUp(ceilDiv(columns, roundUp(ceilDiv(columns, widest), tasks)), kGranule);
  SharedUnits panels(ceilDiv(columns, width), tasks);
  parallelFor(tasks, [&](int task) {
    BlockAlgebra own = *this;
    own.threads_ = 1;
    own.scratch_ += task * alignUp(product_.mostScratchBytes);
    panels.take(task, [&](int64_t panel) {
      call(work, own, panel * width, std::min(width, columns - panel * width));
    });
  });
}

template <class T>
void BlockAlgebra<T>::productInto(ConstBlock a, ConstBlock b, Block c, bool subtracts) const {
  if (c.rows == 0 || c.columns == 0 || a.columns == 0) return;
  const auto onPanel = [&](const BlockAlgebra& own, int64_t first, int64_t count) {
    product_.multiply({dataTypeOf<T>, c.rows, count, a.columns, a.rowStride, a.columnStride,
                       b.rowStride, b.columnStride, c.rowStride, subtracts, 0, subtracts},
                      a.data, &b(0, first), &c(0, first), own.scratch_);
  };
  if (threads_ == 1) return onPanel(*this, 0, c.columns);
  forEachPanel(c.columns, c.columns,
               static_cast<double>(c.rows * c.columns) * static_cast<double>(a.columns), onPanel);
}

template <class T>
void BlockAlgebra<T>::multiply(ConstBlock a, ConstBlock b, Block c) const {
  productInto(a, b, c, false);
}

template <class T>
void BlockAlgebra<T>::subtractProduct(ConstBlock a, ConstBlock b, Block c) const {
  productInto(a, b, c, true);
}

template <class T>
void BlockAlgebra<T>::divideRow(T* row, int64_t count, T divisor) const {
  applyMapWithScalar(divide_, row, divisor, count);
}

template <class T>
void BlockAlgebra<T>::solveAlone(const Triangle<T>& triangle, Block x) const {
  const auto& [block, isLower, hasUnitDiagonal] = triangle;
  const int64_t size = block.rows;
  if (size <= kBlockRows) {
    for (int64_t done = 0; done < size; ++done) {
      const int64_t row = isLower ? done : size - 1 - done;
      const int64_t solved = isLower ? 0 : row + 1;
      if (done > 0) {
        subtractProduct(block.part(row, solved, 1, done), x.rowsFrom(solved, done),
                        x.rowsFrom(row, 1));
      }
      if (!hasUnitDiagonal) divideRow(&x(row, 0), x.columns, block(row, row));
    }
    return;
  }
  const int64_t early = roundUp(size / 2, kBlockRows);
  const int64_t late = size - early;
  const int64_t first = isLower ? 0 : late;
  const int64_t second = isLower ? early : 0;
  solveAlone(triangle.part(first, early), x.rowsFrom(first, early));
  subtractProduct(block.part(second, first, late, early), x.rowsFrom(first, early),
                  x.rowsFrom(second, late));
  solveAlone(triangle.part(second, late), x.rowsFrom(second, late));
}

template <class T>
void BlockAlgebra<T>::solve(const Triangle<T>& triangle, Block x) const {
  constexpr int64_t kCachedColumns = 1024 / sizeof(T);
  const auto size = static_cast<double>(x.rows);
  forEachPanel(x.columns, kCachedColumns, size * size / 2 * static_cast<double>(x.columns),
               [&](const BlockAlgebra& own, int64_t first, int64_t count) {
                 own.solveAlone(triangle, x.columnsFrom(first, count));
               });
}

template class BlockAlgebra<float>;
template class BlockAlgebra<double>;

}  // namespace tapeless::kernels
