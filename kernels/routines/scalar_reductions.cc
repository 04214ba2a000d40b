// Reductions of integers and BOOL, as plain loops.

#include <cstring>

#include "core/scalar_math.h"
#include "core/visit_data_type.h"
#include "kernels/routines/reduction_steps.h"
#include "kernels/routines/scalar_loop.h"
#include "kernels/routines/tables.h"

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

/// Columns of BOOL combine bit by bit, so eight of them go at once.
template <bool kAny>
void combineEachColumn(const void* block, int64_t rows, int64_t columns, void* totals) {
  const auto combine = [&]<class Word>(int64_t column, Word total) {
    std::memcpy(&total, static_cast<const char*>(totals) + column, sizeof(Word));
    for (int64_t r = 0; r < rows; ++r) {
      Word next;
      std::memcpy(&next, static_cast<const char*>(block) + r * columns + column, sizeof(Word));
      total = kAny ? total | next : total & next;
    }
    std::memcpy(static_cast<char*>(totals) + column, &total, sizeof(Word));
  };
  int64_t column = 0;
  for (; column + 8 <= columns; column += 8) combine(column, uint64_t{});
  for (; column < columns; ++column) combine(column, uint8_t{});
}

template <Reduction kReduction, class T, auto kCombine>
ReduceRoutines loops(DataType dtype) {
  if constexpr (std::same_as<T, bool>) {
    constexpr bool kAny = kReduction == Reduction::Max;
    return {dtype, startTotals<kReduction, T>, searchEachRow<kAny>, combineEachColumn<kAny>};
  } else {
    return {dtype, startTotals<kReduction, T>, eachRow<T, kCombine>, eachColumn<T, kCombine>};
  }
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
