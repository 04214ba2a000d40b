// Reductions of FLOAT and DOUBLE.

#include <algorithm>
#include <type_traits>

#include "kernels/routines/reduction_steps.h"
#include "kernels/routines/tables.h"

#define HWY_TARGET_INCLUDE "kernels/routines/vector_reductions.cc"
#include "kernels/routines/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapeless::kernels::HWY_NAMESPACE {
namespace {

template <class V, class Narrow>
HWY_INLINE V widenTo(Narrow values) {
  if constexpr (std::same_as<V, Narrow>) {
    return values;
  } else {
    return hn::PromoteTo(kTag<V>, values);
  }
}

/// What is reduced: the data, or for a sum the data or its squares in the type of the totals.
enum class Terms : uint8_t { Plain, Wide, WideSquares };

/// Reduces elements of type `T` to totals of type `Total`.
template <Reduction kReduction, class T, class Total, Terms kTerms = Terms::Plain>
class Reducer {
 public:
  static ReduceRoutines routines() {
    return {dataTypeOf<Total>, startTotals<kReduction, Total>, eachRow, eachColumn};
  }

 private:
  using Totals = Vector<Total>;
  /// A sum runs along a stretch of a row in the data's own type. A product would overflow in it.
  using Partials =
      Vector<std::conditional_t<kReduction == Reduction::Sum && kTerms == Terms::Plain, T, Total>>;
  static constexpr int64_t kWidth = kLanes<Partials>;
  /// So that no partial sum is rounded more than about 40 times.
  static constexpr int64_t kStretch = 128 * kWidth;

  template <class V>
  static HWY_INLINE V identity() {
    return splat<V>(identityOf<kReduction, Lane<V>>());
  }

  template <class V>
  static HWY_INLINE V combine(V a, V b) {
    if constexpr (kReduction == Reduction::Sum) return hn::Add(a, b);
    if constexpr (kReduction == Reduction::Prod) return hn::Mul(a, b);
    if constexpr (kReduction == Reduction::Max) return maximum(a, b);
    if constexpr (kReduction == Reduction::Min) return minimum(a, b);
  }

  template <class V, class Stored>
  static HWY_INLINE V termsOf(Stored values) {
    const V wide = widenTo<V>(values);
    return kTerms == Terms::WideSquares ? hn::Mul(wide, wide) : wide;
  }

  template <class V>
  struct LoadWhole {
    HWY_INLINE V operator()(const T* from) const {
      return termsOf<V>(hn::LoadU(kTag<VectorLike<T, V>>, from));
    }
  };

  /// Reads the first `lanes` elements of a vector and pads them with the identity.
  template <class V>
  struct LoadPart {
    HWY_INLINE V operator()(const T* from) const {
      using Stored = VectorLike<T, V>;
      const auto padding = identity<Stored>();
      if (HWY_TARGET == HWY_AVX3 || HWY_UNLIKELY(blockEnd - from < kLanes<V>)) {
        return termsOf<V>(loadPartial(from, lanes, padding));
      }
      const auto wanted = hn::FirstN(kTag<Stored>, static_cast<size_t>(lanes));
      return termsOf<V>(hn::IfThenElse(wanted, hn::LoadU(kTag<Stored>, from), padding));
    }

    int64_t lanes;
    const T* blockEnd;
  };

  /// Folds `count` vectors that lie `stride` apart into `total`, lane by lane. Four are combined
  /// among themselves first, which shortens the chain of dependent operations.
  template <class V, class Load>
  static HWY_INLINE V foldVectors(V total, const T* from, int64_t count, int64_t stride,
                                  Load load) {
    for (; count >= 4; count -= 4, from += 4 * stride) {
      const V first = combine(load(from), load(from + stride));
      const V second = combine(load(from + 2 * stride), load(from + 3 * stride));
      total = combine(total, combine(first, second));
    }
    for (; count > 0; --count, from += stride) total = combine(total, load(from));
    return total;
  }

  /// A vector whose lanes combine to the total of `count` elements, of which there is at least one.
  static HWY_INLINE Partials foldStretch(const T* from, int64_t count, const T* blockEnd) {
    const int64_t whole = (count - 1) / kWidth;
    const LoadPart<Partials> loadLast{count - whole * kWidth, blockEnd};
    return foldVectors(loadLast(from + whole * kWidth), from, whole, kWidth, LoadWhole<Partials>());
  }

  /// Combines neighbouring lanes: those of `low` fill the lower half of the result.
  static HWY_INLINE Partials foldPairs(Partials low, Partials high) {
    return combine(hn::ConcatEven(kTag<Partials>, high, low),
                   hn::ConcatOdd(kTag<Partials>, high, low));
  }

  /// Lane r of the result is the total of vector r. Overwrites the `kWidth` vectors.
  static HWY_INLINE Partials foldEach(Partials* vectors) {
    HWY_UNROLL(4)
    for (int64_t count = kWidth / 2; count > 0; count /= 2) {
      HWY_UNROLL(8)
      for (int64_t i = 0; i < count; ++i) {
        vectors[i] = foldPairs(vectors[2 * i], vectors[2 * i + 1]);
      }
    }
    return vectors[0];
  }

  static HWY_INLINE void addTotals(Partials partials, Total* totals) {
    if constexpr (std::same_as<Partials, Totals>) {
      hn::StoreU(combine(hn::LoadU(kTag<Totals>, totals), partials), kTag<Totals>, totals);
    } else {
      const auto tag = kTag<Totals>;
      Total* upper = totals + kLanes<Totals>;
      hn::StoreU(combine(hn::LoadU(tag, totals), hn::PromoteLowerTo(tag, partials)), tag, totals);
      hn::StoreU(combine(hn::LoadU(tag, upper), hn::PromoteUpperTo(tag, partials)), tag, upper);
    }
  }

  static HWY_INLINE void foldOneRow(const T* row, int64_t columns, Total* total) {
    const hn::CappedTag<Total, 1> one;
    for (int64_t c = 0; c < columns; c += kStretch) {
      Partials partials = foldStretch(row + c, std::min(kStretch, columns - c), row + columns);
      HWY_UNROLL(4)
      for (int64_t lanes = kWidth; lanes > 1; lanes /= 2) partials = foldPairs(partials, partials);
      hn::StoreU(combine(hn::LoadU(one, total), hn::Set(one, hn::GetLane(partials))), one, total);
    }
  }

  static void eachRow(const void* block, int64_t rows, int64_t columns, void* totals) {
    const auto* row = static_cast<const T*>(block);
    auto* total = static_cast<Total*>(totals);
    const T* end = row + rows * columns;
    if (columns == 0) return;
    // Folding across lanes is most of the work in a short row, so `kWidth` rows share it.
    for (; rows >= kWidth && columns <= kStretch; rows -= kWidth, total += kWidth) {
      Partials vectors[kWidth];
      if (columns <= kWidth) {
        const LoadPart<Partials> load{columns, end};
        HWY_UNROLL(4)
        for (int64_t r = 0; r < kWidth; ++r, row += columns) vectors[r] = load(row);
      } else {
        for (int64_t r = 0; r < kWidth; ++r, row += columns) {
          vectors[r] = foldStretch(row, columns, end);
        }
      }
      addTotals(foldEach(vectors), total);
    }
    for (; rows > 0; --rows, row += columns, ++total) foldOneRow(row, columns, total);
  }

  static void eachColumn(const void* block, int64_t rows, int64_t columns, void* totals) {
    constexpr int64_t kStrip = kLanes<Totals>;
    if (columns == 1) return eachRow(block, 1, rows, totals);
    const auto* top = static_cast<const T*>(block);
    auto* total = static_cast<Total*>(totals);
    const T* end = top + rows * columns;
    int64_t left = columns;
    for (; left >= kStrip; left -= kStrip, top += kStrip, total += kStrip) {
      const Totals before = hn::LoadU(kTag<Totals>, total);
      hn::StoreU(foldVectors(before, top, rows, columns, LoadWhole<Totals>()), kTag<Totals>, total);
    }
    if (left > 0) {
      const Totals before = loadPartial(total, left, identity<Totals>());
      storePartial(foldVectors(before, top, rows, columns, LoadPart<Totals>{left, end}), total,
                   left);
    }
  }
};

template <class T>
ReduceRoutines routinesFor(Reduction reduction) {
  using enum Reduction;
  if (reduction == Sum) return Reducer<Sum, T, double>::routines();
  if (reduction == Prod) return Reducer<Prod, T, double>::routines();
  return reduction == Max ? Reducer<Max, T, T>::routines() : Reducer<Min, T, T>::routines();
}

ReduceRoutines reduceRoutines(Reduction reduction, DataType dtype) {
  return dtype == DataType::FLOAT ? routinesFor<float>(reduction) : routinesFor<double>(reduction);
}

ReduceRoutines wideSumRoutines(bool ofSquares) {
  return ofSquares ? Reducer<Reduction::Sum, float, double, Terms::WideSquares>::routines()
                   : Reducer<Reduction::Sum, float, double, Terms::Wide>::routines();
}

template <class T, class Total>
void addToPickedRows(const void* block, int64_t rows, int64_t columns,
                     std::span<const int64_t> picks, void* table, int64_t pitch) {
  using Totals = Vector<Total>;
  constexpr int64_t kPicksAhead = 8;
  constexpr auto kPerLine = static_cast<int64_t>(kVectorBytes / sizeof(Total));
  const auto* terms = static_cast<const T*>(block);
  if (columns == 1) {
    HWY_UNROLL(4)
    for (int64_t r = 0; r < rows; ++r) static_cast<Total*>(table)[picks[r] * pitch] += terms[r];
    return;
  }
  for (int64_t r = 0; r < rows; ++r, terms += columns) {
    Total* totals = static_cast<Total*>(table) + picks[r] * pitch;
    int64_t c = 0;
    if (columns >= kLanes<Totals>) {
      const int64_t coming = picks[std::min(r + kPicksAhead, std::ssize(picks) - 1)];
      for (int64_t line = 0; line < std::min(columns, 8 * kPerLine); line += kPerLine) {
        __builtin_prefetch(static_cast<Total*>(table) + coming * pitch + line, 1);
      }
      for (; c + kLanes<Totals> <= columns; c += kLanes<Totals>) {
        const auto next = widenTo<Totals>(hn::LoadU(kTag<VectorLike<T, Totals>>, terms + c));
        hn::StoreU(hn::Add(hn::LoadU(kTag<Totals>, totals + c), next), kTag<Totals>, totals + c);
      }
    }
    for (; c < columns; ++c) totals[c] += terms[c];
  }
}

/// `kCount` vectors of columns at a time, and gives the first column that is left.
template <int kCount, class D, class T>
HWY_INLINE int64_t addDotsFrom(int64_t column, D d, const T* a, int64_t aPitch, const T* b,
                               int64_t bPitch, int64_t rows, int64_t columns, T* totals) {
  constexpr auto kWidth = static_cast<int64_t>(hn::MaxLanes(D()));
  for (; column + kCount * kWidth <= columns; column += kCount * kWidth) {
    hn::Vec<D> sums[kCount];
    HWY_UNROLL(4)
    for (int i = 0; i < kCount; ++i) sums[i] = hn::LoadU(d, totals + column + i * kWidth);
    for (int64_t r = 0; r < rows; ++r) {
      HWY_UNROLL(4)
      for (int i = 0; i < kCount; ++i) {
        const int64_t at = column + i * kWidth;
        sums[i] = hn::MulAdd(hn::LoadU(d, a + r * aPitch + at), hn::LoadU(d, b + r * bPitch + at),
                             sums[i]);
      }
    }
    HWY_UNROLL(4)
    for (int i = 0; i < kCount; ++i) hn::StoreU(sums[i], d, totals + column + i * kWidth);
  }
  return column;
}

template <class T>
void addColumnDots(const void* first, int64_t aPitch, const void* second, int64_t bPitch,
                   int64_t rows, int64_t columns, void* result) {
  const auto* a = static_cast<const T*>(first);
  const auto* b = static_cast<const T*>(second);
  auto* totals = static_cast<T*>(result);
  int64_t done = addDotsFrom<4>(0, kTag<Vector<T>>, a, aPitch, b, bPitch, rows, columns, totals);
  done = addDotsFrom<1>(done, kTag<Vector<T>>, a, aPitch, b, bPitch, rows, columns, totals);
  addDotsFrom<1>(done, hn::CappedTag<T, 1>(), a, aPitch, b, bPitch, rows, columns, totals);
}

ColumnDots columnDotsRoutine(DataType dtype) {
  return dtype == DataType::FLOAT ? addColumnDots<float> : addColumnDots<double>;
}

ScatterRoutine scatterRoutine(DataType terms, DataType table) {
  if (terms == DataType::DOUBLE) return addToPickedRows<double, double>;
  return table == DataType::FLOAT ? addToPickedRows<float, float> : addToPickedRows<float, double>;
}

}  // namespace
}  // namespace tapeless::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapeless::kernels {

HWY_EXPORT(reduceRoutines);
HWY_EXPORT(wideSumRoutines);
HWY_EXPORT(scatterRoutine);
HWY_EXPORT(columnDotsRoutine);

ColumnDots findColumnDots(DataType dtype) { return HWY_DYNAMIC_DISPATCH(columnDotsRoutine)(dtype); }

ReduceRoutines findWideSum(bool ofSquares) {
  return HWY_DYNAMIC_DISPATCH(wideSumRoutines)(ofSquares);
}

ScatterRoutine findScatter(DataType terms, DataType table) {
  return HWY_DYNAMIC_DISPATCH(scatterRoutine)(terms, table);
}

ReduceRoutines findVectorReduce(Reduction reduction, DataType dtype) {
  return HWY_DYNAMIC_DISPATCH(reduceRoutines)(reduction, dtype);
}

}  // namespace tapeless::kernels
#endif
