#include "kernels/element_types.h"
#include "kernels/matmul/product.h"
#include "tapeless/core/text.h"

namespace tapeless::kernels {

Kernel::Preparation VectorProduct::packingOf(size_t input, const ProductShape& shape) const {
  Kernel::Preparation packing{message("panels of ", panelColumns, roundsToBFloat16 ? "b " : " ",
                                      shape.k, " ", shape.n, " ", shape.bRow, " ", shape.bColumn)};
  packing.sources = {input};
  packing.bytes = packedBytes(shape.k, shape.n);
  packing.run = [shape, cut = pack](const KernelArgs& args) { cut(shape, args.in(0), args.out()); };
  return packing;
}

std::function<void(const KernelArgs&)> VectorProduct::unpackingOf(const ProductShape& s) const {
  if (roundsToBFloat16 || (s.k - 1) * s.bRow + (s.n - 1) * s.bColumn + 1 != s.k * s.n) return {};
  return [s, width = panelColumns](const KernelArgs& args) {
    visitElementSize(sizeOf(s.dtype), [&]<class T>() {
      for (int64_t column = 0; column < s.n; ++column) {
        const T* from = args.in<T>(0) + column / width * width * s.k + column % width;
        T* to = args.out<T>() + column * s.bColumn;
        for (int64_t row = 0; row < s.k; ++row) to[row * s.bRow] = from[row * width];
      }
    });
  };
}

}  // namespace tapeless::kernels
