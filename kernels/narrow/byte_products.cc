#include "kernels/narrow/byte_products.h"

#include <algorithm>

#include "kernels/matmul/matmul.h"
#include "kernels/narrow/byte_routines.h"
#include "kernels/narrow/result_split.h"
#include "kernels/parallel.h"
#include "kernels/shared_units.h"
#include "kernels/windows/patches.h"
#include "tapeless/core/text.h"

namespace tapeless::kernels {
namespace {

/// What the two kernels share: the factors as matrices, of which the second is packed.
class PackedBytes {
 public:
  PackedBytes(const ByteFactors& factors, int64_t terms)
      : b_{terms, factors.b.shape[-1], factors.b.dtype == DataType::INT8},
        matrices_(factors.b.shape.size() / terms / b_.columns),
        isASigned_(factors.a.dtype == DataType::INT8),
        hasZeroForEachColumn_(factors.hasZeroForEachColumn) {}

  int64_t k() const { return b_.rows; }
  int64_t n() const { return b_.columns; }
  int64_t matrices() const { return matrices_; }
  size_t scratchBytes(int64_t rows) const { return routines_.scratchBytes({rows, k(), false}); }

  /// With few rows, reading B takes as long as several rows' arithmetic.
  int tasksFor(int64_t rows, const KernelOptions& options) const {
    constexpr double kCostOfReading = 2;
    constexpr double kCostOfByte = 0.5;  // Against a multiplication of floats.
    return taskCountOfProducts(
        kCostOfByte * (static_cast<double>(rows) + kCostOfReading) * static_cast<double>(k() * n()),
        options.threads);
  }

  Kernel withPacking(Kernel kernel) const {
    const size_t each = routines_.packedBytes(b_);
    Kernel::Preparation packing{message("quads ", each, " ", k(), " ", n()), {1}, each * matrices_};
    packing.run = [=, *this](const KernelArgs& args) {
      for (int64_t i = 0; i < matrices_; ++i) {
        routines_.pack(b_, args.in<uint8_t>(0) + i * k() * n(), args.out() + i * each);
      }
    };
    packing.undo = [=, *this](const KernelArgs& args) {
      for (int64_t i = 0; i < matrices_; ++i) {
        routines_.unpack(b_, args.in(0) + i * each, args.out<uint8_t>() + i * k() * n());
      }
    };
    kernel.pack(std::move(packing));
    return kernel;
  }

  /// Writes a part of the result, whose rows are counted through all its matrices.
  void multiply(const KernelArgs& args, const uint8_t* rows, int64_t matrix, const MatrixPart& part,
                std::byte* scratch) const {
    routines_.multiply({{part.rows, k(), isASigned_},
                        rows,
                        *args.in<uint8_t>(2),
                        b_,
                        args.in(4) + matrix * routines_.packedBytes(b_),
                        args.in<uint8_t>(3),
                        hasZeroForEachColumn_,
                        part.column,
                        part.columns,
                        args.out<int32_t>() + part.row * n()},
                       scratch);
  }

 private:
  ByteRoutines routines_ = ByteRoutines::find();
  ByteMatrix b_;
  int64_t matrices_;
  bool isASigned_, hasZeroForEachColumn_;
};

/// So many rows meet each panel of B while that is in the first-level cache.
constexpr int64_t kRowsOfByteBlock = 60;

}  // namespace

Kernel byteProduct(const ByteFactors& factors, const Shape& result, const KernelOptions& options) {
  if (factors.a.shape[-1] == 0) return Kernel::zeros(result.size() * sizeof(int32_t));
  const PackedBytes x(factors, factors.a.shape[-1]);
  const Shape batch = result.take(result.rank() - 2);
  const int64_t matrices = x.matrices() == 1 ? 1 : batch.size();
  const int64_t m = result.size() / matrices / x.n();
  const int tasks = x.tasksFor(matrices * m, options);
  // The steps before and after split their work by rows.
  constexpr int64_t kLeastRows = 10;
  const ResultSplit split(m, x.n(), matrices % tasks == 0 ? 1 : tasks, m >= kLeastRows * tasks);
  const size_t taskBytes = x.scratchBytes(std::min(m, kRowsOfByteBlock));
  const auto run = [=, aBatch = batchWalk(factors.a, batch),
                    bBatch = batchWalk(factors.b, batch)](const KernelArgs& args) {
    parallelFor(tasks, [&](int task) {
      const TaskRange units(matrices * split.tasks(), task, tasks);
      for (int64_t unit = units.begin; unit < units.end; ++unit) {
        const int64_t matrix = unit / split.tasks();
        const MatrixPart own = split.partOf(static_cast<int>(unit % split.tasks()));
        const int64_t step = ceilDiv(own.rows, ceilDiv(own.rows, kRowsOfByteBlock));
        for (int64_t row = own.row, end = own.row + own.rows; row < end; row += step) {
          x.multiply(args, args.in<uint8_t>(0) + aBatch.offsetOf(matrix) + row * x.k(),
                     bBatch.offsetOf(matrix) / (x.k() * x.n()),
                     {matrix * m + row, std::min(step, end - row), own.column, own.columns},
                     args.scratch + task * taskBytes);
        }
      }
    });
  };
  return x.withPacking({.run = run, .scratchBytes = taskBytes * tasks});
}

/// A task's scratch memory holds the patches of a block of pixels, and what the product needs.
Kernel byteConvolution(const ByteFactors& factors, const Windows& windows,
                       const KernelOptions& options) {
  const int64_t pixels = windows.images * windows.outputPixels();
  if (factors.a.shape.size() == 0) {
    return Kernel::zeros(pixels * factors.b.shape[-1] * sizeof(int32_t));
  }
  const PackedBytes x(factors, windows.taps() * windows.channels);
  const int tasks = x.tasksFor(pixels, options);
  const int64_t blocks = std::min(roundUp(ceilDiv(pixels, kRowsOfByteBlock), tasks), pixels);
  const int64_t mostRows = ceilDiv(pixels, blocks);
  const size_t patchBytes = alignUp(mostRows * x.k());
  const size_t taskBytes = patchBytes + x.scratchBytes(mostRows);
  const auto run = [=](const KernelArgs& args) {
    SharedUnits shared(blocks, tasks);
    parallelFor(tasks, [&](int task) {
      std::byte* scratch = args.scratch + task * taskBytes;
      auto* patches = reinterpret_cast<uint8_t*>(scratch);
      shared.take(task, [&](int64_t block) {
        const int64_t first = block * mostRows;
        const int64_t count = std::min(mostRows, pixels - first);
        if (count <= 0) return;
        gatherPatches(windows, {first, count, windows.channels}, args.in<uint8_t>(0),
                      *args.in<uint8_t>(2), patches);
        x.multiply(args, patches, 0, {first, count, 0, x.n()}, scratch + patchBytes);
      });
    });
  };
  return x.withPacking({.run = run, .scratchBytes = taskBytes * tasks});
}

}  // namespace tapeless::kernels
