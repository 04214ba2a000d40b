// What the algorithms of small_matrices.h are written with.

#include <algorithm>
#include <utility>

#include "kernels/linalg/small_matrices.h"
#include "kernels/routines/vectors-inl.h"

#if defined(TAPELESS_KERNELS_LINALG_LANE_MATRIX_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPELESS_KERNELS_LINALG_LANE_MATRIX_INL_H
#undef TAPELESS_KERNELS_LINALG_LANE_MATRIX_INL_H
#else
#define TAPELESS_KERNELS_LINALG_LANE_MATRIX_INL_H
#endif

HWY_BEFORE_NAMESPACE();
namespace tapeless::kernels::HWY_NAMESPACE {

using Lanes = Vector<double>;
using LaneMask = MaskOf<Lanes>;
inline constexpr int64_t kMatricesAtOnce = kLanes<Lanes>;

static HWY_INLINE Lanes all(double value) { return splat<Lanes>(value); }
static HWY_INLINE bool inAnyLane(LaneMask mask) { return !hn::AllFalse(kTag<Lanes>, mask); }
static HWY_INLINE uint32_t bitsOfLanes(LaneMask mask) {
  uint64_t bits = 0;
  hn::StoreMaskBits(kTag<Lanes>, mask, reinterpret_cast<uint8_t*>(&bits));
  return static_cast<uint32_t>(bits);
}

/// Matrices of one size, each of whose elements has a lane of a vector.
struct LaneMatrix {
  Lanes* data;
  int64_t rows, columns;
  int64_t rowStride, columnStride;

  HWY_INLINE Lanes& operator()(int64_t row, int64_t column) const {
    return data[row * rowStride + column * columnStride];
  }
  HWY_INLINE double at(int64_t row, int64_t column, int64_t lane) const {
    return reinterpret_cast<const double*>(&(*this)(row, column))[lane];
  }
  LaneMatrix transposed() const { return {data, columns, rows, columnStride, rowStride}; }
  LaneMatrix transposedIf(bool wanted) const { return wanted ? transposed() : *this; }
  LaneMatrix corner(int64_t height, int64_t width) const {
    return {data, height, width, rowStride, columnStride};
  }

  void setToIdentity() const {
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t j = 0; j < columns; ++j) (*this)(i, j) = all(i == j ? 1 : 0);
    }
  }

  /// The largest magnitude in a row, or NaN.
  HWY_INLINE Lanes peakOfRow(int64_t row, int64_t firstColumn = 0) const {
    Lanes peak = all(0);
    for (int64_t j = firstColumn; j < columns; ++j) peak = maximum(hn::Abs((*this)(row, j)), peak);
    return peak;
  }
  HWY_INLINE Lanes peak() const {
    Lanes peak = all(0);
    for (int64_t i = 0; i < rows; ++i) peak = maximum(peakOfRow(i), peak);
    return peak;
  }

  /// Subtracts `factor` times row `from`, from a column on.
  HWY_INLINE void subtractRow(int64_t row, Lanes factor, int64_t from, int64_t column = 0) const {
    for (; column < columns; ++column) {
      (*this)(row, column) = hn::NegMulAdd(factor, (*this)(from, column), (*this)(row, column));
    }
  }

  /// Makes it (x + x') / 2.
  void symmetrize() const {
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t j = 0; j < i; ++j) {
        const Lanes a = (*this)(i, j);
        const Lanes b = (*this)(j, i);
        (*this)(i, j) = (*this)(j, i) = hn::IfThenElse(a == b, a, a * all(0.5) + b * all(0.5));
      }
    }
  }
};

/// Some neighbouring matrices of a kernel's operands, and the memory to work on them.
class LaneGroup {
 public:
  /// No algorithm needs more matrices.
  static constexpr int64_t kMostMatrices = 3;

  LaneGroup(const SmallProblem& what, const KernelArgs& args, int64_t first, int64_t count,
            std::byte* scratch)
      : problem(what),
        args_(args),
        first_(first),
        count_(count),
        free_(reinterpret_cast<Lanes*>(scratch)) {}

  const SmallProblem& problem;

  bool isFloat() const { return problem.dtype == DataType::FLOAT; }
  int64_t count() const { return count_; }

  LaneMatrix make(int64_t rows, int64_t columns) {
    return {std::exchange(free_, free_ + rows * columns), rows, columns, columns, 1};
  }

  /// Lanes that have no matrix of their own repeat the first.
  LaneMatrix load(size_t input, int64_t rows, int64_t columns) {
    const LaneMatrix matrix = make(rows, columns);
    isFloat() ? fill<float>(input, matrix) : fill<double>(input, matrix);
    return matrix;
  }

  void store(size_t output, const LaneMatrix& matrix) const {
    for (int64_t lane = 0; lane < count_; ++lane) store(output, matrix, lane, nullptr);
  }
  /// One matrix, with its columns in this order if there is one.
  void store(size_t output, const LaneMatrix& matrix, int64_t lane, const int64_t* order) const {
    isFloat() ? write<float>(output, matrix, lane, order)
              : write<double>(output, matrix, lane, order);
  }
  void storeTrue(size_t output) const {
    std::fill_n(args_.out<bool>(output) + first_, count_, true);
  }

 private:
  template <class T>
  HWY_NOINLINE void fill(size_t input, const LaneMatrix& matrix) const {
    const int64_t size = matrix.rows * matrix.columns;
    const T* from = args_.in<T>(input) + first_ * size;
    for (int64_t i = 0; i < size; ++i) matrix.data[i] = all(from[i]);
    auto* lanes = reinterpret_cast<double*>(matrix.data);
    for (int64_t lane = 1; lane < count_; ++lane) {
      for (int64_t i = 0; i < size; ++i) lanes[i * kMatricesAtOnce + lane] = from[lane * size + i];
    }
  }

  template <class T>
  HWY_NOINLINE void write(size_t output, LaneMatrix matrix, int64_t lane,
                          const int64_t* order) const {
    T* to = args_.out<T>(output) + (first_ + lane) * matrix.rows * matrix.columns;
    for (int64_t i = 0; i < matrix.rows; ++i) {
      for (int64_t j = 0; j < matrix.columns; ++j) {
        *to++ = static_cast<T>(matrix.at(i, order == nullptr ? j : order[j], lane));
      }
    }
  }

  const KernelArgs& args_;
  int64_t first_;
  int64_t count_;
  Lanes* free_;
};

}  // namespace tapeless::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
