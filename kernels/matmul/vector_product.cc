// A block of B that fits the second-level cache meets a few rows of A at a time. Either is packed
// first, unless it is read fast enough where it lies.

#include <algorithm>

#include "kernels/matmul/product.h"

#define HWY_TARGET_INCLUDE "kernels/matmul/vector_product.cc"
#include "kernels/matmul/packing-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapeless::kernels::HWY_NAMESPACE {
namespace {

/// The dot products of `x` with `kCount` vectors that lie `yStride` apart.
template <class T, int kCount>
void dots(const T* x, const T* y, int64_t yStride, int64_t length, T* out, int64_t outStride,
          const ProductShape& s) {
  const hn::ScalableTag<T> d;
  constexpr int64_t kStep = kLanes<Vector<T>>;
  constexpr int64_t kLongestSum = 4096;  // Bounds the rounding error.
  double totals[kCount];
  for (int j = 0; j < kCount; ++j) totals[j] = s.accumulates ? out[j * outStride] : 0;
  for (int64_t i = 0; i < length;) {
    const int64_t end = std::min(length, i + kLongestSum);
    hn::Vec<decltype(d)> sums[kCount];
    const auto tail = static_cast<size_t>((end - i) % kStep);
    HWY_UNROLL(4)
    for (int j = 0; j < kCount; ++j) {
      sums[j] = hn::Mul(hn::LoadN(d, x + i, tail), hn::LoadN(d, y + j * yStride + i, tail));
    }
    for (i += static_cast<int64_t>(tail); i < end; i += kStep) {
      const auto part = hn::LoadU(d, x + i);
      HWY_UNROLL(4)
      for (int j = 0; j < kCount; ++j) {
        sums[j] = hn::MulAdd(part, hn::LoadU(d, y + j * yStride + i), sums[j]);
      }
    }
    HWY_UNROLL(4)
    for (int j = 0; j < kCount; ++j) {
      totals[j] += (s.subtracts ? -1 : 1) * hn::ReduceSum(d, sums[j]);
    }
  }
  for (int j = 0; j < kCount; ++j) out[j * outStride] = static_cast<T>(totals[j]);
}

/// For dense rows of A and dense columns of B, where one of the two has only a few.
template <class T>
void multiplyByDots(const ProductShape& s, const T* a, const T* b, T* c) {
  struct Side {
    const T* data;
    int64_t count, stride, resultStride;
  };
  Side few{a, s.m, s.aRow, s.cRow};
  Side many{b, s.n, s.bColumn, 1};
  if (few.count > many.count) std::swap(few, many);
  for (int64_t j = 0; j < many.count;) {
    const bool four = j + 4 <= many.count;
    for (int64_t i = 0; i < few.count; ++i) {
      T* out = c + i * few.resultStride + j * many.resultStride;
      (four ? dots<T, 4> : dots<T, 1>)(few.data + i * few.stride, many.data + j * many.stride,
                                       many.stride, s.k, out, many.resultStride, s);
    }
    j += four ? 4 : 1;
  }
}

template <class Terms>
class Multiplier {
 public:
  static VectorProduct routines() {
    return {multiply,    pack,   scratchBytes,
            packedBytes, kWidth, packedBytes(kDepth, kColumns) + rowBytes(kRows, kDepth),
            !kIsPlain};
  }

 private:
  using T = typename Terms::Value;
  static constexpr bool kIsPlain = Terms::kPerLane == 1;
  static constexpr int64_t kWidth = kPanelColumns<T>;
  static constexpr int64_t kSize = sizeof(T);
  static constexpr int64_t kDepth = VectorProduct::kDepth;
  static constexpr int64_t kColumns = 1024 / kSize;
  static constexpr int64_t kRows = 8 * kBlockRows;
  /// A packed B of more is unlikely to be in the cache.
  static constexpr size_t kFarBytes = size_t{128} * 1024;

  static int64_t panelSize(int64_t k) { return ceilDiv(k, Terms::kPerLane) * kWidth; }

  static size_t packedBytes(int64_t k, int64_t n) {
    return ceilDiv(n, kWidth) * panelSize(k) * kSize;
  }

  static bool packsPanels(const ProductShape& s) {
    constexpr int64_t kNearBytes = int64_t{64} * 1024;
    constexpr int64_t kCachedBytes = int64_t{256} * 1024;
    // A few rows do not pay for packing a B that stays in the cache.
    const bool hasFewRows = s.m <= 4 || (s.m <= kRows && s.bRow * kSize * kDepth < kCachedBytes);
    const bool isScattered = !hasFewRows && std::min(s.k, kDepth) * s.bRow * kSize > kNearBytes;
    return !kIsPlain || s.bColumn != 1 || isScattered;
  }

  /// Scratch memory holds the panels, and then the rows.
  static size_t panelBytes(const ProductShape& s) {
    if (s.packedRows > 0) return 0;
    const int64_t ragged = s.n % kLanes<Vector<T>>;
    return packedBytes(std::min(s.k, kDepth), packsPanels(s) ? std::min(s.n, kColumns) : ragged);
  }

  static size_t rowBytes(int64_t m, int64_t k) {
    return alignUp(std::min(m, kRows) * pitchOfRows<T>(std::min(k, kDepth)) * kSize);
  }

  static size_t scratchBytes(const ProductShape& s) {
    return alignUp(panelBytes(s) + (packsRows(s) ? rowBytes(s.m, s.k) : 0));
  }

  static void pack(const ProductShape& s, const void* b, void* packed) {
    packPanels<Terms>(Matrix<T>{static_cast<const T*>(b), s.k, s.n, s.bRow, s.bColumn},
                      static_cast<T*>(packed), panelSize(s.k));
  }

  /// Where the panels of a block of B are.
  struct Panels {
    const T* first;
    int64_t stride, rowStride;
    const T* ragged = nullptr;  ///< A copy of the last, if it cannot be read in whole vectors.
    /// For a B that comes from far away, the first panel of the next block.
    const T* following = nullptr;
  };

  static Panels panelsOf(const ProductShape& s, const Matrix<T>& b, T* scratch) {
    if (packsPanels(s)) {
      packPanels<Terms>(b, scratch, panelSize(b.rows));
      return {scratch, panelSize(b.rows), kWidth};
    }
    if (b.columns % kLanes<Vector<T>> == 0) return {b.data, kWidth, b.rowStride};
    copyPanels(b.part(0, b.columns / kWidth * kWidth, b.rows, kWidth), scratch, 0);
    return {b.data, kWidth, b.rowStride, scratch};
  }

  static bool packsRows(const ProductShape& s) {
    // Rows that are a multiple of this apart compete for the same few places in the caches.
    constexpr int64_t kClashingBytes = 2048;
    constexpr int64_t kNearBytes = int64_t{128} * 1024;
    if (!kIsPlain) return true;
    if (s.n <= kWidth || s.aRun > 0) return false;
    if (s.aColumn == 1) return s.m > kBlockRows && s.aRow * kSize % kClashingBytes == 0;
    return std::min(s.k, kDepth) * s.aColumn * kSize > kNearBytes;
  }

  /// The terms are cut evenly, and so that no cut lies within a short run.
  static int64_t depthOf(const ProductShape& s) {
    if (s.k <= kDepth) return s.k;
    const int64_t step = s.aRun > 0 ? std::min(s.aRun, kDepth) : 8;
    return roundUp(ceilDiv(s.k, ceilDiv(s.k, kDepth / step * step)), step);
  }

  static void multiplyBlocks(const ProductShape& s, const T* a, const T* b, T* c, T* scratch) {
    const Matrix<T> left{a, s.m, s.k, s.aRow, s.aColumn};
    const Matrix<T> right{b, s.k, s.n, s.bRow, s.bColumn};
    const int64_t depth = depthOf(s);
    T* rows = packsRows(s) ? scratch + panelBytes(s) / kSize : nullptr;
    for (int64_t column = 0; column < s.n; column += kColumns) {
      const int64_t columns = std::min(kColumns, s.n - column);
      for (int64_t term = 0; term < s.k; term += depth) {
        const int64_t stride = panelSize(s.packedRows);
        Panels panels = s.packedRows > 0
                            ? Panels{b + column / kWidth * stride + panelSize(term), stride, kWidth}
                            : panelsOf(s, right.part(term, column, depth, columns), scratch);
        if (s.packedRows > 0 && packedBytes(s.k, s.n) > kFarBytes) {
          const bool goesDeeper = term + depth < s.k;
          const int64_t nextColumn = column + kColumns < s.n ? column + kColumns : column;
          panels.following =
              goesDeeper ? panels.first + panelSize(depth) : b + nextColumn / kWidth * stride;
        }
        for (int64_t row = 0; row < s.m; row += kRows) {
          Matrix<T> part = left.part(row, term, kRows, depth);
          if (s.aRun > 0) part.data += term / s.aRun * s.aGap;
          if (rows != nullptr) {
            packRows<Terms>(part, rows);
            part = {rows, part.rows, part.columns, pitchOfRows<T>(part.columns), 1};
          }
          multiplyRows(part, panels, columns, c + row * s.cRow + column, s, term > 0);
          panels.following = nullptr;
        }
      }
    }
  }

  static void multiplyRows(const Matrix<T>& a, const Panels& b, int64_t columns, T* c,
                           const ProductShape& s, bool continues) {
    BlockLayout layout{ceilDiv(a.columns, Terms::kPerLane),
                       a.rowStride,
                       a.columnStride,
                       b.rowStride,
                       s.cRow,
                       kWidth,
                       s.accumulates || continues,
                       s.subtracts};
    if (s.aRun > 0) {
      layout.run = s.aRun;
      layout.gap = s.aGap;
    }
    const T* panel = b.first;
    for (; columns > 0; columns -= kWidth, panel += b.stride, c += kWidth) {
      layout.width = std::min(columns, kWidth);
      if (columns < kWidth && b.ragged != nullptr) {
        panel = b.ragged;
        layout.bRow = kWidth;
      }
      layout.next = columns > kWidth && b.following != nullptr ? panel + b.stride : b.following;
      multiplyPanel<Terms>(layout, a.rows, a.data, panel, c);
    }
  }

  /// One row needs wider blocks to keep the FMA units busy. Gives the columns that it has done.
  static int64_t multiplyWideRow(const ProductShape& s, const T* a, const T* b, T* c) {
    constexpr int kVectors = 8;
    constexpr int64_t kWide = kVectors * kLanes<Vector<T>>;
    const int64_t columns = s.n / kWide * kWide;
    for (int64_t term = 0; term < s.k; term += kDepth) {
      const BlockLayout layout{
          std::min(kDepth, s.k - term), 0,          s.aColumn, s.bRow, 0, kWide,
          s.accumulates || term > 0,    s.subtracts};
      for (int64_t j = 0; j < columns; j += kWide) {
        multiplyBlock<Terms, 1, kVectors>(layout, a + term * s.aColumn, b + term * s.bRow + j,
                                          c + j, {reinterpret_cast<const char*>(a), 0});
      }
    }
    return columns;
  }

  /// The same for a packed B, where such a block spans several panels.
  static int64_t multiplyPackedRow(const ProductShape& s, const T* a, const T* b, T* c) {
    using V = Vector<T>;
    constexpr int kVectors = 8;
    constexpr int64_t kWide = kVectors * kLanes<V>;
    const int64_t columns = s.n / kWide * kWide;
    const int64_t stride = panelSize(s.packedRows);
    for (int64_t j = 0; j < columns; j += kWide) {
      const T* row = b + j / kWidth * stride;
      for (int64_t term = 0; term < s.k; term += kDepth) {
        V sums[kVectors];
        HWY_UNROLL(8)
        for (V& sum : sums) sum = splat<V>(0);
        for (int64_t i = term; i < std::min(term + kDepth, s.k); ++i, row += kWidth) {
          const V factor = splat<V>(a[i * s.aColumn]);
          HWY_UNROLL(8)
          for (int v = 0; v < kVectors; ++v) {
            const T* part = row + v / kPanelVectors * stride + v % kPanelVectors * kLanes<V>;
            sums[v] = hn::MulAdd(factor, hn::LoadU(kTag<V>, part), sums[v]);
          }
        }
        HWY_UNROLL(8)
        for (int v = 0; v < kVectors; ++v) {
          T* to = c + j + v * kLanes<V>;
          const bool adds = s.accumulates || term > 0;
          hn::StoreU(adds ? accumulated(hn::LoadU(kTag<V>, to), sums[v], s.subtracts) : sums[v],
                     kTag<V>, to);
        }
      }
    }
    return columns;
  }

  /// With one term, all the time goes into writing C, which is fastest from start to end.
  static void multiplyOuter(const ProductShape& s, const T* a, const T* b, T* c) {
    using V = Vector<T>;
    for (int64_t i = 0; i < s.m; ++i, c += s.cRow) {
      const V factor = splat<V>(a[i * s.aRow]);
      for (int64_t j = 0; j < s.n; j += kLanes<V>) {
        const int64_t at = std::min(j, s.n - kLanes<V>);
        hn::StoreU(hn::MulAdd(factor, hn::LoadU(kTag<V>, b + at), splat<V>(0)), kTag<V>, c + at);
      }
    }
  }

  static void multiply(const ProductShape& shape, const void* left, const void* right, void* result,
                       void* scratch) {
    const auto* a = static_cast<const T*>(left);
    const auto* b = static_cast<const T*>(right);
    auto* c = static_cast<T*>(result);
    ProductShape s = shape;
    if constexpr (kIsPlain) {
      if (s.packedRows == 0 && s.aColumn == 1 && s.bRow == 1 && std::min(s.m, s.n) <= 4 &&
          s.k >= 8) {
        return multiplyByDots(s, a, b, c);
      }
      if (s.packedRows == 0 && s.k == 1 && s.bColumn == 1 && s.n >= kWidth && !s.accumulates) {
        return multiplyOuter(s, a, b, c);
      }
      if (s.packedRows == 0 && s.m == 1 && s.bColumn == 1) {
        const int64_t done = multiplyWideRow(s, a, b, c);
        s.n -= done;
        b += done;
        c += done;
      } else if (s.packedRows > 0 && s.m == 1 && s.aRun == 0) {
        const int64_t done = multiplyPackedRow(s, a, b, c);
        s.n -= done;
        b += done / kWidth * panelSize(s.packedRows);
        c += done;
      }
    }
    multiplyBlocks(s, a, b, c, static_cast<T*>(scratch));
  }
};

VectorProduct plainProduct(DataType dtype) {
  return dtype == DataType::FLOAT ? Multiplier<PlainTerms<float>>::routines()
                                  : Multiplier<PlainTerms<double>>::routines();
}

/// With the CPU's own instruction, or else imitated in the baseline.
VectorProduct pairedProduct() {
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_STATIC_TARGET
  return Multiplier<PairedTerms>::routines();
#else
  return {};
#endif
}

}  // namespace
}  // namespace tapeless::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapeless::kernels {

HWY_EXPORT(plainProduct);
HWY_EXPORT(pairedProduct);

bool hasBFloat16Products() {
#if HWY_TARGETS & HWY_AVX3
  return (hwy::SupportedTargets() & HWY_AVX3) != 0 && __builtin_cpu_supports("avx512bf16") != 0;
#else
  return false;
#endif
}

VectorProduct VectorProduct::find(DataType dtype, bool bfloat16) {
  if (!bfloat16 || dtype != DataType::FLOAT) return HWY_DYNAMIC_DISPATCH(plainProduct)(dtype);
  return hasBFloat16Products() ? HWY_DYNAMIC_DISPATCH(pairedProduct)()
                               : HWY_STATIC_DISPATCH(pairedProduct)();
}

}  // namespace tapeless::kernels
#endif
