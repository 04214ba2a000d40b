#include <algorithm>

#include "kernels/narrow/byte_routines.h"

#define HWY_TARGET_INCLUDE "kernels/narrow/byte_vectors.cc"
#include "kernels/matmul/register_block-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapeless::kernels::HWY_NAMESPACE {
namespace {

using Pairs = Vector<int32_t>;
using Shorts = Vector<int16_t>;
constexpr int64_t kPairs = kLanes<Pairs>;
constexpr int64_t kBytePanelColumns = kPanelVectors * kPairs;

struct ShortTerms {
  using Value = int32_t;
  static HWY_INLINE Pairs mulAdd(Pairs a, Pairs b, Pairs sum) {
    return hn::Add(sum, hn::WidenMulPairwiseAdd(kTag<Pairs>, hn::BitCast(kTag<Shorts>, a),
                                                hn::BitCast(kTag<Shorts>, b)));
  }
};

#if HWY_TARGET == HWY_AVX3
/// The same in one instruction, which as assembly needs no build for a further instruction set.
struct FusedShortTerms {
  using Value = int32_t;
  static HWY_INLINE Pairs mulAdd(Pairs a, Pairs b, Pairs sum) {
    asm("vpdpwssd %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
    return sum;
  }
};
#endif

template <class T>
int16_t centred(const Bytes& x, int64_t row, int64_t column) {
  return static_cast<int16_t>(static_cast<T>(x.data[row * x.stride + column]) -
                              static_cast<T>(x.zeros[x.hasZeroForEachColumn ? column : 0]));
}

template <class T>
void widenRowsOf(const Bytes& a, int32_t* to, int64_t pitch) {
  const Shorts zero = splat<Shorts>(static_cast<T>(*a.zeros));
  for (int64_t row = 0; row < a.rows; ++row) {
    const T* from = reinterpret_cast<const T*>(a.data) + row * a.stride;
    auto* shorts = reinterpret_cast<int16_t*>(to + row * pitch);
    int64_t i = 0;
    for (; i + kLanes<Shorts> <= a.columns; i += kLanes<Shorts>) {
      const auto bytes = hn::LoadU(kTag<VectorLike<T, Shorts>>, from + i);
      hn::StoreU(hn::Sub(hn::PromoteTo(kTag<Shorts>, bytes), zero), kTag<Shorts>, shorts + i);
    }
    for (; i < roundUp(a.columns, 2); ++i) {
      const int16_t term = i < a.columns ? centred<T>(a, row, i) : int16_t{0};
      hwy::CopyBytes<sizeof(term)>(&term, shorts + i);
    }
  }
}

/// Element i of each of two rows becomes pair i.
template <class T>
HWY_INLINE Shorts pairsOf(const uint8_t* first, const uint8_t* second) {
  using Both = VectorLike<T, Shorts>;
  const auto load = [](const uint8_t* from) HWY_ATTR {
    return hn::ResizeBitCast(kTag<Both>, hn::LoadU(kTag<VectorLike<uint8_t, Pairs>>, from));
  };
  return hn::PromoteTo(kTag<Shorts>,
                       hn::InterleaveWholeLower(kTag<Both>, load(first), load(second)));
}

/// Pads with zeros the columns from `first` on of the pairs from `firstPair` on.
template <class T>
void widenEdge(const Bytes& b, int64_t firstPair, int64_t first, int32_t* to) {
  const int64_t pairs = ceilDiv(b.rows, 2);
  for (int64_t pair = firstPair; pair < pairs; ++pair) {
    for (int64_t column = first; column < roundUp(b.columns, kBytePanelColumns); ++column) {
      int16_t terms[2] = {};
      for (int64_t i = 0; i < 2 && 2 * pair + i < b.rows && column < b.columns; ++i) {
        terms[i] = centred<T>(b, 2 * pair + i, column);
      }
      const int64_t panel = column / kBytePanelColumns;
      hwy::CopyBytes<sizeof(terms)>(
          terms, to + (panel * pairs + pair) * kBytePanelColumns + column % kBytePanelColumns);
    }
  }
}

template <class T>
void widenPanelsOf(const Bytes& b, int32_t* to) {
  constexpr int64_t kRowsAhead = 16;
  // A cache line of each row at a time, with its zeros in registers.
  constexpr int64_t kVectors = kAlignment / kPairs;
  const int64_t panelSize = ceilDiv(b.rows, 2) * kBytePanelColumns;
  const int64_t whole = b.columns / kPairs * kPairs;
  const int64_t stride = b.stride;
  for (int64_t first = 0; first < whole; first += kVectors * kPairs) {
    const int64_t count = std::min(kVectors, (whole - first) / kPairs);
    Shorts zeros[kVectors];
    for (int64_t v = 0; v < kVectors; ++v) {
      const uint8_t* own = b.zeros + (b.hasZeroForEachColumn && v < count ? first + v * kPairs : 0);
      zeros[v] =
          b.hasZeroForEachColumn ? pairsOf<T>(own, own) : splat<Shorts>(static_cast<T>(*own));
    }
    const uint8_t* from = b.data + first;
    int32_t* out = to + first / kBytePanelColumns * panelSize;
    for (int64_t left = b.rows / 2; left > 0; --left, from += 2 * stride) {
      __builtin_prefetch(from + kRowsAhead * stride);
      __builtin_prefetch(from + (kRowsAhead + 1) * stride);
      HWY_UNROLL(16)
      for (int64_t v = 0; v < kVectors; ++v) {
        if (v == count) break;
        const Shorts pairs =
            hn::Sub(pairsOf<T>(from + v * kPairs, from + stride + v * kPairs), zeros[v]);
        hn::StoreU(hn::BitCast(kTag<Pairs>, pairs), kTag<Pairs>,
                   out + v / kPanelVectors * panelSize + v % kPanelVectors * kPairs);
      }
      out += kBytePanelColumns;
    }
  }
  widenEdge<T>(b, 0, whole, to);
  widenEdge<T>(b, b.rows / 2, 0, to);
}

void widenRows(const Bytes& a, int32_t* to, int64_t pitch) {
  (a.isSigned ? widenRowsOf<int8_t> : widenRowsOf<uint8_t>)(a, to, pitch);
}

void widenPanels(const Bytes& b, int32_t* to) {
  (b.isSigned ? widenPanelsOf<int8_t> : widenPanelsOf<uint8_t>)(b, to);
}

template <class Terms>
void multiplyPairs(const int32_t* a, int64_t pitch, int64_t rows, const int32_t* panel,
                   int64_t pairs, int64_t columns, int32_t* c, int64_t cRow, bool accumulates) {
  multiplyPanel<Terms>({pairs, pitch, 1, kBytePanelColumns, cRow, columns, accumulates}, rows, a,
                       panel, c);
}

ByteRoutines byteRoutines() {
  ByteRoutines routines{widenRows, widenPanels, multiplyPairs<ShortTerms>, kBytePanelColumns};
#if HWY_TARGET == HWY_AVX3
  if (__builtin_cpu_supports("avx512vnni") != 0) routines.multiply = multiplyPairs<FusedShortTerms>;
#endif
  return routines;
}

}  // namespace
}  // namespace tapeless::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapeless::kernels {

HWY_EXPORT(byteRoutines);

ByteRoutines ByteRoutines::find() { return HWY_DYNAMIC_DISPATCH(byteRoutines)(); }

}  // namespace tapeless::kernels
#endif
