#include "kernels/narrow/byte_products.h"

#include <algorithm>

#include "kernels/matmul/matmul.h"
#include "kernels/narrow/byte_routines.h"
#include "kernels/narrow/result_split.h"
#include "kernels/parallel.h"
#include "kernels/shared_units.h"
#include "kernels/windows/patches.h"

namespace tapeless::kernels {
namespace {

/// What the two kernels share: the factors as matrices, and the loops over widened blocks of them.
class ByteMatrices {
 public:
  ByteMatrices(const ByteFactors& factors, int64_t terms)
      : k(terms),
        n(factors.b.shape[-1]),
        isASigned_(factors.a.dtype == DataType::INT8),
        isBSigned_(factors.b.dtype == DataType::INT8),
        hasZeroForEachColumn_(factors.hasZeroForEachColumn) {}

  Bytes first(const KernelArgs& args, const uint8_t* data, int64_t rows) const {
    return {data, rows, k, k, isASigned_, args.in<uint8_t>(2)};
  }
  Bytes second(const KernelArgs& args, int64_t offset) const {
    return {args.in<uint8_t>(1) + offset, k, n, n, isBSigned_, args.in<uint8_t>(3),
            hasZeroForEachColumn_};
  }

  size_t rowBytes(int64_t rows) const {
    return alignUp(rows * ByteRoutines::pitchOf(k) * sizeof(int32_t));
  }
  size_t panelBytes(int64_t terms, int64_t columns) const {
    return alignUp(routines.panelsSize(terms, columns) * sizeof(int32_t));
  }

  /// Adds the terms [term, term + terms) of widened rows times `panels`, which hold only those.
  void multiply(const int32_t* rows, int64_t count, int64_t term, int64_t terms,
                const int32_t* panels, int64_t columns, int32_t* c) const {
    const int64_t width = routines.panelColumns;
    for (int64_t column = 0; column < columns; column += width) {
      routines.multiply(rows + term / 2, ByteRoutines::pitchOf(k), count,
                        panels + routines.panelsSize(terms, column), ceilDiv(terms, 2),
                        std::min(width, columns - column), c + column, n, term > 0);
    }
  }

  /// So many terms of one panel stay in the first-level cache while the rows pass.
  static constexpr int64_t kDepth = 384;

  ByteRoutines routines = ByteRoutines::find();
  int64_t k, n;

 private:
  bool isASigned_, isBSigned_, hasZeroForEachColumn_;
};

/// A task widens as many rows as fit the second-level cache, and then one block of B at a time.
class ByteProduct {
 public:
  ByteProduct(const ByteFactors& factors, const Shape& result, const KernelOptions& options)
      : x_(factors, factors.a.shape[-1]),
        matrices_(factors.b.shape.size() == x_.k * x_.n ? 1
                                                        : result.take(result.rank() - 2).size()),
        m_(result.size() / matrices_ / x_.n),
        aBatch_(batchWalk(factors.a, result.take(result.rank() - 2))),
        bBatch_(batchWalk(factors.b, result.take(result.rank() - 2))),
        tasks_(taskCountOfProducts(static_cast<double>(matrices_ * (m_ + kCostOfWidening)) *
                                       static_cast<double>(x_.k * x_.n),
                                   options.threads)),
        split_(m_, x_.n, matrices_ % tasks_ == 0 ? 1 : tasks_),
        mostRows_(std::min(
            m_, std::max(kCachedBytes / static_cast<int64_t>(x_.rowBytes(1)), kLeastRows))) {}

  Kernel kernel() const { return {.run = *this, .scratchBytes = taskBytes() * tasks_}; }

  void operator()(const KernelArgs& args) const {
    parallelFor(tasks_, [&](int task) {
      const TaskRange units(matrices_ * split_.tasks(), task, tasks_);
      for (int64_t unit = units.begin; unit < units.end; ++unit) {
        const MatrixPart own = split_.partOf(static_cast<int>(unit % split_.tasks()));
        const int64_t step = ceilDiv(own.rows, ceilDiv(own.rows, mostRows_));
        for (int64_t row = 0; row < own.rows; row += step) {
          multiply(args, unit / split_.tasks(),
                   {own.row + row, std::min(step, own.rows - row), own.column, own.columns},
                   args.scratch + task * taskBytes());
        }
      }
    });
  }

 private:
  static constexpr int64_t kCostOfWidening = 4;  ///< In rows of A.
  static constexpr int64_t kCachedBytes = int64_t{256} * 1024;
  static constexpr int64_t kLeastRows = 48;
  static constexpr int64_t kWidth = 64;

  size_t taskBytes() const {
    return x_.rowBytes(mostRows_) + x_.panelBytes(ByteMatrices::kDepth, kWidth);
  }

  void multiply(const KernelArgs& args, int64_t matrix, const MatrixPart& part,
                std::byte* scratch) const {
    auto* rows = reinterpret_cast<int32_t*>(scratch);
    auto* panels = reinterpret_cast<int32_t*>(scratch + x_.rowBytes(mostRows_));
    const uint8_t* a = args.in<uint8_t>(0) + aBatch_.offsetOf(matrix) + part.row * x_.k;
    x_.routines.widenRows(x_.first(args, a, part.rows), rows, ByteRoutines::pitchOf(x_.k));
    const Bytes b = x_.second(args, bBatch_.offsetOf(matrix));
    int32_t* c = args.out<int32_t>() + (matrix * m_ + part.row) * x_.n;
    const int64_t end = part.column + part.columns;
    for (int64_t term = 0; term < x_.k; term += ByteMatrices::kDepth) {
      const int64_t terms = std::min(ByteMatrices::kDepth, x_.k - term);
      for (int64_t column = part.column; column < end; column += kWidth) {
        const int64_t columns = std::min(kWidth, end - column);
        x_.routines.widenPanels(b.part(term, column, terms, columns), panels);
        x_.multiply(rows, part.rows, term, terms, panels, columns, c + column);
      }
    }
  }

  ByteMatrices x_;
  int64_t matrices_, m_;
  StridedWalk aBatch_, bBatch_;
  int tasks_;
  ResultSplit split_;
  int64_t mostRows_;
};

/// Scratch memory holds the widened filters, and then for each task the patches of a block of
/// pixels, as bytes and widened.
class ByteConvolution {
 public:
  ByteConvolution(const ByteFactors& factors, const Windows& windows, const KernelOptions& options)
      : x_(factors, windows.taps() * windows.channels),
        windows_(windows),
        pixels_(windows.images * windows.outputPixels()),
        tasks_(taskCountOfProducts(static_cast<double>(pixels_) * static_cast<double>(x_.k * x_.n),
                                   options.threads)),
        blocks_(roundUp(ceilDiv(pixels_, kPixels), tasks_)) {}

  Kernel kernel() const {
    return {.run = *this, .scratchBytes = filterBytes() + taskBytes() * tasks_};
  }

  void operator()(const KernelArgs& args) const {
    parallelFor(tasks_, [&](int task) {
      const TaskRange range(ceilDiv(x_.k, kDepth), task, tasks_);
      for (int64_t term = range.begin * kDepth; term < range.end * kDepth; term += kDepth) {
        x_.routines.widenPanels(x_.second(args, 0).part(term, 0, termsFrom(term), x_.n),
                                panelsFrom(args, term));
      }
    });
    SharedUnits shared(blocks_, tasks_);
    parallelFor(tasks_, [&](int task) {
      shared.take(task, [&](int64_t block) {
        const int64_t first = pixels_ * block / blocks_;
        convolve(args, {first, pixels_ * (block + 1) / blocks_ - first, windows_.channels},
                 args.scratch + filterBytes() + task * taskBytes());
      });
    });
  }

 private:
  static constexpr int64_t kPixels = 48;
  static constexpr int64_t kDepth = ByteMatrices::kDepth;

  size_t filterBytes() const { return x_.panelBytes(x_.k, x_.n); }
  size_t taskBytes() const { return x_.rowBytes(kPixels) + alignUp(kPixels * x_.k); }
  int64_t termsFrom(int64_t term) const { return std::min(kDepth, x_.k - term); }
  int32_t* panelsFrom(const KernelArgs& args, int64_t term) const {
    return reinterpret_cast<int32_t*>(args.scratch) + x_.routines.panelsSize(term, x_.n);
  }

  void convolve(const KernelArgs& args, const PatchRange& range, std::byte* scratch) const {
    if (range.count == 0) return;
    auto* rows = reinterpret_cast<int32_t*>(scratch);
    auto* patches = reinterpret_cast<uint8_t*>(scratch + x_.rowBytes(kPixels));
    gatherPatches(windows_, range, args.in<uint8_t>(0), *args.in<uint8_t>(2), patches);
    x_.routines.widenRows(x_.first(args, patches, range.count), rows, ByteRoutines::pitchOf(x_.k));
    for (int64_t term = 0; term < x_.k; term += kDepth) {
      x_.multiply(rows, range.count, term, termsFrom(term), panelsFrom(args, term), x_.n,
                  args.out<int32_t>() + range.first * x_.n);
    }
  }

  ByteMatrices x_;
  Windows windows_;
  int64_t pixels_;
  int tasks_;
  int64_t blocks_;
};

}  // namespace

Kernel byteProduct(const ByteFactors& factors, const Shape& result, const KernelOptions& options) {
  if (factors.a.shape[-1] == 0) return Kernel::zeros(result.size() * sizeof(int32_t));
  return ByteProduct(factors, result, options).kernel();
}

Kernel byteConvolution(const ByteFactors& factors, const Windows& windows,
                       const KernelOptions& options) {
  if (factors.a.shape.size() == 0) {
    return Kernel::zeros(windows.images * windows.outputPixels() * factors.b.shape[-1] *
                         sizeof(int32_t));
  }
  return ByteConvolution(factors, windows, options).kernel();
}

}  // namespace tapeless::kernels
