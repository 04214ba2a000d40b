#include "kernels/element_types.h"
#include "kernels/matmul/product.h"
#include "tapeless/core/text.h"

namespace tapeless::kernels {
namespace {

void unpackPanels(const ProductShape& s, int64_t width, const KernelArgs& args) {
  visitElementSize(sizeOf(s.dtype), [&]<class T>() {
    for (int64_t column = 0; column < s.n; ++column) {
      const T* from = args.in<T>(0) + column / width * width * s.k + column % width;
      T* to = args.out<T>() + column * s.bColumn;
      for (int64_t row = 0; row < s.k; ++row) to[row * s.bRow] = from[row * width];
    }
  });
}

}  // namespace

Kernel::Preparation VectorProduct::packingOf(size_t input, const ProductShape& shape) const {
  Kernel::Preparation packing{message("panels of ", panelColumns, roundsToBFloat16 ? "b " : " ",
                                      shape.k, " ", shape.n, " ", shape.bRow, " ", shape.bColumn)};
  packing.sources = {input};
  packing.bytes = packedBytes(shape.k, shape.n);
  packing.run = [shape, cut = pack](const KernelArgs& args) { cut(shape, args.in(0), args.out()); };
  const int64_t span = (shape.k - 1) * shape.bRow + (shape.n - 1) * shape.bColumn + 1;
  if (!roundsToBFloat16 && span == shape.k * shape.n) {
    packing.undo = [shape, width = panelColumns](const KernelArgs& args) {
      unpackPanels(shape, width, args);
    };
  }
  return packing;
}

}  // namespace tapeless::kernels
