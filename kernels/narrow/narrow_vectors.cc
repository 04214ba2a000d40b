// Turns the codes of a narrow matrix into vectors of FLOAT. It is bound by memory, so it uses no
// more than eight lanes.

#include <algorithm>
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

template <class Codes>
struct Reader {
  using Scales = RowScales<typename Codes::Zero>;
  static constexpr bool kIsScaled = Codes::kBits < 16;
  static constexpr int64_t kUnit = 32;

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

  /// The products of `kUnit` codes, less their zero, with as many numbers, summed in each lane.
  template <bool kHasZeros>
  static HWY_INLINE Floats sumOfUnit(const uint8_t* codes, Floats zero, const float* x) {
    __builtin_prefetch(codes + kBytesAhead);
    Floats sum = zero;
    HWY_UNROLL(8)
    for (int64_t i = 0; i < kUnit; i += kStep) {
      Floats steps = Codes::many(at(codes, i));
      if constexpr (kHasZeros) steps = hn::Sub(steps, zero);
      const Floats factors = hn::LoadU(kTag<Floats>, x + i);
      sum = i == 0 ? hn::Mul(steps, factors) : hn::MulAdd(steps, factors, sum);
    }
    return sum;
  }

  template <bool kHasZeros>
  static void dots(const NarrowMatrix& w, const NarrowData& data, int64_t first, int64_t rows,
                   const float* x, float* to) {
    const int64_t columns = w.columns;
    const int64_t size = w.blockColumns;
    const uint8_t* codes = at(data.codes, first * columns);
    for (int64_t r = first; r < first + rows; ++r) {
      Floats total = splat<Floats>(0);
      if constexpr (kIsScaled) {
        const Scales by(w, data, r);
        for (int64_t block = 0, i = 0; i < columns; ++block) {
          const Floats zero = splat<Floats>(by.zeroOf(block));
          const Floats scale = splat<Floats>(by.scales[block]);
          for (const int64_t end = std::min(i + size, columns); i < end; i += kUnit) {
            total = hn::MulAdd(sumOfUnit<kHasZeros>(codes, zero, x + i), scale, total);
            codes = at(codes, kUnit);
          }
        }
      } else {
        for (int64_t i = 0; i < columns; i += kUnit, codes = at(codes, kUnit)) {
          total = hn::Add(total, sumOfUnit<false>(codes, total, x + i));
        }
      }
      *to++ = hn::ReduceSum(kTag<Floats>, total);
    }
  }

  static NarrowRoutines routinesFor(const NarrowMatrix& w) {
    const bool hasWholeUnits =
        w.columns % kUnit == 0 && (!kIsScaled || w.blockColumns % kUnit == 0);
    if (!hasWholeUnits) return {expand, nullptr};
    return {expand, w.zeros == Zeros::None ? dots<false> : dots<kIsScaled>};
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
