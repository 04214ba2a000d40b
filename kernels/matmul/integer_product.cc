#include <algorithm>

#include "core/scalar_math.h"
#include "kernels/matmul/product.h"

namespace tapeless::kernels {
namespace {

template <class T>
Product productOf(const ProductShape& s) {
  return {[s](const std::byte* left, const std::byte* right, std::byte* result, std::byte*) {
    const auto* a = reinterpret_cast<const T*>(left);
    const auto* b = reinterpret_cast<const T*>(right);
    for (int64_t i = 0; i < s.m; ++i) {
      T* row = reinterpret_cast<T*>(result) + i * s.cRow;
      std::fill_n(row, s.n, T{0});
      for (int64_t p = 0; p < s.k; ++p) {
        const T factor = a[i * s.aRow + p * s.aColumn];
        for (int64_t j = 0; j < s.n; ++j) {
          row[j] = scalar::add(row[j], scalar::mul(factor, b[p * s.bRow + j * s.bColumn]));
        }
      }
    }
  }};
}

}  // namespace

Product integerProduct(const ProductShape& shape) {
  // Wrapping arithmetic gives the same bits for signed and unsigned types.
  const size_t bytes = sizeOf(shape.dtype);
  if (bytes == 1) return productOf<uint8_t>(shape);
  if (bytes == 2) return productOf<uint16_t>(shape);
  return bytes == 4 ? productOf<uint32_t>(shape) : productOf<uint64_t>(shape);
}

}  // namespace tapeless::kernels
