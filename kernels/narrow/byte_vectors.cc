#include <algorithm>

#include "kernels/narrow/byte_routines.h"

#define HWY_TARGET_INCLUDE "kernels/narrow/byte_vectors.cc"
#include "kernels/matmul/register_block-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapeless::kernels::HWY_NAMESPACE {
namespace {

using Lanes = Vector<int32_t>;
using Shorts = Vector<int16_t>;
using Unsigned = Vector<uint8_t>;
using Signed = Vector<int8_t>;
using BytesOfLanes = VectorLike<uint8_t, Lanes>;
constexpr int64_t kStep = kLanes<Lanes>;
constexpr int64_t kWidth = kPanelVectors * kStep;

/// Four terms in each lane. Two products are added in 16 bits, where they saturate unless B's codes
/// lie within 64 of 0.
struct NarrowQuads {
  using Value = int32_t;
  static constexpr int kRows = kRegisters >= 32 ? kBlockRows : kBlockRows - 1;
  static HWY_INLINE Lanes mulAdd(Lanes a, Lanes b, Lanes sum) {
    const Shorts halves = hn::SatWidenMulPairwiseAdd(kTag<Shorts>, hn::BitCast(kTag<Unsigned>, a),
                                                     hn::BitCast(kTag<Signed>, b));
    return hn::Add(sum, hn::WidenMulPairwiseAdd(kTag<Lanes>, halves, splat<Shorts>(1)));
  }
};

/// Two terms of 16 bits in each lane, for a B whose codes need all eight.
struct WidePairs {
  using Value = int32_t;
  static constexpr int kRows = kBlockRows;
  static HWY_INLINE Lanes mulAdd(Lanes a, Lanes b, Lanes sum) {
    return hn::Add(sum, hn::WidenMulPairwiseAdd(kTag<Lanes>, hn::BitCast(kTag<Shorts>, a),
                                                hn::BitCast(kTag<Shorts>, b)));
  }
};

#if HWY_TARGET == HWY_AVX3
/// Four terms of any size. As assembly it needs no build for a further instruction set.
struct FusedQuads {
  using Value = int32_t;
  static constexpr int kRows = kBlockRows;
  static HWY_INLINE Lanes mulAdd(Lanes a, Lanes b, Lanes sum) {
    asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
    return sum;
  }
};
#endif

// A packed B starts with whether it is narrow enough for `NarrowQuads`. Its panels follow. Each has
// the middles of its columns, the sums of their codes, and then a row of lanes for each four terms.

constexpr int64_t kHeadLanes = kAlignment / sizeof(int32_t);

int64_t panelSizeOf(const ByteMatrix& b) { return (2 + ceilDiv(b.rows, 4)) * kWidth; }

size_t packedBytes(const ByteMatrix& b) {
  return alignUp((kHeadLanes + ceilDiv(b.columns, kWidth) * panelSizeOf(b)) * sizeof(int32_t));
}

/// Where the lanes of a column begin.
int64_t placeOf(const ByteMatrix& b, int64_t column) {
  return kHeadLanes + column / kWidth * panelSizeOf(b) + column % kWidth;
}

/// Packs one vector of columns, and says whether they are narrow.
bool packColumns(const ByteMatrix& b, const uint8_t* from, int64_t count, int32_t* to) {
  const auto rowAt = [&](int64_t row) HWY_ATTR {
    const uint8_t* at = from + row * b.columns;
    return hn::Xor(count == kStep ? hn::LoadU(kTag<BytesOfLanes>, at)
                                  : hn::LoadN(kTag<BytesOfLanes>, at, count),
                   splat<BytesOfLanes>(b.flip()));
  };
  BytesOfLanes least = rowAt(0);
  BytesOfLanes most = least;
  for (int64_t row = 1; row < b.rows; ++row) {
    least = hn::Min(least, rowAt(row));
    most = hn::Max(most, rowAt(row));
  }
  const Lanes middles = hn::PromoteTo(kTag<Lanes>, hn::AverageRound(least, most));
  Lanes sums = splat<Lanes>(0);
  for (int64_t first = 0; first < b.rows; first += 4) {
    Lanes quads = splat<Lanes>(0);
    for (int i = 0; i < std::min<int64_t>(4, b.rows - first); ++i) {
      const Lanes codes = hn::Sub(hn::PromoteTo(kTag<Lanes>, rowAt(first + i)), middles);
      sums = hn::Add(sums, codes);
      quads = hn::Or(quads, hn::ShiftLeftSame(hn::And(codes, splat<Lanes>(0xFF)), 8 * i));
    }
    hn::StoreU(quads, kTag<Lanes>, to + (2 + first / 4) * kWidth);
  }
  hn::StoreU(middles, kTag<Lanes>, to);
  hn::StoreU(sums, kTag<Lanes>, to + kWidth);
  return hn::AllTrue(kTag<BytesOfLanes>, hn::Le(hn::Sub(most, least), splat<BytesOfLanes>(128)));
}

void pack(const ByteMatrix& b, const uint8_t* from, std::byte* packed) {
  auto* lanes = reinterpret_cast<int32_t*>(packed);
  bool isNarrow = true;
  for (int64_t column = 0; column < roundUp(b.columns, kWidth); column += kStep) {
    const int64_t count = std::clamp<int64_t>(b.columns - column, 0, kStep);
    isNarrow &= packColumns(b, count > 0 ? from + column : from, count, lanes + placeOf(b, column));
  }
  lanes[0] = isNarrow ? 1 : 0;
}

void unpack(const ByteMatrix& b, const std::byte* packed, uint8_t* to) {
  for (int64_t column = 0; column < b.columns; ++column) {
    const int32_t* lanes = reinterpret_cast<const int32_t*>(packed) + placeOf(b, column);
    for (int64_t row = 0; row < b.rows; ++row) {
      const int32_t code = lanes[(2 + row / 4) * kWidth] >> row % 4 * 8 & 0xFF;
      to[row * b.columns + column] = static_cast<uint8_t>(code + lanes[0]) ^ b.flip();
    }
  }
}

/// So many lanes of terms of one panel stay in the first-level cache while the rows pass.
constexpr int64_t kDepth = int64_t{16} * 1024 / sizeof(int32_t) / kWidth;

/// The lanes from one row of A to the next. It keeps rows from competing for places in the cache.
int64_t pitchOf(const ByteMatrix& a, int64_t termsInLane) {
  return (roundUp(a.columns, kAlignment) / termsInLane) | kHeadLanes;
}

// Scratch memory holds a widened part of a panel, the sums of A's rows, and those rows.

size_t scratchBytes(const ByteMatrix& a) {
  return alignUp((kDepth * kWidth + roundUp(a.rows, kHeadLanes) + a.rows * pitchOf(a, 2)) *
                 sizeof(int32_t));
}

/// Writes a row of A as unsigned bytes or as pairs, and zeros up to a whole vector. A lane's even
/// terms make the first pair, and its odd ones the second. Gives the sum of the row.
template <bool kInPairs>
uint32_t copyRow(const ByteMatrix& a, const uint8_t* from, int32_t* to) {
  constexpr int64_t kBytes = kLanes<Unsigned>;
  const Unsigned flip = splat<Unsigned>(a.flip());
  auto sums = splat<Vector<uint64_t>>(0);
  for (int64_t i = 0; i < a.columns; i += kBytes) {
    const Unsigned bytes =
        hn::Xor(flip, i + kBytes <= a.columns ? hn::LoadU(kTag<Unsigned>, from + i)
                                              : loadPartial(from + i, a.columns - i, flip));
    sums = hn::Add(sums, hn::SumsOf8(bytes));
    const Lanes quads = hn::BitCast(kTag<Lanes>, bytes);
    if constexpr (kInPairs) {
      const Lanes mask = splat<Lanes>(0x00FF00FF);
      hn::StoreInterleaved2(hn::And(quads, mask), hn::And(hn::ShiftRight<8>(quads), mask),
                            kTag<Lanes>, to + i / 2);
    } else {
      hn::StoreU(quads, kTag<Lanes>, to + i / 4);
    }
  }
  return static_cast<uint32_t>(hn::ReduceSum(kTag<Vector<uint64_t>>, sums));
}

void widenQuads(const int32_t* from, int64_t rows, int32_t* to) {
  for (int64_t row = 0; row < rows; ++row, from += kWidth, to += 2 * kWidth) {
    HWY_UNROLL(4)
    for (int64_t j = 0; j < kWidth; j += kStep) {
      const Shorts both = hn::BitCast(kTag<Shorts>, hn::LoadU(kTag<Lanes>, from + j));
      const Shorts even = hn::ShiftRight<8>(hn::ShiftLeft<8>(both));
      hn::StoreU(hn::BitCast(kTag<Lanes>, even), kTag<Lanes>, to + j);
      hn::StoreU(hn::BitCast(kTag<Lanes>, hn::ShiftRight<8>(both)), kTag<Lanes>, to + kWidth + j);
    }
  }
}

/// Writes what the sums of one panel's columns have beside the products of the codes. `rowSums`
/// are those of A less its zero point.
void startColumns(const ByteBlock& x, int64_t column, int64_t count, const int32_t* rowSums) {
  const int32_t* lanes = reinterpret_cast<const int32_t*>(x.packed) + placeOf(x.b, column);
  for (int64_t j = 0; j < count; j += kStep) {
    const int64_t width = std::min(kStep, count - j);
    const BytesOfLanes given = x.hasZeroForEachColumn
                                   ? hn::LoadN(kTag<BytesOfLanes>, x.bZeros + column + j, width)
                                   : splat<BytesOfLanes>(*x.bZeros);
    const Lanes zeros = hn::PromoteTo(kTag<Lanes>, hn::Xor(given, splat<BytesOfLanes>(x.b.flip())));
    const Lanes offsets = hn::Sub(hn::LoadU(kTag<Lanes>, lanes + j), zeros);
    const Lanes shared =
        hn::Mul(hn::LoadU(kTag<Lanes>, lanes + kWidth + j), splat<Lanes>(-(x.aZero ^ x.a.flip())));
    int32_t* to = x.result + column + j;
    for (int64_t row = 0; row < x.a.rows; ++row, to += x.b.columns) {
      const Lanes start = hn::MulAdd(offsets, splat<Lanes>(rowSums[row]), shared);
      if (width == kStep) {
        hn::StoreU(start, kTag<Lanes>, to);
      } else {
        storePartial(start, to, width);
      }
    }
  }
}

template <class Terms>
void multiplyBy(const ByteBlock& x, std::byte* scratch) {
  constexpr bool kInPairs = std::same_as<Terms, WidePairs>;
  constexpr int64_t kSpread = kInPairs ? 2 : 1;
  auto* widened = reinterpret_cast<int32_t*>(scratch);
  int32_t* rowSums = widened + kDepth * kWidth;
  int32_t* rows = rowSums + roundUp(x.a.rows, kHeadLanes);
  const int64_t pitch = pitchOf(x.a, 4 / kSpread);
  const auto zeros = static_cast<uint32_t>(x.a.columns * (x.aZero ^ x.a.flip()));
  for (int64_t row = 0; row < x.a.rows; ++row) {
    rowSums[row] = static_cast<int32_t>(
        copyRow<kInPairs>(x.a, x.rows + row * x.a.columns, rows + row * pitch) - zeros);
  }
  const int64_t quads = ceilDiv(x.a.columns, 4);
  const int64_t depth = ceilDiv(quads, ceilDiv(quads, kDepth / kSpread));
  const int64_t end = x.firstColumn + x.columns;
  for (int64_t column = x.firstColumn; column < end; column += kWidth) {
    const int64_t count = std::min(kWidth, end - column);
    startColumns(x, column, count, rowSums);
    const int32_t* panel = reinterpret_cast<const int32_t*>(x.packed) + placeOf(x.b, column);
    for (int64_t first = 0; first < quads; first += depth) {
      const int64_t taken = std::min(depth, quads - first);
      const int32_t* codes = panel + (2 + first) * kWidth;
      if constexpr (kInPairs) widenQuads(codes, taken, widened);
      const BlockLayout layout{taken * kSpread,       pitch, 1,    kWidth,
                               x.b.columns,           count, true, false,
                               codes + taken * kWidth};
      multiplyPanel<Terms, Terms::kRows>(layout, x.a.rows, rows + first * kSpread,
                                         kInPairs ? widened : codes, x.result + column);
    }
  }
}

void multiply(const ByteBlock& block, std::byte* scratch) {
  const bool isNarrow = *reinterpret_cast<const int32_t*>(block.packed) == 1;
  (isNarrow ? multiplyBy<NarrowQuads> : multiplyBy<WidePairs>)(block, scratch);
}

ByteRoutines byteRoutines() {
  ByteRoutines routines{packedBytes, pack, unpack, scratchBytes, multiply};
#if HWY_TARGET == HWY_AVX3
  if (__builtin_cpu_supports("avx512vnni") != 0) routines.multiply = multiplyBy<FusedQuads>;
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
