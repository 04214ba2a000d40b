#include "kernels/attention.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "kernels/element_types.h"
#include "kernels/matmul/matmul.h"
#include "kernels/matmul/product.h"
#include "kernels/movement/strided_walk.h"
#include "kernels/parallel.h"
#include "kernels/routines.h"

namespace tapeless::kernels {
namespace {

/// The matrices of one operand, over the batch.
struct Matrices {
  Matrices() = default;
  Matrices(const Operand& operand, const Shape& batch)
      : walk(batchWalk(operand, batch)),
        rowStride(operand.strides.end()[-2]),
        columnStride(operand.strides.back()) {}

  template <class T>
  const T* at(const T* data, int64_t matrix, int64_t row = 0) const {
    if (data == nullptr) return data;  // An empty array has no memory.
    return data + walk.offsetOf(matrix) + row * rowStride;
  }

  StridedWalk walk;
  int64_t rowStride = 0;
  int64_t columnStride = 0;
};

/// Rows of numbers, with gaps between them.
template <class T>
struct Rows {
  const T* data;
  int64_t count, width, stride;

  const T* operator[](int64_t row) const { return data + row * stride; }
};

// A hidden key has a weight of 0, which in a product of matrices would still pass on a NaN or an
// infinity. So such numbers are cleared from a copy of the factor, and added afterwards, only where
// they are seen.

template <class T>
bool isFiniteRun(const T* run, int64_t count) {
  T residue = 0;  // x * 0 is NaN unless x is finite.
#pragma omp simd reduction(+ : residue)
  for (int64_t i = 0; i < count; ++i) residue += run[i] * 0;
  return residue == 0;
}

/// Says whether there was any to clear.
template <class T>
bool clearNonFinite(T* run, int64_t count) {
  if (isFiniteRun(run, count)) return false;
  std::replace_if(run, run + count, [](T x) { return !std::isfinite(x); }, T{0});
  return true;
}

/// Adds what is not finite in row j of `factor`, times `weightOf(i, j)` if there is one, to each
/// row i of the dense `product`.
template <class T, class WeightOf>
void addNonFinite(const Rows<T>& factor, T* product, int64_t rows, const WeightOf& weightOf) {
  for (int64_t j = 0; j < factor.count; ++j) {
    if (isFiniteRun(factor[j], factor.width)) continue;
    for (int64_t i = 0; i < rows; ++i) {
      const T* weight = weightOf(i, j);
      for (int64_t c = 0; weight != nullptr && c < factor.width; ++c) {
        if (!std::isfinite(factor[j][c])) product[i * factor.width + c] += *weight * factor[j][c];
      }
    }
  }
}

template <class T>
class AttentionKernel {
 public:
  AttentionKernel(const Attention& problem, const KernelOptions& options)
      : q_(problem.q, problem.batch),
        k_(problem.k, problem.batch),
        v_(problem.v, problem.batch),
        hasMask_(problem.mask.has_value()),
        causal_(problem.causal),
        matrices_(problem.batch.size()),
        queries_(problem.q.shape[-2]),
        keys_(problem.k.shape[-2]),
        features_(problem.q.shape[-1]),
        values_(problem.v.shape[-1]),
        widest_(std::max(features_, values_)),
        tasks_(taskCountOfProducts(static_cast<double>(matrices_ * queries_) *
                                       static_cast<double>(keys_ * (features_ + values_)),
                                   options.threads)) {
    if (!hasMask_) return;
    mask_ = {problem.mask->broadcastTo(problem.batch.append({queries_, keys_})), problem.batch};
  }

  Kernel forward() const {
    const int64_t blocks = ceilDiv(queries_, kQueries);
    const auto run = [=, *this](const KernelArgs& args) {
      parallelFor(tasks_, [&](int task) {
        const Workspace space = workspaceOf(args, task);
        const TaskRange range(matrices_ * blocks, task, tasks_);
        bool lacksValues = false;
        for (int64_t unit = range.begin; unit < range.end; ++unit) {
          const int64_t matrix = unit / blocks;
          if (unit == range.begin || unit % blocks == 0) {
            packTransposed(k_, args.in<T>(1), matrix, features_, space.packed[0]);
            packRows(v_, args.in<T>(2), matrix, values_, space.packed[1]);
            lacksValues = (hasMask_ || causal_) && clearPacked(space.packed[1], values_);
          }
          attend(args, blockAt(matrix, unit % blocks * kQueries), space, lacksValues);
        }
      });
    };
    return {.run = run, .scratchBytes = taskBytes() * tasks_};
  }

  Kernel backward(const Matrices& dy) const {
    const auto run = [=, *this](const KernelArgs& args) {
      parallelFor(tasks_, [&](int task) {
        const Workspace space = workspaceOf(args, task);
        const TaskRange range(matrices_, task, tasks_);
        for (int64_t matrix = range.begin; matrix < range.end; ++matrix) {
          packTransposed(k_, args.in<T>(1), matrix, features_, space.packed[0]);
          packTransposed(v_, args.in<T>(2), matrix, values_, space.packed[1]);
          packRows(k_, args.in<T>(1), matrix, features_, space.packed[2]);
          const bool lacksKeys = clearPacked(space.packed[2], features_);
          std::fill_n(args.out<T>(1) + matrix * keys_ * features_, keys_ * features_, T{0});
          std::fill_n(args.out<T>(2) + matrix * keys_ * values_, keys_ * values_, T{0});
          for (int64_t first = 0; first < queries_; first += kQueries) {
            differentiate(args, blockAt(matrix, first), dy, space, lacksKeys);
          }
        }
      });
    };
    return {.run = run, .scratchBytes = taskBytes() * tasks_};
  }

 private:
  static constexpr DataType kType = dataTypeOf<T>;
  static constexpr int64_t kQueries = 32;
  static constexpr T kHidden = -std::numeric_limits<T>::infinity();

  /// Some queries of one matrix, and the keys that the last of them may see.
  struct Block {
    int64_t matrix, first, rows, keys;
    int64_t row;  ///< Of the first, counted through all matrices.
  };

  struct Workspace {
    std::array<std::byte*, 3> packed;
    std::array<T*, 2> scores;
    T* rows;
    std::byte* rest;
  };

  Block blockAt(int64_t matrix, int64_t first) const {
    const int64_t rows = std::min(kQueries, queries_ - first);
    return {matrix, first, rows, keysSeenBy(first + rows - 1), matrix * queries_ + first};
  }

  int64_t keysSeenBy(int64_t query) const {
    return causal_ ? std::max<int64_t>(query + 1 + keys_ - queries_, 0) : keys_;
  }

  bool sees(const KernelArgs& args, const Block& block, int64_t row, int64_t key) const {
    const int64_t query = block.first + row;
    return key < keysSeenBy(query) &&
           (!hasMask_ || mask_.at(args.in<bool>(4), block.matrix, query)[key * mask_.columnStride]);
  }

  size_t packedBytes() const {
    return alignUp(
        std::max(product_.packedBytes(widest_, keys_), product_.packedBytes(keys_, widest_)));
  }
  size_t scoreBytes() const { return alignUp(kQueries * std::max(keys_, values_) * sizeof(T)); }
  size_t rowBytes() const { return alignUp(kQueries * widest_ * sizeof(T)); }
  size_t taskBytes() const {
    return 3 * packedBytes() + 2 * scoreBytes() + rowBytes() + product_.mostScratchBytes;
  }

  Workspace workspaceOf(const KernelArgs& args, int task) const {
    std::byte* packed = args.scratch + task * taskBytes();
    std::byte* scores = packed + 3 * packedBytes();
    return {{packed, packed + packedBytes(), packed + 2 * packedBytes()},
            {reinterpret_cast<T*>(scores), reinterpret_cast<T*>(scores + scoreBytes())},
            reinterpret_cast<T*>(scores + 2 * scoreBytes()),
            scores + 2 * scoreBytes() + rowBytes()};
  }

  void packRows(const Matrices& from, const T* data, int64_t matrix, int64_t width,
                void* to) const {
    product_.pack({kType, 0, width, keys_, 0, 0, from.rowStride, 1}, from.at(data, matrix), to);
  }

  void packTransposed(const Matrices& from, const T* data, int64_t matrix, int64_t width,
                      void* to) const {
    product_.pack({kType, 0, keys_, width, 0, 0, 1, from.rowStride}, from.at(data, matrix), to);
  }

  /// Writes the dense [rows, n] product of `a` [rows, k] and a matrix that was packed.
  void timesPacked(const T* a, int64_t aRow, const void* packed, int64_t packedRows, int64_t rows,
                   int64_t k, int64_t n, T* c, const Workspace& space) const {
    if (k == 0) std::fill_n(c, rows * n, T{0});
    product_.multiply({kType, rows, n, k, aRow, 1, 0, 0, n, false, packedRows}, a, packed, c,
                      space.rest);
  }

  bool clearPacked(std::byte* packed, int64_t width) const {
    const size_t count = product_.packedBytes(keys_, width) / sizeof(T);
    return clearNonFinite(reinterpret_cast<T*>(packed), static_cast<int64_t>(count));
  }

  /// Adds the transpose of `weights` [rows, keys] times `b` to the dense `c`, for the pairs of a
  /// row and a key that `counts`. The others have a weight of 0.
  template <class Counts>
  void addTransposedTimes(const T* weights, const Block& block, const Rows<T>& b, T* c,
                          const Workspace& space, const Counts& counts) const {
    const auto add = [&](const T* factor, int64_t stride) {
      product_.multiply(
          {kType, block.keys, b.width, b.count, 1, block.keys, stride, 1, b.width, true}, weights,
          factor, c, space.rest);
    };
    int64_t finiteRows = 0;
    while (finiteRows < b.count && isFiniteRun(b[finiteRows], b.width)) ++finiteRows;
    if (finiteRows == b.count) return add(b.data, b.stride);
    for (int64_t r = 0; r < b.count; ++r) std::copy_n(b[r], b.width, space.rows + r * b.width);
    clearNonFinite(space.rows, b.count * b.width);
    add(space.rows, b.width);
    addNonFinite(b, c, block.keys, [&](int64_t key, int64_t row) {
      return counts(row, key) ? weights + row * block.keys + key : nullptr;
    });
  }

  static void applyToRun(MapRoutine routine, T* run, T operand, int64_t count) {
    std::array<T, kVectorBytes / sizeof(T)> repeated;
    repeated.fill(operand);
    const std::array<RoutineInput, 2> inputs = {{{run, 1}, {repeated.data(), 0}}};
    routine(inputs.data(), run, count);
  }

  /// The dense [rows, keys] scores, with -inf where a key is hidden.
  T* score(const KernelArgs& args, const Block& block, const Workspace& space) const {
    T* scores = space.scores[0];
    timesPacked(q_.at(args.in<T>(0), block.matrix, block.first), q_.rowStride, space.packed[0],
                features_, block.rows, features_, block.keys, scores, space);
    applyToRun(mul_, scores, *args.in<T>(3), block.rows * block.keys);
    for (int64_t r = 0; r < block.rows; ++r) {
      T* row = scores + r * block.keys;
      const int64_t seen = keysSeenBy(block.first + r);
      std::fill(row + seen, row + block.keys, kHidden);
      if (!hasMask_) continue;
      const bool* keeps = mask_.at(args.in<bool>(4), block.matrix, block.first + r);
      for (int64_t j = 0; j < seen; ++j) row[j] = keeps[j * mask_.columnStride] ? row[j] : kHidden;
    }
    return scores;
  }

  /// Turns each score into exp(score - peak). `statistics` has two numbers for each row.
  void exponentiate(T* scores, const Block& block, const T* statistics) const {
    for (int64_t r = 0; r < block.rows; ++r) {
      applyToRun(sub_, scores + r * block.keys, statistics[2 * r], block.keys);
    }
    applyMap(exp_, scores, scores, scores, block.rows * block.keys);
  }

  template <class Total>
  static std::array<Total, kQueries> reduceRows(const ReduceRoutines& reduce, const T* block,
                                                int64_t rows, int64_t columns) {
    std::array<Total, kQueries> totals;
    reduce.start(totals.data(), rows);
    reduce.eachRow(block, rows, columns, totals.data());
    return totals;
  }

  void attend(const KernelArgs& args, const Block& block, const Workspace& space,
              bool lacksValues) const {
    T* weights = score(args, block, space);
    T* statistics = args.out<T>(1) + 2 * block.row;
    const auto peaks = reduceRows<T>(max_, weights, block.rows, block.keys);
    for (int64_t r = 0; r < block.rows; ++r) statistics[2 * r] = peaks[r] == kHidden ? 0 : peaks[r];
    exponentiate(weights, block, statistics);
    const auto sums = reduceRows<double>(sum_, weights, block.rows, block.keys);

    T* result = args.out<T>(0) + block.row * values_;
    timesPacked(weights, block.keys, space.packed[1], keys_, block.rows, block.keys, values_,
                result, space);
    const bool isFinite = isFiniteRun(result, block.rows * values_);
    for (int64_t r = 0; r < block.rows; ++r) {
      T* row = result + r * values_;
      const T share = statistics[2 * r + 1] = sums[r] == 0 ? 0 : static_cast<T>(1 / sums[r]);
      if (isFinite || isFiniteRun(row, values_)) {
        applyToRun(mulOrZero_, row, share, values_);
      } else {  // The sum may have overflowed where the mean does not.
        applyToRun(mul_, weights + r * block.keys, share, block.keys);
        timesPacked(weights + r * block.keys, block.keys, space.packed[1], keys_, 1, block.keys,
                    values_, row, space);
      }
    }
    if (!lacksValues) return;
    const Rows<T> v{v_.at(args.in<T>(2), block.matrix), block.keys, values_, v_.rowStride};
    addNonFinite(v, result, block.rows, [&](int64_t row, int64_t key) {
      return sees(args, block, row, key) ? weights + row * block.keys + key : nullptr;
    });
  }

  void differentiate(const KernelArgs& args, const Block& block, const Matrices& gradients,
                     const Workspace& space, bool lacksKeys) const {
    const size_t saved = hasMask_ ? 5 : 4;
    const T* result = args.in<T>(saved) + block.row * values_;
    const T* statistics = args.in<T>(saved + 1) + 2 * block.row;
    const T* dy = gradients.at(args.in<T>(saved + 2), block.matrix, block.first);
    T* weights = score(args, block, space);
    exponentiate(weights, block, statistics);

    // The gradient of a row of scores is weights * (dy v' - dy . result).
    T* slopes = space.scores[1];
    for (int64_t r = 0; r < block.rows; ++r) {
      applyToRun(mul_, weights + r * block.keys, statistics[2 * r + 1], block.keys);
      applyMap(mul_, dy + r * gradients.rowStride, result + r * values_, slopes + r * values_,
               values_);
    }
    const auto means = reduceRows<double>(sum_, slopes, block.rows, values_);
    // Nothing flows back from a query whose result is not read, even if that is NaN.
    std::array<bool, kQueries> isRead;
    const auto counts = [&](int64_t row, int64_t key) {
      return isRead[row] && sees(args, block, row, key);
    };
    for (int64_t r = 0; r < block.rows; ++r) {
      const T* row = dy + r * gradients.rowStride;
      isRead[r] = std::any_of(row, row + values_, [](T x) { return x != 0; });
      for (int64_t key = 0; !std::isfinite(means[r]) && key < block.keys; ++key) {
        if (!counts(r, key)) weights[r * block.keys + key] = 0;
      }
    }
    timesPacked(dy, gradients.rowStride, space.packed[1], values_, block.rows, values_, block.keys,
                slopes, space);
    for (int64_t r = 0; r < block.rows; ++r) {
      applyToRun(sub_, slopes + r * block.keys, static_cast<T>(means[r]), block.keys);
    }
    applyMap(mulOrZero_, slopes, weights, slopes, block.rows * block.keys);
    applyToRun(mul_, slopes, *args.in<T>(3), block.rows * block.keys);

    T* dq = args.out<T>(0) + block.row * features_;
    timesPacked(slopes, block.keys, space.packed[2], keys_, block.rows, block.keys, features_, dq,
                space);
    if (lacksKeys) {
      const Rows<T> k{k_.at(args.in<T>(1), block.matrix), block.keys, features_, k_.rowStride};
      addNonFinite(k, dq, block.rows, [&](int64_t row, int64_t key) {
        return counts(row, key) ? slopes + row * block.keys + key : nullptr;
      });
    }
    const Rows<T> q{q_.at(args.in<T>(0), block.matrix, block.first), block.rows, features_,
                    q_.rowStride};
    addTransposedTimes(slopes, block, q, args.out<T>(1) + block.matrix * keys_ * features_, space,
                       counts);
    addTransposedTimes(weights, block, {dy, block.rows, values_, gradients.rowStride},
                       args.out<T>(2) + block.matrix * keys_ * values_, space, counts);
  }

  Matrices q_, k_, v_, mask_;
  bool hasMask_, causal_;
  int64_t matrices_, queries_, keys_, features_, values_, widest_;
  int tasks_;
  VectorProduct product_ = VectorProduct::find(kType);
  MapRoutine sub_ = findMap(Routine::Sub, kType);
  MapRoutine mul_ = findMap(Routine::Mul, kType);
  MapRoutine mulOrZero_ = findMap(Routine::MulOrZero, kType);
  MapRoutine exp_ = findMap(Routine::Exp, kType);
  ReduceRoutines max_ = findReduce(Reduction::Max, kType);
  ReduceRoutines sum_ = findReduce(Reduction::Sum, kType);
};

}  // namespace

bool attentionAccepts(const Operand& operand) { return operand.strides.back() == 1; }

Kernel attention(const Attention& problem, const KernelOptions& options) {
  return visitReal(problem.q.dtype,
                   [&]<class T>() { return AttentionKernel<T>(problem, options).forward(); });
}

Kernel attentionGradient(const Attention& problem, const Operand& gradient,
                         const KernelOptions& options) {
  return visitReal(problem.q.dtype, [&]<class T>() {
    return AttentionKernel<T>(problem, options).backward({gradient, problem.batch});
  });
}

}  // namespace tapeless::kernels
