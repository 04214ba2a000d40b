#include <algorithm>
#include <array>

#include "kernels/matmul/matmul.h"
#include "kernels/matmul/split_product.h"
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

}  // namespace

Kernel matmul(const Operand& a, const Operand& b, const Shape& result, const Epilogue& epilogue,
              const KernelOptions& options) {
  SplitProduct split = splitProduct(a, b, result, options);
  Kernel kernel = std::move(split.kernel);
  CompiledTiles compiled = compileTiles(epilogue.program, options);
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
