// Moves lines of an array into the lanes of vectors, and back.

#include <algorithm>
#include <array>
#include <span>

#include "kernels/fourier/fourier.h"
#include "kernels/routines/vectors-inl.h"

#if defined(TAPELESS_KERNELS_FOURIER_LINES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPELESS_KERNELS_FOURIER_LINES_INL_H
#undef TAPELESS_KERNELS_FOURIER_LINES_INL_H
#else
#define TAPELESS_KERNELS_FOURIER_LINES_INL_H
#endif

HWY_BEFORE_NAMESPACE();
namespace tapeless::kernels::HWY_NAMESPACE {

/// Neighbouring lines along a middle axis, which lie in memory as they do in a vector.
template <class T>
class Columns {
 public:
  using V = Vector<T>;

  Columns(const FourierProblem& problem, int64_t group)
      : inner_(problem.inner),
        outer_(group / ceilDiv(inner_, kLanes<V>)),
        first_(group % ceilDiv(inner_, kLanes<V>) * kLanes<V>),
        count_(static_cast<size_t>(std::min(kLanes<V>, inner_ - first_))) {}

  /// Element i of lines of that `length` goes to the vector at to + i * step.
  HWY_NOINLINE void read(const T* array, int64_t length, T* to, int64_t step) const {
    const T* from = array + outer_ * length * inner_ + first_;
    const Columns own = *this;  // Which no store can alias.
    for (int64_t i = 0; i < length; ++i, from += own.inner_, to += step) {
      hn::Store(own.isWhole() ? hn::LoadU(kTag<V>, from) : hn::LoadN(kTag<V>, from, own.count_),
                kTag<V>, to);
    }
  }

  /// Element i is `factor` times vector number places[i] of `from`.
  HWY_NOINLINE void write(const T* from, std::span<const int32_t> places, T factor,
                          T* array) const {
    T* to = array + outer_ * std::ssize(places) * inner_ + first_;
    const Columns own = *this;
    for (const int32_t place : places) {
      const V values = hn::Mul(hn::Load(kTag<V>, from + place * kLanes<V>), splat<V>(factor));
      if (own.isWhole()) {
        hn::StoreU(values, kTag<V>, to);
      } else {
        hn::StoreN(values, kTag<V>, to, own.count_);
      }
      to += own.inner_;
    }
  }

 private:
  bool isWhole() const { return count_ == size_t{kLanes<V>}; }

  int64_t inner_, outer_, first_;
  size_t count_;
};

/// The same for lines along the last axis, which are transposed on the way. Lanes past the last
/// line repeat it.
template <class T>
class Rows {
 public:
  using V = Vector<T>;

  Rows(const FourierProblem& problem, int64_t group)
      : first_(group * kLanes<V>), last_(problem.outer - 1) {}

  HWY_NOINLINE void read(const T* array, int64_t length, T* to, int64_t step) const {
    const auto rows = rowsOf(array, length);
    int64_t i = 0;
    for (; i + kBlock <= length; i += kBlock) {
      Square square;
      HWY_UNROLL(4)
      for (int k = 0; k < kBlock; ++k) square[k] = loadBlocks(kTag<V>, rows.data() + k, i);
      square = transposed(square);
      HWY_UNROLL(4)
      for (int k = 0; k < kBlock; ++k) hn::Store(square[k], kTag<V>, to + (i + k) * step);
    }
    for (; i < length; ++i) {
      for (int lane = 0; lane < kLanes<V>; ++lane) to[i * step + lane] = rows[lane][i];
    }
  }

  HWY_NOINLINE void write(const T* from, std::span<const int32_t> places, T factor,
                          T* array) const {
    const int64_t length = std::ssize(places);
    const auto rows = rowsOf(array, length);
    int64_t i = 0;
    for (; i + kBlock <= length; i += kBlock) {
      Square square;
      HWY_UNROLL(4)
      for (int k = 0; k < kBlock; ++k) {
        square[k] = hn::Mul(hn::Load(kTag<V>, from + places[i + k] * kLanes<V>), splat<V>(factor));
      }
      square = transposed(square);
      HWY_UNROLL(4)
      for (int k = 0; k < kBlock; ++k) storeBlocks(kTag<V>, square[k], rows.data() + k, i);
    }
    for (; i < length; ++i) {
      for (int lane = 0; lane < kLanes<V>; ++lane) {
        rows[lane][i] = from[places[i] * kLanes<V> + lane] * factor;
      }
    }
  }

 private:
  /// Shuffles are cheap only within blocks of 16 bytes, so each block is loaded from its own row.
  static constexpr int kBlock = 16 / sizeof(T);
  using Square = std::array<V, kBlock>;

  template <class Element>
  HWY_INLINE std::array<Element*, kLanes<V>> rowsOf(Element* array, int64_t length) const {
    std::array<Element*, kLanes<V>> rows{};
    for (int lane = 0; lane < kLanes<V>; ++lane) {
      rows[lane] = array + std::min(first_ + lane, last_) * length;
    }
    return rows;
  }

  template <class Tag>
  static HWY_INLINE hn::Vec<Tag> loadBlocks(Tag tag, const T* const* rows, int64_t i) {
    if constexpr (HWY_MAX_LANES_D(Tag) == kBlock) {
      return hn::LoadU(tag, rows[0] + i);
    } else {
      const hn::Half<Tag> half;
      return hn::Combine(tag, loadBlocks(half, rows + HWY_MAX_LANES_D(Tag) / 2, i),
                         loadBlocks(half, rows, i));
    }
  }

  template <class Tag>
  static HWY_INLINE void storeBlocks(Tag tag, hn::Vec<Tag> values, T* const* rows, int64_t i) {
    if constexpr (HWY_MAX_LANES_D(Tag) == kBlock) {
      hn::StoreU(values, tag, rows[0] + i);
    } else {
      const hn::Half<Tag> half;
      storeBlocks(half, hn::LowerHalf(half, values), rows, i);
      storeBlocks(half, hn::UpperHalf(half, values), rows + HWY_MAX_LANES_D(Tag) / 2, i);
    }
  }

  /// Within each block.
  static HWY_INLINE Square transposed(Square square) {
    HWY_UNROLL(2)
    for (int round = 1; round < kBlock; round *= 2) {
      const Square before = square;
      HWY_UNROLL(2)
      for (int k = 0; k < kBlock / 2; ++k) {
        square[2 * k] = hn::InterleaveLower(kTag<V>, before[k], before[k + kBlock / 2]);
        square[2 * k + 1] = hn::InterleaveUpper(kTag<V>, before[k], before[k + kBlock / 2]);
      }
    }
    return square;
  }

  int64_t first_, last_;
};

}  // namespace tapeless::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
