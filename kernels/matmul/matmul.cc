#include "kernels/matmul/matmul.h"

#include <algorithm>
#include <map>
#include <utility>

#include "kernels/matmul/product.h"
#include "kernels/matmul/split_product.h"
#include "kernels/movement/strided_walk.h"
#include "kernels/parallel.h"
#include "kernels/shared_units.h"
#include "kernels/task_sums.h"

namespace tapeless::kernels {
namespace {

struct MatrixStrides {
  int64_t row;
  int64_t column;
};

/// The strides of the last two axes. An axis of size 1 has none to speak of, and gets what suits.
MatrixStrides matrixStrides(const Operand& operand) {
  const int64_t rows = operand.shape[-2];
  const int64_t columns = operand.shape[-1];
  MatrixStrides strides{operand.strides.end()[-2], operand.strides.back()};
  if (columns == 1) strides.column = 1;
  if (rows == 1) strides.row = strides.column == 1 ? columns : 1;
  return strides;
}

/// Of one matrix of the batch.
ProductShape shapeOfEach(const Operand& a, const Operand& b, const Shape& result) {
  const auto [aRow, aColumn] = matrixStrides(a);
  const auto [bRow, bColumn] = matrixStrides(b);
  return {a.dtype, result[-2], result[-1], a.shape[-1], aRow, aColumn, bRow, bColumn, result[-1]};
}

bool isOneMatrix(const StridedWalk& batch) {
  return batch.axes().size() == 1 && (batch.inner().size == 1 || batch.inner().stride == 0);
}

Product ownProduct(const ProductShape& s, const KernelOptions& options) {
  const VectorProduct own = VectorProduct::find(s.dtype, options.bfloat16);
  if (s.n == 1 && s.m > 1 && s.aRow == 1 && s.cRow == 1 && s.packedRows == 0) {
    // A column is its own transpose, and as a row it fills the vectors: C' = B' A'.
    const ProductShape row{s.dtype, 1, s.m, s.k, 0, s.bRow, s.aColumn, 1, s.m};
    return {[=](const std::byte* a, const std::byte* b, std::byte* c, std::byte* scratch) {
              own.multiply(row, b, a, c, scratch);
            },
            own.scratchBytes(row)};
  }
  return {[=](const std::byte* a, const std::byte* b, std::byte* c, std::byte* scratch) {
            own.multiply(s, a, b, c, scratch);
          },
          own.scratchBytes(s)};
}

Product chooseProduct(const ProductShape& s, const KernelOptions& options) {
  if (isInteger(s.dtype)) return integerProduct(s);
  const bool isLarge = !isOwnProduct({s.m, s.n}, s.k) && std::min(s.m, s.n) > 4;
  if (isLarge && s.packedRows == 0 && !options.realtime && !options.bfloat16) {
    if (Product product = libraryProduct(s); product.run) return product;
  }
  return ownProduct(s, options);
}

/// A part of one product. The offsets count bytes.
struct Block {
  int64_t aOffset, bOffset, cOffset;
  Product product;
  int64_t elements = 0;  ///< If it is whole rows of the result.
};

/// Cuts the result into at most `count` blocks, as nearly square as may be, since a block reads
/// the rows of A and columns of B along its edges.
std::vector<Block> cutResult(const ProductShape& s, int count, const KernelOptions& options) {
  // Whole vectors, and no cache line shared by two blocks.
  int64_t granule = 16;
  const VectorProduct own = VectorProduct::find(s.dtype, options.bfloat16);
  if (s.packedRows > 0) granule = own.panelColumns;
  int64_t rows = s.m;
  int64_t columns = s.n;
  for (int across = 1; across <= count; ++across) {
    const int64_t r = ceilDiv(s.m, count / across);
    const int64_t c = std::min(s.n, roundUp(ceilDiv(s.n, across), granule));
    // Blocks of whole rows are preferred: the steps before and after split their work that way.
    constexpr double kWorthwhile = 0.8;
    const auto costOf = [](int64_t height, int64_t width) {
      constexpr double kReadCost = 32;  // In multiplications.
      return static_cast<double>(height * width) + kReadCost * static_cast<double>(height + width);
    };
    if (across == 1 || costOf(r, c) < costOf(rows, columns) * (s.m > s.n / 4 ? kWorthwhile : 1)) {
      rows = r;
      columns = c;
    }
  }
  const auto bytes = static_cast<int64_t>(sizeOf(s.dtype));
  std::map<std::pair<int64_t, int64_t>, Product> products;
  std::vector<Block> blocks;
  for (int64_t i = 0; i < s.m; i += rows) {
    for (int64_t j = 0; j < s.n; j += columns) {
      ProductShape part = s;
      part.m = std::min(rows, s.m - i);
      part.n = std::min(columns, s.n - j);
      Product& product = products[{part.m, part.n}];
      if (!product.run) product = chooseProduct(part, options);
      const int64_t bOffset =
          s.packedRows > 0 ? static_cast<int64_t>(own.packedBytes(s.k, j)) : j * s.bColumn * bytes;
      blocks.push_back({i * s.aRow * bytes, bOffset, (i * s.cRow + j) * bytes, product,
                        part.n == s.n ? part.m * s.n : 0});
    }
  }
  return blocks;
}

/// With a packed B, more blocks cost nothing. Tasks then take them as they become free, so that one
/// slow core does not hold up the rest. A block's bits do not depend on who computes it.
int blocksPerTask(const ProductShape& s, int tasks) {
  constexpr double kLeastMultiplications = 8e6;
  constexpr double kLeastRows = 64;
  const double most =
      std::min(s.multiplications() / kLeastMultiplications, static_cast<double>(s.m) / kLeastRows);
  return static_cast<int>(std::clamp(most / tasks, 1.0, 8.0));
}

/// Gives the kernel scratch memory for each task, after what it has. Returns the bytes of one.
size_t addScratch(Kernel& kernel, const std::vector<Block>& blocks, int tasks) {
  size_t taskBytes = 0;
  for (const Block& block : blocks) {
    taskBytes = std::max(taskBytes, alignUp(block.product.scratchBytes));
    kernel.allocates |= block.product.allocates;
  }
  kernel.scratchBytes += taskBytes * tasks;
  return taskBytes;
}

/// For a small result of many terms, such as a weight's gradient: each task sums some of them.
Kernel splitTerms(const ProductShape& s, int tasks, const KernelOptions& options) {
  const auto bytes = static_cast<int64_t>(sizeOf(s.dtype));
  std::vector<Block> blocks;
  for (int task = 0; task < tasks; ++task) {
    const TaskRange range(s.k, task, tasks);
    ProductShape part = s;
    part.k = range.end - range.begin;
    blocks.push_back({range.begin * s.aColumn * bytes, range.begin * s.bRow * bytes, 0,
                      chooseProduct(part, options)});
  }
  const TaskSums sums(s.dtype, s.m * s.n, tasks);
  Kernel kernel{.scratchBytes = sums.scratchBytes()};
  kernel.run = [=, taskBytes = addScratch(kernel, blocks, tasks)](const KernelArgs& args) {
    parallelFor(tasks, [&](int task) {
      const Block& block = blocks[task];
      block.product.run(args.in(0) + block.aOffset, args.in(1) + block.bOffset,
                        sums.termOf(task, args),
                        args.scratch + sums.scratchBytes() + task * taskBytes);
    });
    sums.finish(args);
  };
  return kernel;
}

}  // namespace

StridedWalk batchWalk(const Operand& operand, const Shape& batch) {
  const Operand leading{operand.dtype,
                        operand.shape.take(operand.shape.rank() - 2),
                        {operand.strides.begin(), operand.strides.end() - 2}};
  return StridedWalk(leading.broadcastTo(batch));
}

bool isOwnProduct(const Shape& result, int64_t terms) {
  // A library takes milliseconds to generate its code, and microseconds on each call.
  constexpr double kLargeWork = 1e9;
  return static_cast<double>(result.size()) * static_cast<double>(terms) < kLargeWork;
}

std::optional<ProductShape> asOneProduct(const Operand& a, const Operand& b, const Shape& result) {
  ProductShape s = shapeOfEach(a, b, result);
  const Shape batch = result.take(result.rank() - 2);
  if (batch.size() == 1) return s;
  const StridedWalk aBatch = batchWalk(a, batch);
  if (!isOneMatrix(batchWalk(b, batch)) || aBatch.axes().size() != 1 ||
      aBatch.inner().stride != s.m * s.aRow || s.aColumn != 1) {
    return std::nullopt;
  }
  s.m *= batch.size();
  return s;
}

bool matmulAccepts(const Operand& operand) {
  const MatrixStrides strides = matrixStrides(operand);
  return (strides.column == 1 && strides.row >= operand.shape[-1]) ||
         (strides.row == 1 && strides.column >= operand.shape[-2]);
}

Kernel matmul(const Operand& a, const Operand& b, const Shape& result,
              const KernelOptions& options) {
  return splitProduct(a, b, result, options).kernel;
}

SplitProduct splitProduct(const Operand& a, const Operand& b, const Shape& result,
                          const KernelOptions& options) {
  if (result.size() == 0 || a.shape[-1] == 0) {
    return {Kernel::zeros(Operand::dense(a.dtype, result).denseBytes())};
  }
  const std::optional<ProductShape> single = asOneProduct(a, b, result);
  ProductShape s = single.value_or(shapeOfEach(a, b, result));
  const Shape batch = result.take(result.rank() - 2);
  const StridedWalk aBatch = batchWalk(a, batch);
  const StridedWalk bBatch = batchWalk(b, batch);
  const int64_t matrices = single ? 1 : batch.size();
  const int wanted =
      taskCountOfProducts(s.multiplications() * static_cast<double>(matrices), options.threads);
  const bool packs = b.isWeight && isOneMatrix(bBatch) && isWorthPacking(s);
  if (single && !packs && hasManyTerms(s, wanted)) return {splitTerms(s, wanted, options)};

  SplitProduct split;
  Kernel& kernel = split.kernel;
  if (packs) {
    const VectorProduct own = VectorProduct::find(s.dtype, options.bfloat16);
    kernel.pack(own.packingOf(1, s));
    s.packedRows = s.k;
  }
  auto blocksEach =
      static_cast<int>(matrices >= 4 * int64_t{wanted} || matrices % wanted == 0 ? 1 : wanted);
  if (packs && blocksEach > 1) blocksEach *= blocksPerTask(s, wanted);
  const std::vector<Block> blocks = cutResult(s, blocksEach, options);
  const int64_t units = matrices * std::ssize(blocks);
  const int tasks = split.tasks = static_cast<int>(std::min<int64_t>(wanted, units));
  const bool takesTurns = split.tasksTakeTurns = blocksEach > tasks;
  const size_t taskBytes = addScratch(kernel, blocks, tasks);
  const size_t right = packs ? 2 : 1;
  if (units == 1) {
    kernel.run = [product = blocks[0].product.run, right](const KernelArgs& args) {
      product(args.in(0), args.in(right), args.out(), args.scratch);
    };
    return split;
  }
  const auto run = [=, bytes = static_cast<int64_t>(sizeOf(a.dtype))](
                       const KernelArgs& args, const SplitProduct::RowsDone& done) {
    const auto multiply = [&](int64_t unit, int task, bool isFirst) {
      const int64_t matrix = unit / std::ssize(blocks);
      const Block& block = blocks[unit % std::ssize(blocks)];
      const int64_t first = matrix * s.m * s.n + block.cOffset / bytes;
      block.product.run(args.in(0) + aBatch.offsetOf(matrix) * bytes + block.aOffset,
                        args.in(right) + bBatch.offsetOf(matrix) * bytes + block.bOffset,
                        args.out() + first * bytes, args.scratch + task * taskBytes);
      if (done) done(task, first, first + block.elements, isFirst);
    };
    if (!takesTurns) {
      parallelFor(tasks, [&](int task) {
        const TaskRange range(units, task, tasks);
        for (int64_t unit = range.begin; unit < range.end; ++unit) {
          multiply(unit, task, unit == range.begin);
        }
      });
      return;
    }
    SharedUnits shared(units, tasks);
    parallelFor(tasks, [&](int task) {
      bool isFirst = true;
      shared.take(task, [&](int64_t unit) { multiply(unit, task, std::exchange(isFirst, false)); });
    });
  };
  kernel.run = [run](const KernelArgs& args) { run(args, {}); };
  // Tiny matrices would each pay for starting an epilogue.
  constexpr int64_t kLeastElements = 1024;
  if (blocks[0].elements >= kLeastElements) split.runByRows = run;
  return split;
}

}  // namespace tapeless::kernels
