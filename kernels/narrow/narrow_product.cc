#include <algorithm>

#include "kernels/matmul/product.h"
#include "kernels/narrow/narrow_matrix.h"
#include "kernels/narrow/result_split.h"
#include "kernels/parallel.h"
#include "kernels/shared_units.h"

namespace tapeless::kernels {
namespace {

/// Up to so many rows of A, reading the matrix takes longer than the arithmetic.
constexpr int64_t kFewRows = 3;

/// Fetching and widening a code costs about as much as several multiplications.
int tasksOfNarrowProduct(int64_t m, const NarrowMatrix& w, const KernelOptions& options) {
  constexpr double kCostOfCode = 7;
  return taskCountOfProducts(
      (static_cast<double>(m) + kCostOfCode) * static_cast<double>(w.rows * w.columns),
      options.threads);
}

/// Each element of the result is a dot product with a stored row, so the matrix streams through the
/// registers.
Kernel productByDots(int64_t m, const NarrowMatrix& w, const KernelOptions& options) {
  constexpr int64_t kCodesOfUnit = int64_t{32} * 1024;
  const int64_t step = roundUp(ceilDiv(kCodesOfUnit, w.columns), kAlignment / sizeof(float));
  const int64_t units = ceilDiv(w.rows, step);
  const auto tasks =
      static_cast<int>(std::min<int64_t>(tasksOfNarrowProduct(m, w, options), units));
  const NarrowRoutines routines = NarrowRoutines::find(w);
  const bool arranges = routines.arrange != nullptr;
  const int64_t pitch = w.columns * (arranges ? NarrowRoutines::kArrangedPerFactor : 1);
  const auto run = [=](const KernelArgs& args) {
    const NarrowData data(w, args, 1);
    SharedUnits shared(units, tasks);
    parallelFor(tasks, [&](int task) {
      const auto* a = args.in<float>(0);
      if (arranges) {
        float* own = reinterpret_cast<float*>(args.scratch) + task * m * pitch;
        for (int64_t i = 0; i < m; ++i) {
          routines.arrange(a + i * w.columns, w.columns, own + i * pitch);
        }
        a = own;
      }
      shared.take(task, [&](int64_t unit) {
        const int64_t first = unit * step;
        for (int64_t i = 0; i < m; ++i) {
          routines.dots(w, data, first, std::min(step, w.rows - first), a + i * pitch,
                        args.out<float>() + i * w.rows + first);
        }
      });
    });
  };
  return {.run = run, .scratchBytes = arranges ? tasks * m * pitch * sizeof(float) : 0};
}

/// A task's scratch memory holds one expanded block, and then what the product needs.
class BlockwiseProduct {
 public:
  BlockwiseProduct(int64_t m, const NarrowMatrix& w, bool isTransposed,
                   const KernelOptions& options)
      : w_(w),
        isTransposed_(isTransposed),
        n_(isTransposed ? w.rows : w.columns),
        k_(isTransposed ? w.columns : w.rows),
        split_(m, n_, tasksOfNarrowProduct(m, w, options)),
        routines_(NarrowRoutines::find(w)),
        product_(VectorProduct::find(DataType::FLOAT, options.bfloat16)) {
    if (m > kFewRows) return;
    // The block then stays in the first-level cache, and the matrix is read in long runs.
    (isTransposed ? width_ : depth_) = 8;
    (isTransposed ? depth_ : width_) = 768;
  }

  Kernel kernel() const { return {.run = *this, .scratchBytes = taskBytes() * split_.tasks()}; }

  void operator()(const KernelArgs& args) const {
    parallelFor(split_.tasks(), [&](int task) {
      const MatrixPart own = split_.partOf(task);
      const int64_t end = own.column + own.columns;
      for (int64_t column = own.column; column < end; column += width_) {
        multiply(args, {own.row, own.rows, column, std::min(width_, end - column)},
                 args.scratch + task * taskBytes());
      }
    });
  }

 private:
  size_t blockBytes() const { return alignUp(depth_ * width_ * sizeof(float)); }
  size_t taskBytes() const { return blockBytes() + alignUp(product_.mostScratchBytes); }

  void multiply(const KernelArgs& args, const MatrixPart& result, std::byte* scratch) const {
    const NarrowData data(w_, args, 1);
    auto* block = reinterpret_cast<float*>(scratch);
    for (int64_t term = 0; term < k_; term += depth_) {
      const int64_t terms = std::min(depth_, k_ - term);
      routines_.expand(w_, data,
                       isTransposed_ ? MatrixPart{result.column, result.columns, term, terms}
                                     : MatrixPart{term, terms, result.column, result.columns},
                       block);
      const ProductShape s{DataType::FLOAT,
                           result.rows,
                           result.columns,
                           terms,
                           k_,
                           1,
                           isTransposed_ ? 1 : result.columns,
                           isTransposed_ ? terms : 1,
                           n_,
                           term > 0};
      product_.multiply(s, args.in<float>(0) + result.row * k_ + term, block,
                        args.out<float>() + result.row * n_ + result.column,
                        scratch + blockBytes());
    }
  }

  NarrowMatrix w_;
  bool isTransposed_;
  int64_t n_, k_;
  ResultSplit split_;
  NarrowRoutines routines_;
  VectorProduct product_;
  int64_t depth_ = 256;  ///< Of a block, in terms.
  int64_t width_ = 64;   ///< In columns of the result.
};

}  // namespace

Kernel expandMatrix(const NarrowMatrix& matrix, const KernelOptions& options) {
  const int tasks = taskCount(matrix.rows * matrix.columns, options.threads);
  return {.run = [=, expand = NarrowRoutines::find(matrix).expand](const KernelArgs& args) {
    parallelFor(tasks, [&](int task) {
      const TaskRange rows(matrix.rows, task, tasks);
      expand(matrix, {matrix, args, 0}, {rows.begin, rows.end - rows.begin, 0, matrix.columns},
             args.out<float>() + rows.begin * matrix.columns);
    });
  }};
}

Kernel narrowProduct(int64_t m, const NarrowMatrix& matrix, bool isTransposed,
                     const KernelOptions& options) {
  if (isTransposed && m <= kFewRows && !options.bfloat16 &&
      NarrowRoutines::find(matrix).dots != nullptr) {
    return productByDots(m, matrix, options);
  }
  return BlockwiseProduct(m, matrix, isTransposed, options).kernel();
}

}  // namespace tapeless::kernels
