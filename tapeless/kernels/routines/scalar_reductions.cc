// Reductions of integers and BOOL, as plain loops.

#include <cstring>

#include "tapeless/core/scalar_math.h"
#include "tapeless/core/visit_data_type.h"
#include "tapeless/kernels/routines/reduction_internal.h"
#include "tapeless/kernels/routines/scalar_loop_internal.h"
#include "tapeless/kernels/routines/tables_internal.h"

namespace tapeless::kernels {
namespace {

template <class T, auto kCombine>
void eachRow(const void* block, int64_t rows, int64_t columns, void* totals) {
  const auto* row = static_cast<const T*>(block);
  for (int64_t r = 0; r < rows; ++r, row += columns) {
    T total = static_cast<T*>(totals)[r];
    for (int64_t c = 0; c < columns; ++c) total = kCombine(total, row[c]);
    static_cast<T*>(totals)[r] = total;
  }
}

template <class T, auto kCombine>
void eachColumn(const void* block, int64_t rows, int64_t columns, void* totals) {
  const auto* row = static_cast<const T*>(block);
  auto* total = static_cast<T*>(totals);
  for (int64_t r = 0; r < rows; ++r, row += columns) {
    for (int64_t c = 0; c < columns; ++c) total[c] = kCombine(total[c], row[c]);
  }
}

/// One true decides the maximum of a row of BOOL, and one false its minimum.
template <bool kDecisive>
void searchEachRow(const void* block, int64_t rows, int64_t columns, void* totals) {
  for (int64_t r = 0; r < rows && columns > 0; ++r) {
    const bool* row = static_cast<const bool*>(block) + r * columns;
    if (std::memchr(row, kDecisive ? 1 : 0, columns) == nullptr) continue;
    static_cast<bool*>(totals)[r] = kDecisive;
  }
}

template <Reduction kReduction, class T, auto kCombine>
ReduceRoutines loops(DataType dtype) {
  const auto rows =
      std::same_as<T, bool> ? searchEachRow<kReduction == Reduction::Max> : eachRow<T, kCombine>;
  return {dtype, startTotals<kReduction, T>, rows, eachColumn<T, kCombine>};
}

}  // namespace

ReduceRoutines findScalarReduce(Reduction reduction, DataType dtype) {
  return visitDataType(dtype, [&]<class T>() -> ReduceRoutines {
    using enum Reduction;
    if constexpr (std::integral<T>) {
      if (reduction == Max) return loops<Max, T, scalar::max<T>>(dtype);
      if (reduction == Min) return loops<Min, T, scalar::min<T>>(dtype);
    }
    if constexpr (Integer<T>) {
      using Bits = SameBits<T>;
      if (reduction == Sum) return loops<Sum, Bits, scalar::add<Bits>>(dtype);
      if (reduction == Prod) return loops<Prod, Bits, scalar::mul<Bits>>(dtype);
    }
    return {};
  });
}

}  // namespace tapeless::kernels
