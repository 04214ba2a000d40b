// The innermost loop of a matrix product: a few rows of a few vectors of C, held in registers.

#include <algorithm>
#include <array>
#include <utility>

#include "kernels/matmul/product.h"
#include "kernels/routines/vectors-inl.h"
#include "tapeless/kernels/kernel.h"

#if defined(TAPELESS_KERNELS_MATMUL_REGISTER_BLOCK_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPELESS_KERNELS_MATMUL_REGISTER_BLOCK_INL_H
#undef TAPELESS_KERNELS_MATMUL_REGISTER_BLOCK_INL_H
#else
#define TAPELESS_KERNELS_MATMUL_REGISTER_BLOCK_INL_H
#endif

HWY_BEFORE_NAMESPACE();
namespace tapeless::kernels::HWY_NAMESPACE {

/// `kBlockRows` rows of this many vectors, with one row of B, fill the registers.
inline constexpr int kPanelVectors = kRegisters >= 32 ? 4 : 2;

/// How two vectors are multiplied, if each lane is a number.
template <class T>
struct PlainTerms {
  using Value = T;
  static constexpr int64_t kPerLane = 1;

  static HWY_INLINE Vector<T> mulAdd(Vector<T> a, Vector<T> b, Vector<T> sum) {
    return hn::MulAdd(a, b, sum);
  }
};

/// The same, if the bits of each lane are two BFLOAT16 terms.
struct PairedTerms {
  using Value = float;
  using V = Vector<float>;
  using Words = Vector<uint32_t>;
  static constexpr int64_t kPerLane = 2;

  static HWY_INLINE V pair(V first, V second) {
    const Words low = hn::ShiftRight<16>(roundedToBFloat16(first));
    return hn::BitCast(kTag<V>, hn::Or(low, upperHalves(roundedToBFloat16(second))));
  }

  static HWY_INLINE V mulAdd(V a, V b, V sum) {
#if HWY_TARGET == HWY_AVX3
    // As assembly it needs no build for a further instruction set. The caller has asked the CPU.
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
    return sum;
#else
    const Words x = hn::BitCast(kTag<Words>, a);
    const Words y = hn::BitCast(kTag<Words>, b);
    sum =
        hn::MulAdd(hn::BitCast(kTag<V>, upperHalves(x)), hn::BitCast(kTag<V>, upperHalves(y)), sum);
    return hn::MulAdd(hn::BitCast(kTag<V>, hn::ShiftLeft<16>(x)),
                      hn::BitCast(kTag<V>, hn::ShiftLeft<16>(y)), sum);
#endif
  }

 private:
  static HWY_INLINE Words upperHalves(Words x) { return hn::And(x, splat<Words>(0xFFFF0000)); }
};

/// How the operands of a register block lie. B is read in whole vectors, whatever `width` is.
struct BlockLayout {
  int64_t depth;  ///< In lanes.
  int64_t aRow, aColumn, bRow, cRow;
  int64_t width;  ///< The columns of C.
  bool accumulates;
  bool subtracts = false;
  /// If there is one, the panel that comes next, as deep as this one. It is fetched meanwhile.
  const void* next = nullptr;
  /// After each `run` terms, A goes on so many elements further.
  int64_t run = INT64_MAX;
  int64_t gap = 0;
};

/// What a register block fetches into the cache: `step` bytes further for each term.
struct Lookahead {
  const char* from;
  int64_t step;
};

/// total + sum, or total - sum.
template <class V>
HWY_INLINE V accumulated(V total, V sum, bool subtracts) {
  return hn::MulAdd(sum, splat<V>(subtracts ? -1 : 1), total);
}

template <class T>
static HWY_NOINLINE void storeRagged(const BlockLayout& s, const T* sums, int64_t rows,
                                     int64_t pitch, T* c) {
  using V = Vector<T>;
  for (; rows > 0; --rows, sums += pitch, c += s.cRow) {
    for (int64_t j = 0; j < s.width; j += kLanes<V>) {
      const auto count = static_cast<size_t>(std::min(kLanes<V>, s.width - j));
      const V sum = hn::Load(kTag<V>, sums + j);
      hn::StoreN(
          s.accumulates ? accumulated(hn::LoadN(kTag<V>, c + j, count), sum, s.subtracts) : sum,
          kTag<V>, c + j, count);
    }
  }
}

template <class Terms, int kRows, int kVectors, class T = typename Terms::Value>
HWY_NOINLINE void multiplyBlock(const BlockLayout& s, const T* a, const T* b, T* c,
                                Lookahead ahead) {
  using V = Vector<T>;
  constexpr int64_t kWidth = kVectors * kLanes<V>;
  const int64_t aRow = s.aRow, aColumn = s.aColumn, bRow = s.bRow, cRow = s.cRow;
  V sums[kRows][kVectors];
  HWY_UNROLL(32)
  for (int i = 0; i < kRows * kVectors; ++i) sums[i / kVectors][i % kVectors] = splat<V>(0);
  HWY_UNROLL(8)
  for (int r = 0; r < kRows; ++r) {
    __builtin_prefetch(c + r * cRow, 1);
    __builtin_prefetch(c + r * cRow + kWidth - 1, 1);
  }

  for (int64_t rest = s.depth; rest > 0; rest -= s.run) {
    HWY_UNROLL(2)
    for (int64_t left = std::min(rest, s.run); left > 0; --left, a += aColumn, b += bRow) {
      __builtin_prefetch(ahead.from, 0, 2);
      ahead.from += ahead.step;
      V row[kVectors];
      HWY_UNROLL(8)
      for (int v = 0; v < kVectors; ++v) row[v] = hn::LoadU(kTag<V>, b + v * kLanes<V>);
      HWY_UNROLL(8)
      for (int r = 0; r < kRows; ++r) {
        const V factor = splat<V>(a[r * aRow]);
        HWY_UNROLL(8)
        for (int v = 0; v < kVectors; ++v) sums[r][v] = Terms::mulAdd(factor, row[v], sums[r][v]);
      }
    }
    if (rest > s.run) a += s.gap;
  }

  HWY_ALIGN T spare[kRows * kWidth];
  const bool isRagged = s.width != kWidth;
  if (s.accumulates && !isRagged) {
    HWY_UNROLL(32)
    for (int i = 0; i < kRows * kVectors; ++i) {
      V& sum = sums[i / kVectors][i % kVectors];
      sum = accumulated(hn::LoadU(kTag<V>, c + i / kVectors * cRow + i % kVectors * kLanes<V>), sum,
                        s.subtracts);
    }
  }
  T* to = isRagged ? spare : c;
  const int64_t pitch = isRagged ? kWidth : cRow;
  HWY_UNROLL(32)
  for (int i = 0; i < kRows * kVectors; ++i) {
    hn::StoreU(sums[i / kVectors][i % kVectors], kTag<V>,
               to + i / kVectors * pitch + i % kVectors * kLanes<V>);
  }
  if (isRagged) storeRagged(s, spare, kRows, kWidth, c);
}

template <class Terms, int kMostRows, size_t... kIndex>
constexpr auto blockTable(std::index_sequence<kIndex...> /*indices*/) {
  return std::array{&multiplyBlock<Terms, kIndex % kMostRows + 1, kIndex / kMostRows + 1>...};
}

/// `rows` rows of one panel of columns.
template <class Terms, int kMostRows = kBlockRows, class T = typename Terms::Value>
void multiplyPanel(const BlockLayout& s, int64_t rows, const T* a, const T* b, T* c) {
  static constexpr auto kBlocks =
      blockTable<Terms, kMostRows>(std::make_index_sequence<kMostRows * kPanelVectors>());
  const auto* ofWidth = &kBlocks[(s.width - 1) / kLanes<Vector<T>> * kMostRows];
  int64_t blocks = ceilDiv(rows, kMostRows);
  Lookahead ahead{reinterpret_cast<const char*>(b), 0};
  if (s.next != nullptr && blocks > 0) {
    ahead = {static_cast<const char*>(s.next), ceilDiv(s.bRow * sizeof(T), blocks)};
  }
  // The blocks share the rows evenly, since a thin one cannot keep the FMA units busy.
  for (; blocks > 0; --blocks) {
    int64_t taken = kMostRows;
    while ((taken - 1) * blocks >= rows) --taken;
    ofWidth[taken - 1](s, a, b, c, ahead);
    ahead.from += ahead.step * s.depth;
    rows -= taken;
    a += taken * s.aRow;
    c += taken * s.cRow;
  }
}

}  // namespace tapeless::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
