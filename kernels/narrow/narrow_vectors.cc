// Turns the codes of a narrow matrix into vectors of FLOAT. It is bound by memory, so it uses no
// more than eight lanes.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "kernels/narrow/narrow_matrix.h"
#include "tapeless/core/half.h"

#define HWY_TARGET_INCLUDE "kernels/narrow/narrow_vectors.cc"
#include "kernels/routines/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapeless::kernels::HWY_NAMESPACE {
namespace {

using Floats = hn::Vec<hn::CappedTag<float, 8>>;
using Integers = VectorLike<int32_t, Floats>;
using Zeros = NarrowMatrix::Zeros;
constexpr int64_t kStep = kLanes<Floats>;

// Each kind of code gives one number by its position, or a vector of them by their first byte.

template <class T>
struct ByteCodes {
  using Zero = T;
  static constexpr int64_t kBits = 8;
  static float one(const uint8_t* codes, int64_t i) { return static_cast<T>(codes[i]); }
  static HWY_INLINE Floats many(const uint8_t* from) {
    const auto bytes = hn::LoadU(kTag<VectorLike<T, Floats>>, reinterpret_cast<const T*>(from));
    return hn::ConvertTo(kTag<Floats>, hn::PromoteTo(kTag<Integers>, bytes));
  }
};

struct NibbleCodes {
  using Zero = uint8_t;
  static constexpr int64_t kBits = 4;
  static float one(const uint8_t* codes, int64_t i) {
    return static_cast<float>(codes[i / 2] >> i % 2 * kBits & 15);
  }
  static HWY_INLINE Floats many(const uint8_t* from) {
    int32_t word = 0;
    std::memcpy(&word, from, kStep / 2);
    const Integers shifts = hn::ShiftLeft<2>(hn::Iota(kTag<Integers>, 0));
    return hn::ConvertTo(kTag<Floats>,
                         hn::And(hn::Shr(splat<Integers>(word), shifts), splat<Integers>(15)));
  }
};

template <class T>
struct FloatCodes {
  using Zero = uint8_t;
  static constexpr int64_t kBits = 16;
  static float one(const uint8_t* codes, int64_t i) {
    return static_cast<float>(reinterpret_cast<const T*>(codes)[i]);
  }
  static HWY_INLINE Floats many(const uint8_t* from) {
    const auto bits =
        hn::LoadU(kTag<VectorLike<uint16_t, Floats>>, reinterpret_cast<const uint16_t*>(from));
    if constexpr (std::same_as<T, BFloat16>) {
      return hn::BitCast(kTag<Floats>, hn::ShiftLeft<16>(hn::PromoteTo(kTag<Integers>, bits)));
    } else if constexpr (HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2 || HWY_ARCH_ARM_A64) {
      return hn::PromoteTo(kTag<Floats>,
                           hn::BitCast(kTag<VectorLike<hwy::float16_t, Floats>>, bits));
    } else {  // Highway's stand-in takes infinities and NaN for numbers.
      float lanes[kStep];
      for (int64_t i = 0; i < kStep; ++i) lanes[i] = one(from, i);
      return hn::LoadU(kTag<Floats>, lanes);
    }
  }
};

/// The scales and the zeros of one row, by the number of the block.
template <class Zero>
struct RowScales {
  RowScales(const NarrowMatrix& w, const NarrowData& data, int64_t row)
      : scales(data.scales + row / w.blockRows * w.blocksInRow()),
        zeros(w.zeros == Zeros::None ? &kNoZero : data.zeros),
        zeroStep(w.zeros == Zeros::OfEachBlock ? 1 : 0) {
    zeros += (scales - data.scales) * zeroStep;
  }

  float zeroOf(int64_t block) const { return ByteCodes<Zero>::one(zeros, block * zeroStep); }
  void skip(int64_t blocks) {
    scales += blocks;
    zeros += blocks * zeroStep;
  }
  HWY_INLINE Floats zerosFrom(int64_t block) const {
    return zeroStep == 0 ? splat<Floats>(zeroOf(0)) : ByteCodes<Zero>::many(zeros + block);
  }

  static constexpr uint8_t kNoZero = 0;
  const float* scales;
  const uint8_t* zeros;
  int64_t zeroStep;
};

/// The processor's own fetching ahead does not keep up with one stream, and stops at each page.
constexpr int64_t kBytesAhead = 2048;

constexpr int64_t kUnit = 32;

// A *unit* of so many codes, less their zero, gives one vector after the other. They are
// 1 / `kFactor` times too large.

template <class Codes, bool kHasZero>
class PlainUnit {
 public:
  static constexpr float kFactor = 1;

  HWY_INLINE void read(const uint8_t* codes, const uint8_t* zero) {
    codes_ = codes;
    if constexpr (kHasZero) zero_ = splat<Floats>(ByteCodes<typename Codes::Zero>::one(zero, 0));
  }
  HWY_INLINE Floats from(int64_t i) const {
    const Floats steps = Codes::many(codes_ + i * Codes::kBits / 8);
    if constexpr (kHasZero) return hn::Sub(steps, zero_);
    return steps;
  }

 private:
  const uint8_t* codes_;
  Floats zero_;
};

/// For eight lanes. The zero is taken from all nibbles at once, as bytes. Each then becomes the
/// highest byte of a lane, which keeps its sign.
template <class F>
class NibbleUnit {
 public:
  static constexpr float kFactor = 0x1p-24F;

  HWY_INLINE void read(const uint8_t* codes, const uint8_t* zero) {
    using Bytes = hn::Vec<hn::Repartition<uint8_t, hn::DFromV<F>>>;
    using Longs = hn::Vec<hn::Repartition<uint64_t, hn::DFromV<F>>>;
    // Each half of the vector gets the bytes of its lanes twice, for their low and high nibbles.
    alignas(32) static constexpr uint64_t kOwnBytes[] = {0x0D0C090805040100, 0x0D0C090805040100,
                                                         0x0F0E0B0A07060302, 0x0F0E0B0A07060302};
    alignas(32) static constexpr uint64_t kShifts[] = {0, 4, 0, 4};
    const Longs twice =
        hn::TableLookupBytes(hn::BitCast(kTag<Longs>, hn::LoadDup128(kTag<Bytes>, codes)),
                             hn::Load(kTag<Longs>, kOwnBytes));
    const Bytes shifted = hn::BitCast(kTag<Bytes>, hn::Shr(twice, hn::Load(kTag<Longs>, kShifts)));
    steps_ =
        hn::BitCast(kTag<Words>, hn::Sub(hn::And(shifted, splat<Bytes>(15)), splat<Bytes>(*zero)));
  }
  HWY_INLINE F from(int64_t i) const {
    const auto pick = [&](int32_t byte) {
      return static_cast<int32_t>(i / 4 + byte) << 24 | 0x808080;
    };
    const Words picks = hn::Dup128VecFromValues(kTag<Words>, pick(0), pick(8), pick(1), pick(9));
    return hn::ConvertTo(kTag<F>, hn::TableLookupBytesOr0(steps_, picks));
  }

 private:
  using Words = VectorLike<int32_t, F>;
  Words steps_;
};

template <class Codes>
struct Reader {
  using Scales = RowScales<typename Codes::Zero>;
  static constexpr bool kIsScaled = Codes::kBits < 16;

  static const uint8_t* at(const uint8_t* codes, int64_t i) { return codes + i * Codes::kBits / 8; }

  /// Writes the columns [begin, end) of a row, as `ofOne` and `ofMany` make them of their codes.
  static HWY_INLINE void convert(const uint8_t* row, int64_t begin, int64_t end, float* to,
                                 const auto& ofOne, const auto& ofMany) {
    int64_t i = begin;
    if (Codes::kBits < 8 && i % 2 == 1) {
      *to++ = ofOne(Codes::one(row, i), i);
      ++i;
    }
    for (const uint8_t* from = at(row, i); i + kStep <= end; i += kStep, to += kStep) {
      hn::StoreU(ofMany(Codes::many(from), i), kTag<Floats>, to);
      from = at(from, kStep);
    }
    for (; i < end; ++i) *to++ = ofOne(Codes::one(row, i), i);
  }

  static void expandByColumn(const uint8_t* row, const Scales& by, int64_t begin, int64_t end,
                             float* to) {
    convert(
        row, begin, end, to,
        [&](float code, int64_t i) { return (code - by.zeroOf(i)) * by.scales[i]; },
        [&](Floats codes, int64_t i) HWY_ATTR {
          return hn::Mul(hn::Sub(codes, by.zerosFrom(i)), hn::LoadU(kTag<Floats>, by.scales + i));
        });
  }

  static void expandByBlock(const uint8_t* row, const Scales& by, int64_t size, int64_t begin,
                            int64_t end, float* to) {
    for (int64_t block = begin / size, first = begin; first < end; first = ++block * size) {
      const float zero = by.zeroOf(block);
      const float scale = by.scales[block];
      convert(
          row, first, std::min(end, (block + 1) * size), to + (first - begin),
          [&](float code, int64_t /*i*/) { return (code - zero) * scale; },
          [&](Floats codes, int64_t /*i*/) HWY_ATTR {
            return hn::Mul(hn::Sub(codes, splat<Floats>(zero)), splat<Floats>(scale));
          });
    }
  }

  static void expand(const NarrowMatrix& w, const NarrowData& data, const MatrixPart& part,
                     float* to) {
    constexpr int64_t kRowsAhead = 8;
    constexpr int64_t kCodesInLine = 8 * kAlignment / Codes::kBits;
    const int64_t end = part.column + part.columns;
    for (int64_t r = part.row; r < part.row + part.rows; ++r, to += part.columns) {
      const uint8_t* row = at(data.codes, r * w.columns);
      for (int64_t i = part.column; i < end && r + kRowsAhead < w.rows; i += kCodesInLine) {
        __builtin_prefetch(at(row, kRowsAhead * w.columns + i));
      }
      if constexpr (!kIsScaled) {
        convert(
            row, part.column, end, to, [](float code, int64_t /*i*/) { return code; },
            [](Floats codes, int64_t /*i*/) HWY_ATTR { return codes; });
      } else if (w.blockColumns == 1) {
        expandByColumn(row, {w, data, r}, part.column, end, to);
      } else {
        expandByBlock(row, {w, data, r}, w.blockColumns, part.column, end, to);
      }
    }
  }

  /// Several rows at once keep the processor busier than one chain of dependent steps does.
  template <class Unit, int kRows>
  static HWY_INLINE void dotsOfSomeRows(const NarrowMatrix& w, const uint8_t* codes,
                                        const Scales& by, int64_t rowStep, const float* x,
                                        float* to) {
    const int64_t columns = w.columns;
    // Of a column's number, to give that of its block.
    const int shift = std::bit_width(static_cast<uint64_t>(w.blockColumns - 1));
    const int64_t zeroMask = -by.zeroStep;
    const uint8_t* ahead = codes + kBytesAhead;
    Floats totals[kRows];
    HWY_UNROLL(4)
    for (Floats& total : totals) total = splat<Floats>(0);
    for (int64_t column = 0; column < columns; column += kUnit, codes = at(codes, kUnit)) {
      HWY_UNROLL(4)
      for (int64_t i = 0; i < kRows * kUnit * Codes::kBits / 8; i += kAlignment) {
        __builtin_prefetch(ahead + i);
      }
      ahead = at(ahead, kRows * kUnit);
      const int64_t block = column >> shift;
      Unit units[kRows];
      Floats sums[kRows];
      HWY_UNROLL(4)
      for (int r = 0; r < kRows; ++r) {
        units[r].read(at(codes, r * columns), by.zeros + ((block + r * rowStep) & zeroMask));
      }
      HWY_UNROLL(32)
      for (int64_t step = 0; step < kUnit / kStep * kRows; ++step) {
        const int64_t i = step / kRows * kStep;
        const Floats terms = units[step % kRows].from(i);
        const Floats factors = hn::LoadU(kTag<Floats>, x + column + i);
        Floats& sum = sums[step % kRows];
        sum = i == 0 ? hn::Mul(terms, factors) : hn::MulAdd(terms, factors, sum);
      }
      HWY_UNROLL(4)
      for (int r = 0; r < kRows; ++r) {
        totals[r] = kIsScaled ? hn::MulAdd(sums[r], splat<Floats>(by.scales[block + r * rowStep]),
                                           totals[r])
                              : hn::Add(sums[r], totals[r]);
      }
    }
    HWY_UNROLL(4)
    for (int r = 0; r < kRows; ++r) to[r] = hn::ReduceSum(kTag<Floats>, totals[r]) * Unit::kFactor;
  }

  template <class Unit>
  static void dots(const NarrowMatrix& w, const NarrowData& data, int64_t first, int64_t rows,
                   const float* x, float* to) {
    constexpr int kRows = 4;
    const int64_t rowStep = kIsScaled && w.blockRows == 1 ? w.blocksInRow() : 0;
    Scales by(w, data, kIsScaled ? first : 0);  // A half type has none.
    int64_t r = 0;
    for (; r + kRows <= rows; r += kRows) {
      dotsOfSomeRows<Unit, kRows>(w, at(data.codes, (first + r) * w.columns), by, rowStep, x,
                                  to + r);
      by.skip(kRows * rowStep);
    }
    for (; r < rows; ++r, by.skip(rowStep)) {
      dotsOfSomeRows<Unit, 1>(w, at(data.codes, (first + r) * w.columns), by, rowStep, x, to + r);
    }
  }

  /// The sums of a `NibbleUnit` may overflow where the result does not. Such rows are done again.
  static void dotsOfNibbles(const NarrowMatrix& w, const NarrowData& data, int64_t first,
                            int64_t rows, const float* x, float* to) {
    dots<NibbleUnit<Floats>>(w, data, first, rows, x, to);
    for (int64_t r = 0; r < rows; ++r) {
      if (!std::isfinite(to[r])) dots<PlainUnit<Codes, true>>(w, data, first + r, 1, x, to + r);
    }
  }

  static NarrowRoutines routinesFor(const NarrowMatrix& w) {
    const bool isOfUnits =
        w.blockColumns >= kUnit && std::has_single_bit(static_cast<uint64_t>(w.blockColumns));
    const bool hasPlainBlocks =
        (isOfUnits || w.blockColumns == w.columns) && (w.blockRows == 1 || w.blockRows == w.rows);
    if (w.columns % kUnit != 0 || (kIsScaled && !hasPlainBlocks)) return {expand, nullptr};
    if constexpr (Codes::kBits == 4 && kStep == 8) return {expand, dotsOfNibbles};
    return {expand, w.zeros == Zeros::None ? dots<PlainUnit<Codes, false>>
                                           : dots<PlainUnit<Codes, kIsScaled>>};
  }
};

NarrowRoutines narrowRoutines(const NarrowMatrix& w) {
  using enum NarrowMatrix::Code;
  if (w.code == Half) return Reader<FloatCodes<tapeless::Half>>::routinesFor(w);
  if (w.code == BFloat16) return Reader<FloatCodes<tapeless::BFloat16>>::routinesFor(w);
  if (w.code == Int8) return Reader<ByteCodes<int8_t>>::routinesFor(w);
  if (w.code == UInt8) return Reader<ByteCodes<uint8_t>>::routinesFor(w);
  return Reader<NibbleCodes>::routinesFor(w);
}

}  // namespace
}  // namespace tapeless::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapeless::kernels {

HWY_EXPORT(narrowRoutines);

NarrowRoutines NarrowRoutines::find(const NarrowMatrix& matrix) {
  return HWY_DYNAMIC_DISPATCH(narrowRoutines)(matrix);
}

}  // namespace tapeless::kernels
#endif
