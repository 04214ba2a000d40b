#include "kernels/sparse/compressed_rows.h"

#include <algorithm>
#include <array>

#define HWY_TARGET_INCLUDE "kernels/sparse/compressed_rows.cc"
#include "kernels/routines/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapeless::kernels::HWY_NAMESPACE {
namespace {

/// A sum of a long row is rounded once for each block, and not once for each term.
constexpr int64_t kTermsAtOnce = 256;

/// One row times kVectors vectors of columns, each of which `load(place)` reads.
template <int kVectors, class V, class Load>
HWY_INLINE std::array<V, kVectors> sumOfTerms(const CompressedRows& matrix, int64_t entry,
                                              int64_t end, const Lane<V>* x, int64_t width,
                                              const Load& load) {
  const auto* values = static_cast<const Lane<V>*>(matrix.values);
  const auto sumUpTo = [&](int64_t stop) HWY_ATTR {
    std::array<V, kVectors> sums;
    for (V& sum : sums) sum = splat<V>(0);
    for (; entry < stop; ++entry) {
      const Lane<V>* row = x + matrix.columns[entry] * width;
      HWY_UNROLL(4)
      for (int i = 0; i < kVectors; ++i) {
        sums[i] = hn::MulAdd(splat<V>(values[entry]), load(row + i * kLanes<V>), sums[i]);
      }
    }
    return sums;
  };
  std::array<V, kVectors> totals = sumUpTo(std::min(end, entry + kTermsAtOnce));
  while (HWY_UNLIKELY(entry < end)) {
    const std::array<V, kVectors> sums = sumUpTo(std::min(end, entry + kTermsAtOnce));
    for (int i = 0; i < kVectors; ++i) totals[i] = hn::Add(totals[i], sums[i]);
  }
  return totals;
}

template <class T>
void timesVector(const CompressedRows matrix, const T* x, int64_t first, int64_t end, T* product) {
  const auto* values = static_cast<const T*>(matrix.values);
  int64_t entry = matrix.starts[first];
  const auto sumUpTo = [&](int64_t stop) HWY_ATTR {
    T even = 0;
    T odd = 0;
    for (; entry + 1 < stop; entry += 2) {
      even += values[entry] * x[matrix.columns[entry]];
      odd += values[entry + 1] * x[matrix.columns[entry + 1]];
    }
    if (entry < stop) even += values[entry] * x[matrix.columns[entry]];
    entry = stop;
    return even + odd;
  };
  for (int64_t row = first; row < end; ++row) {
    const int64_t stop = matrix.starts[row + 1];
    if (HWY_LIKELY(stop - entry <= kTermsAtOnce)) {
      product[row] = sumUpTo(stop);
      continue;
    }
    double total = 0;
    // NOLINTNEXTLINE(bugprone-infinite-loop): `sumUpTo` moves `entry` on.
    while (entry < stop) total += sumUpTo(std::min(stop, entry + kTermsAtOnce));
    product[row] = static_cast<T>(total);
  }
}

template <class T>
void timesMatrix(const CompressedRows& matrix, const T* x, int64_t width, int64_t row, T* out) {
  using V = Vector<T>;
  constexpr int kWide = 4;
  const int64_t entry = matrix.starts[row];
  const int64_t end = matrix.starts[row + 1];
  const auto whole = [](const T* from) HWY_ATTR { return hn::LoadU(kTag<V>, from); };
  int64_t column = 0;
  for (; column + kWide * kLanes<V> <= width; column += kWide * kLanes<V>) {
    const auto sums = sumOfTerms<kWide, V>(matrix, entry, end, x + column, width, whole);
    for (int i = 0; i < kWide; ++i) hn::StoreU(sums[i], kTag<V>, out + column + i * kLanes<V>);
  }
  for (; column + kLanes<V> <= width; column += kLanes<V>) {
    hn::StoreU(sumOfTerms<1, V>(matrix, entry, end, x + column, width, whole)[0], kTag<V>,
               out + column);
  }
  if (column == width) return;
  const auto rest = static_cast<size_t>(width - column);
  const auto partial = [rest](const T* from) HWY_ATTR { return hn::LoadN(kTag<V>, from, rest); };
  hn::StoreN(sumOfTerms<1, V>(matrix, entry, end, x + column, width, partial)[0], kTag<V>,
             out + column, rest);
}

template <class T>
void writeRows(const CompressedRows& matrix, const void* x, int64_t width, int64_t first,
               int64_t end, void* product) {
  const auto* in = static_cast<const T*>(x);
  auto* out = static_cast<T*>(product);
  if (width == 1) return timesVector(matrix, in, first, end, out);
  for (int64_t row = first; row < end; ++row) {
    timesMatrix(matrix, in, width, row, out + row * width);
  }
}

SparseRows sparseRows(DataType dtype) {
  return dtype == DataType::FLOAT ? writeRows<float> : writeRows<double>;
}

}  // namespace
}  // namespace tapeless::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapeless::kernels {

HWY_EXPORT(sparseRows);

SparseRows findSparseRows(DataType dtype) { return HWY_DYNAMIC_DISPATCH(sparseRows)(dtype); }

}  // namespace tapeless::kernels
#endif
