#include <algorithm>
#include <array>
#include <functional>
#include <optional>
#include <utility>

#include "kernels/matmul/matmul.h"
#include "kernels/matmul/split_product.h"
#include "kernels/parallel.h"
#include "kernels/shared_units.h"
#include "kernels/tiles/tile_executor.h"

namespace tapeless::kernels {
namespace {

/// Scratch memory holds the list of the epilogue's inputs, then what each of the two needs, and
/// then the product, unless that is written where an output will replace it.
struct ProductWithEpilogue {
  std::function<void(const KernelArgs&)> product;
  std::function<void(const KernelArgs&, const SplitProduct::RowsDone&)> productByRows;
  TileExecutor tiles;
  size_t otherInputs;
  bool isPacked;
  std::optional<size_t> hostingOutput;
  size_t productScratch;
  size_t tileScratch;
  size_t resultOffset;

  void operator()(const KernelArgs& args) const {
    auto* inputs = reinterpret_cast<void**>(args.scratch);
    inputs[0] = hostingOutput ? args.out(*hostingOutput) : args.scratch + resultOffset;
    std::copy_n(args.inputs + 2, otherInputs, inputs + 1);
    const std::array factors = {args.inputs[0], args.inputs[1],
                                isPacked ? args.inputs[2 + otherInputs] : nullptr};
    const KernelArgs first{factors.data(), inputs, args.scratch + productScratch, args.stop};
    const KernelArgs second{inputs, args.outputs, args.scratch + tileScratch, args.stop};
    if (!productByRows) {
      product(first);
      tiles(second);
      return;
    }
    const auto finishRows = [&](int task, int64_t begin, int64_t end, bool isFirstOfTask) {
      tiles.runElements(second, task, begin, end, isFirstOfTask);
    };
    productByRows(first, std::cref(finishRows));
    tiles.finishTotals(second);
  }
};

/// Each task multiplies a few rows at a time into memory of its own, which stays in its cache.
/// Scratch memory holds what the epilogue needs, and then for each task the list of the epilogue's
/// inputs, those rows, what the product needs, and B if the task packs that itself.
class StreamedProduct {
 public:
  /// The rows of one chunk; 0 if the product is not worth streaming.
  static int64_t chunkRowsOf(DataType dtype, int64_t m, int64_t n, int64_t k) {
    constexpr int64_t kMostBytesOfB = int64_t{256} * 1024;  // It is read again for each chunk.
    constexpr int64_t kChunkBytes = int64_t{64} * 1024;
    constexpr int64_t kMostChunkBytes = int64_t{256} * 1024;
    constexpr int64_t kGranule = int64_t{8} * kBlockRows;
    constexpr int64_t kLeastChunks = 4;
    const auto bytes = static_cast<int64_t>(sizeOf(dtype));
    if (!kReal.contains(dtype) || n == 0 || k == 0 || !isOwnProduct({m, n}, k) ||
        n * k * bytes > kMostBytesOfB || kGranule * n * bytes > kMostChunkBytes) {
      return 0;
    }
    const int64_t rows = std::max<int64_t>(kChunkBytes / bytes / n / kGranule, 1) * kGranule;
    return m >= kLeastChunks * rows ? rows : 0;
  }

  /// None unless the shape and the epilogue suit it.
  static std::optional<Kernel> bind(const ProductShape& s, bool isWeight, CompiledTiles& epilogue,
                                    size_t otherInputs, const KernelOptions& options) {
    const int64_t rows = chunkRowsOf(s.dtype, s.m, s.n, s.k);
    const int tasks = std::max(epilogue.executor.tasks,
                               taskCountOfProducts(s.multiplications(), options.threads));
    if (rows == 0 || s.m < 2 * rows * tasks || !isWorthPacking(s) || hasManyTerms(s, tasks) ||
        !epilogue.executor.canRunMultiplesOf(s.n)) {
      return std::nullopt;
    }
    epilogue.executor.tasks = tasks;
    StreamedProduct product(s, rows, isWeight, std::move(epilogue.executor), otherInputs, options);
    Kernel kernel{.scratchBytes = product.tileBytes_ + product.taskBytes_ * tasks};
    if (isWeight) kernel.pack(product.own_.packingOf(1, s));
    for (const auto& [output, input] : epilogue.inPlace) {
      if (input != 0) kernel.inPlace.push_back({output, input + 1});
    }
    kernel.run = std::move(product);
    return kernel;
  }

  void operator()(const KernelArgs& args) const {
    // With equally many for each task, the tasks split the rows as other steps do.
    const int64_t chunks = roundUp(ceilDiv(whole_.m, chunk_.m), tiles_.tasks);
    const auto firstRowOf = [&](int64_t chunk) {
      return std::min(ceilDiv(whole_.m, kBlockRows) * chunk / chunks * kBlockRows, whole_.m);
    };
    SharedUnits shared(chunks, tiles_.tasks);
    parallelFor(tiles_.tasks, [&](int task) {
      bool isFirst = true;
      const auto run = [&](int64_t chunk) {
        runRows(args, task, firstRowOf(chunk), firstRowOf(chunk + 1) - firstRowOf(chunk),
                std::exchange(isFirst, false));
      };
      // The order of a total's terms must not depend on which task is free.
      if (tiles_.totals.empty() && isWeight_) return shared.take(task, run);
      const TaskRange range(chunks, task, tiles_.tasks);
      for (int64_t chunk = range.begin; chunk < range.end; ++chunk) run(chunk);
    });
    tiles_.finishTotals({nullptr, args.outputs, args.scratch, args.stop});
  }

 private:
  StreamedProduct(const ProductShape& s, int64_t rows, bool isWeight, TileExecutor tiles,
                  size_t otherInputs, const KernelOptions& options)
      : own_(VectorProduct::find(s.dtype, options.bfloat16)),
        whole_(s),
        chunk_(s),
        tiles_(std::move(tiles)),
        otherInputs_(otherInputs),
        isWeight_(isWeight),
        tileBytes_(tiles_.taskBytes * tiles_.tasks) {
    chunk_.m = rows;
    chunk_.packedRows = s.k;
    rowsOffset_ = alignUp((1 + otherInputs) * sizeof(void*));
    productOffset_ = rowsOffset_ + alignUp(rows * s.n * sizeOf(s.dtype));
    packedOffset_ = productOffset_ + alignUp(own_.scratchBytes(chunk_));
    taskBytes_ = packedOffset_ + (isWeight ? 0 : alignUp(own_.packedBytes(s.k, s.n)));
  }

  void runRows(const KernelArgs& args, int task, int64_t first, int64_t count, bool isFirst) const {
    std::byte* memory = args.scratch + tileBytes_ + task * taskBytes_;
    auto* inputs = reinterpret_cast<void**>(memory);
    if (isFirst) std::copy_n(args.inputs + 2, otherInputs_, inputs + 1);
    if (isFirst && !isWeight_) own_.pack(whole_, args.in(1), memory + packedOffset_);
    const auto bytes = static_cast<int64_t>(sizeOf(whole_.dtype));
    ProductShape s = chunk_;
    s.m = count;
    own_.multiply(s, args.in(0) + first * s.aRow * bytes,
                  isWeight_ ? args.in(2 + otherInputs_) : memory + packedOffset_,
                  memory + rowsOffset_, memory + productOffset_);
    // Placed so that the epilogue's window onto the product is these rows.
    inputs[0] = memory + rowsOffset_ - first * s.n * bytes;
    tiles_.runElements({inputs, args.outputs, args.scratch, args.stop}, task, first * s.n,
                       (first + count) * s.n, isFirst);
  }

  VectorProduct own_;
  ProductShape whole_;
  ProductShape chunk_;
  TileExecutor tiles_;
  size_t otherInputs_;
  bool isWeight_;
  size_t tileBytes_;
  size_t rowsOffset_;
  size_t productOffset_;
  size_t packedOffset_;
  size_t taskBytes_;
};

}  // namespace

bool streamsThroughEpilogue(DataType dtype, int64_t m, int64_t n, int64_t k) {
  return StreamedProduct::chunkRowsOf(dtype, m, n, k) > 0;
}

Kernel matmul(const Operand& a, const Operand& b, const Shape& result, const Epilogue& epilogue,
              const KernelOptions& options) {
  CompiledTiles compiled = compileTiles(epilogue.program, options);
  if (const std::optional<ProductShape> single = asOneProduct(a, b, result)) {
    std::optional<Kernel> streamed =
        StreamedProduct::bind(*single, b.isWeight, compiled, epilogue.otherInputs, options);
    if (streamed) return *std::move(streamed);
  }
  SplitProduct split = splitProduct(a, b, result, options);
  Kernel kernel = std::move(split.kernel);
  ProductWithEpilogue both{};
  both.tiles = std::move(compiled.executor);
  TileExecutor& tiles = both.tiles;
  // The order of a total's terms must not depend on which task is free.
  if (split.runByRows && split.tasks >= tiles.tasks && tiles.canRunMultiplesOf(result[-1]) &&
      (tiles.totals.empty() || !split.tasksTakeTurns)) {
    both.productByRows = std::move(split.runByRows);
    tiles.tasks = split.tasks;
  } else {
    both.product = std::move(kernel.run);
  }

  const auto hosting = std::ranges::find(compiled.inPlace, size_t{0}, &Kernel::InPlace::input);
  if (hosting != compiled.inPlace.end()) both.hostingOutput = hosting->output;
  for (const auto& [output, input] : compiled.inPlace) {
    if (input != 0 && output != both.hostingOutput) kernel.inPlace.push_back({output, input + 1});
  }
  both.otherInputs = epilogue.otherInputs;
  both.isPacked = !kernel.preparations.empty();
  both.productScratch = alignUp((1 + epilogue.otherInputs) * sizeof(void*));
  both.tileScratch = both.productScratch + alignUp(kernel.scratchBytes);
  both.resultOffset = both.tileScratch + tiles.taskBytes * tiles.tasks;
  kernel.scratchBytes =
      both.resultOffset + (both.hostingOutput ? 0 : Operand::dense(a.dtype, result).denseBytes());
  kernel.run = std::move(both);
  return kernel;
}

}  // namespace tapeless::kernels
