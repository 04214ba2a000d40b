// Turns the codes of a narrow matrix into vectors of FLOAT. It is bound by memory, so it uses no
// more than eight lanes.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>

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

// A *unit* of so many codes gives one vector after the other, and each is multiplied by a vector of
// the unit's `kFactors` factors. The sums are 1 / `kScale` times too large.

template <class Codes, bool kHasZero>
class PlainUnit {
 public:
  static constexpr int64_t kFactors = kUnit;
  static constexpr float kScale = 1;
  static constexpr bool kReadsZero = kHasZero;

  HWY_INLINE PlainUnit(const uint8_t* codes, uint8_t zero)
      : codes_(codes), zero_(splat<Floats>(ByteCodes<typename Codes::Zero>::one(&zero, 0))) {}

  HWY_INLINE Floats firstSum(const float* factors) const {
    return hn::Mul(from(0), hn::LoadU(kTag<Floats>, factors));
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

/// For eight lanes. Each takes four nibbles in a row, and masks one at a time where it lies. The
/// factors make up for that place, and a fifth vector of them, their sum, for the zero.
template <class F>
class NibbleUnit {
 public:
  static constexpr int64_t kFactors = kUnit + 8;
  static constexpr float kScale = 0x1p-12F;
  static constexpr bool kReadsZero = true;

  static void arrange(const float* x, int64_t count, float* to) {
    alignas(32) static constexpr int32_t kQuads[] = {0, 2, 4, 6, 1, 3, 5, 7};
    const auto order = hn::SetTableIndices(kTag<F>, kQuads);
    for (const float* const end = x + count; x < end; x += kUnit, to += kFactors) {
      F places[4];
      hn::LoadInterleaved4(kTag<F>, x, places[0], places[1], places[2], places[3]);
      F sum = splat<F>(0);
      for (int place = 0; place < 4; ++place) {
        const F factors = hn::TableLookupLanes(places[place], order);
        const auto worth = static_cast<float>(1 << 4 * place);
        hn::StoreU(hn::Mul(factors, splat<F>(1 / (worth * kScale))), kTag<F>, to + 8 * place);
        sum = hn::Add(sum, factors);
      }
      hn::StoreU(hn::Mul(sum, splat<F>(-1 / kScale)), kTag<F>, to + kUnit);
    }
  }

  HWY_INLINE NibbleUnit(const uint8_t* codes, uint8_t zero) : zero_(zero) {
    alignas(32) static constexpr int32_t kShifts[] = {0, 0, 0, 0, 16, 16, 16, 16};
    const auto twice = hn::LoadDup128(hn::Repartition<uint8_t, hn::DFromV<F>>(), codes);
    words_ = hn::Shr(hn::BitCast(kTag<Words>, twice), hn::Load(kTag<Words>, kShifts));
  }

  HWY_INLINE F firstSum(const float* factors) const {
    const F ofZero = hn::Mul(splat<F>(kByteValues[zero_]), hn::LoadU(kTag<F>, factors + kUnit));
    return hn::MulAdd(from(0), hn::LoadU(kTag<F>, factors), ofZero);
  }
  HWY_INLINE F from(int64_t i) const {
    return hn::ConvertTo(kTag<F>, hn::And(words_, splat<Words>(15 << i / 2)));
  }

 private:
  using Words = VectorLike<int32_t, F>;
  /// Looking one up takes no vector arithmetic, which is what limits the product.
  static constexpr auto kByteValues = [] {
    std::array<float, 256> values{};
    std::iota(values.begin(), values.end(), 0.0F);
    return values;
  }();

  Words words_;
  uint8_t zero_;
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
  template <class Unit, bool kZeroVaries, int kRows>
  static HWY_INLINE void dotsOfSomeRows(const NarrowMatrix& w, const uint8_t* codes,
                                        const Scales& by, int64_t rowStep, const float* x,
                                        float* to) {
    const int64_t columns = w.columns;
    // Of a column's number, to give that of its block.
    const int shift = std::bit_width(static_cast<uint64_t>(w.blockColumns - 1));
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
      HWY_UNROLL(4)
      for (int r = 0; r < kRows; ++r) {
        const int64_t block = (column >> shift) + r * rowStep;
        const Unit unit(at(codes, r * columns), by.zeros[kZeroVaries ? block : 0]);
        Floats sum = unit.firstSum(x);
        HWY_UNROLL(8)
        for (int64_t i = kStep; i < kUnit; i += kStep) {
          sum = hn::MulAdd(unit.from(i), hn::LoadU(kTag<Floats>, x + i), sum);
        }
        totals[r] = kIsScaled ? hn::MulAdd(sum, splat<Floats>(by.scales[block]), totals[r])
                              : hn::Add(sum, totals[r]);
      }
      x += Unit::kFactors;
    }
    HWY_UNROLL(4)
    for (int r = 0; r < kRows; ++r) to[r] = hn::ReduceSum(kTag<Floats>, totals[r]) * Unit::kScale;
  }

  template <class Unit, bool kZeroVaries = false>
  static void dots(const NarrowMatrix& w, const NarrowData& data, int64_t first, int64_t rows,
                   const float* x, float* to) {
    if constexpr (Unit::kReadsZero && !kZeroVaries) {
      if (w.zeros == Zeros::OfEachBlock) return dots<Unit, true>(w, data, first, rows, x, to);
    }
    constexpr int kRows = 4;
    const int64_t rowStep = kIsScaled && w.blockRows == 1 ? w.blocksInRow() : 0;
    Scales by(w, data, kIsScaled ? first : 0);  // A half type has none.
    int64_t r = 0;
    for (; r + kRows <= rows; r += kRows) {
      dotsOfSomeRows<Unit, kZeroVaries, kRows>(w, at(data.codes, (first + r) * w.columns), by,
                                               rowStep, x, to + r);
      by.skip(kRows * rowStep);
    }
    for (; r < rows; ++r, by.skip(rowStep)) {
      dotsOfSomeRows<Unit, kZeroVaries, 1>(w, at(data.codes, (first + r) * w.columns), by, rowStep,
                                           x, to + r);
    }
  }

  /// The sums of a `NibbleUnit` may overflow where the result does not. Such rows are done again.
  static void dotsOfNibbles(const NarrowMatrix& w, const NarrowData& data, int64_t first,
                            int64_t rows, const float* x, float* to) {
    dots<NibbleUnit<Floats>>(w, data, first, rows, x + w.columns, to);
    for (int64_t r = 0; r < rows; ++r) {
      if (!std::isfinite(to[r])) dots<PlainUnit<Codes, true>>(w, data, first + r, 1, x, to + r);
    }
  }

  /// The plain factors come first, for the rows that are done again.
  static void arrangeForNibbles(const float* x, int64_t count, float* to) {
    NibbleUnit<Floats>::arrange(x, count, std::copy_n(x, count, to));
  }

  static NarrowRoutines routinesFor(const NarrowMatrix& w) {
    const bool isOfUnits =
        w.blockColumns >= kUnit && std::has_single_bit(static_cast<uint64_t>(w.blockColumns));
    const bool hasPlainBlocks =
        (isOfUnits || w.blockColumns == w.columns) && (w.blockRows == 1 || w.blockRows == w.rows);
    if (w.columns % kUnit != 0 || (kIsScaled && !hasPlainBlocks)) return {expand, nullptr};
    if constexpr (Codes::kBits == 4 && kStep == 8) {
      return {expand, dotsOfNibbles, arrangeForNibbles};
    }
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
