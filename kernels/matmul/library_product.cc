#include <algorithm>
#include <limits>

#include <cblas.h>

#include "kernels/matmul/product.h"
#include "kernels/onednn.h"
#include "kernels/threads/openmp.h"

namespace tapeless::kernels {
namespace {

Product onednnProduct(const ProductShape& s) {
  using Description = dnnl::memory::desc;
  constexpr auto kFloat = dnnl::memory::data_type::f32;
  const Description a({s.m, s.k}, kFloat, {s.aRow, s.aColumn});
  const Description b({s.k, s.n}, kFloat, {s.bRow, s.bColumn});
  const Description c({s.m, s.n}, kFloat, {s.cRow, 1});
  if (!hasShortOffsets({a, b, c})) return {};

  const dnnl::matmul::primitive_desc choice(onednnEngine(), a, b, c, strictAttributes(),
                                            /*allow_empty=*/true);
  if (!isOptimized(choice)) return {};
  const OnednnCall call(dnnl::matmul(choice), choice,
                        {{DNNL_ARG_SRC, a}, {DNNL_ARG_WEIGHTS, b}, {DNNL_ARG_DST, c}});
  return {.run = [call](const std::byte* left, const std::byte* right, std::byte* result,
                        std::byte* scratch) { call({left, right, result}, scratch); },
          .scratchBytes = call.scratchBytes(),
          .allocates = true};
}

template <class T>
Product blasProduct(const ProductShape& s, auto gemm) {
  // OpenBLAS also checks the stride of a lone row, and then leaves the result unwritten.
  const int64_t aStride = s.aColumn == 1 ? std::max(s.aRow, s.k) : s.aColumn;
  const int64_t bStride = s.bColumn == 1 ? std::max(s.bRow, s.n) : s.bColumn;
  if (std::max({s.m, s.n, s.k, aStride, bStride, s.cRow}) > std::numeric_limits<blasint>::max()) {
    return {};
  }
  const auto run = [=](const std::byte* a, const std::byte* b, std::byte* c, std::byte*) {
    const auto size = [](int64_t value) { return static_cast<blasint>(value); };
    const SerialScope serial;
    gemm(CblasRowMajor, s.aColumn == 1 ? CblasNoTrans : CblasTrans,
         s.bColumn == 1 ? CblasNoTrans : CblasTrans, size(s.m), size(s.n), size(s.k), T{1},
         reinterpret_cast<const T*>(a), size(aStride), reinterpret_cast<const T*>(b), size(bStride),
         T{0}, reinterpret_cast<T*>(c), size(s.cRow));
  };
  return {.run = run, .allocates = true};
}

}  // namespace

Product libraryProduct(const ProductShape& shape) {
  if (shape.dtype == DataType::DOUBLE) return blasProduct<double>(shape, cblas_dgemm);
  Product product = tryOnednn([&] { return onednnProduct(shape); });
  return product.run ? product : blasProduct<float>(shape, cblas_sgemm);
}

}  // namespace tapeless::kernels
