#include "instruction_set.h"

#include <catch2/catch_test_macros.hpp>

#include "kernels/matmul/product.h"

namespace tapeless::kernels {

#if HWY_ARCH_X86_64
TEST_CASE("the widest instruction set of the CPU is used, and the tests reach each one") {
  const int64_t widest = VectorProduct::find(DataType::FLOAT).panelColumns;
  const bool hasAvx512 = __builtin_cpu_supports("avx512vl") != 0;
  CHECK(hasBFloat16Products() == (hasAvx512 && __builtin_cpu_supports("avx512bf16") != 0));

  std::vector<int64_t> widths;
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    widths.push_back(VectorProduct::find(DataType::FLOAT).panelColumns);
    if (target != HWY_AVX3) CHECK_FALSE(hasBFloat16Products());
  }
  hwy::SetSupportedTargetsForTest(0);
  CHECK(widths.size() == (hasAvx512 ? 3 : __builtin_cpu_supports("avx2") != 0 ? 2 : 1));
  CHECK(widths.front() == widest);
  for (size_t i = 1; i < widths.size(); ++i) CHECK(widths[i] < widths[i - 1]);
}
#endif

}  // namespace tapeless::kernels
