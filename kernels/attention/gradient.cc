#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/attention/scorer.h"
#include "kernels/element_types.h"

namespace tapeless::kernels {
namespace attending {
namespace {

template <class T>
class Backward : Scorer<T> {
  using Base = Scorer<T>;
  using Base::features_, Base::keys_, Base::values_, Base::kBlockQueries, Base::kType;
  using typename Base::Block, typename Base::Workspace;

 public:
  Backward(const Attention& problem, const Operand& gradient, bool givesBias,
           const KernelOptions& options)
      : Base(problem),
        dy_(gradient, problem.batch),
        givesBias_(givesBias),
        tasks_(this->tasksFor(this->matrices_, options)) {}

  Kernel kernel() const {
    const auto run = [*this](const KernelArgs& args) {
      parallelFor(tasks_, [&](int task) { runTask(args, task); });
    };
    return {.run = run, .scratchBytes = this->taskBytes() * tasks_};
  }

 private:
  /// Nothing flows back from a query whose result is not read, even if that is NaN.
  struct Pairs {
    const Backward& kernel;
    const Block& block;
    std::array<bool, kBlockQueries> isRead;

    bool counts(int64_t row, int64_t key) const {
      return isRead[row] && kernel.sees(block, row, key);
    }
  };

  void runTask(const KernelArgs& args, int task) const {
    const Workspace space = this->workspaceOf(args, task);
    const TaskRange range(this->matrices_, task, tasks_);
    bool lacksKeys = false;
    for (int64_t matrix = range.begin; matrix < range.end; ++matrix) {
      if (matrix == range.begin || matrix % this->group_ == 0) {
        this->prepareKeys(args, matrix, space);
        this->packTransposed(this->valuesOf(args, matrix), space.packed[1]);
        this->pack(this->keysOf(args, matrix), space.packed[2]);
        lacksKeys = this->clearPacked(space.packed[2], features_);
      }
      std::fill_n(args.out<T>(1) + matrix * keys_ * features_, keys_ * features_, T{0});
      std::fill_n(args.out<T>(2) + matrix * keys_ * values_, keys_ * values_, T{0});
      for (int64_t first = 0; first < this->queries_; first += kBlockQueries) {
        differentiate(args, this->blockAt(args, matrix, 1, first), space, lacksKeys);
      }
    }
  }

  void differentiate(const KernelArgs& args, const Block& block, const Workspace& space,
                     bool lacksKeys) const {
    const Rows<T> dy{dy_.at(args.in<T>(this->ownInputs() + 2), block.matrix, block.first),
                     block.rows, values_, dy_.rowStride};
    Pairs pairs{*this, block, {}};
    for (int64_t r = 0; r < block.rows; ++r) {
      pairs.isRead[r] = std::any_of(dy[r], dy[r] + values_, [](T x) { return x != 0; });
    }
    writeWeightsAndSlopes(args, pairs, dy, space);
    T* slopes = space.scores[1];
    for (int64_t r = 0; givesBias_ && r < block.rows; ++r) {
      T* to = args.out<T>(3) + (block.row + r) * keys_;
      std::fill(std::copy_n(slopes + r * block.pitch, block.keys, to), to + keys_, T{0});
    }
    this->routines_.scale(slopes, block.rows * block.pitch, *args.in<T>(3));

    T* dq = args.out<T>(0) + block.row * features_;
    this->timesPacked({slopes, block.rows, block.keys, block.pitch}, space.packed[2], keys_,
                      features_, dq, features_, space);
    if (lacksKeys) {
      addNonFinite(this->keysOf(args, block.matrix), dq, block.rows, [&](int64_t row, int64_t key) {
        return pairs.counts(row, key) ? slopes + row * block.pitch + key : nullptr;
      });
    }
    addTransposedTimes(slopes, pairs, this->queriesOf(args, block, space),
                       args.out<T>(1) + block.matrix * keys_ * features_, space);
    addTransposedTimes(space.scores[0], pairs, dy, args.out<T>(2) + block.matrix * keys_ * values_,
                       space);
  }

  /// To the two `space.scores`. The gradient of a row of scores is weights * (dy v' - dy . result).
  void writeWeightsAndSlopes(const KernelArgs& args, const Pairs& pairs, const Rows<T>& dy,
                             const Workspace& space) const {
    const Block& block = pairs.block;
    const T* result = args.in<T>(this->ownInputs()) + block.row * values_;
    const T* statistics = args.in<T>(this->ownInputs() + 1) + 2 * block.row;
    const auto [weights, slopes] = space.scores;
    this->score(args, block, space);
    for (int64_t r = 0; r < block.rows; ++r) {
      this->routines_.exponentiate(weights + r * block.pitch, block.pitch, statistics[2 * r]);
      this->routines_.scale(weights + r * block.pitch, block.pitch, statistics[2 * r + 1]);
      applyMap(mul_, dy[r], result + r * values_, slopes + r * values_, values_);
    }
    std::array<double, kBlockQueries> means;
    sum_.start(means.data(), block.rows);
    sum_.eachRow(slopes, block.rows, values_, means.data());
    this->timesPacked(dy, space.packed[1], values_, block.keys, slopes, block.pitch, space);
    for (int64_t r = 0; r < block.rows; ++r) {
      for (int64_t key = 0; !std::isfinite(means[r]) && key < block.keys; ++key) {
        if (!pairs.counts(r, key)) weights[r * block.pitch + key] = 0;
      }
      applyMapWithScalar(sub_, slopes + r * block.pitch, static_cast<T>(means[r]), block.pitch);
    }
    applyMap(mulOrZero_, slopes, weights, slopes, block.rows * block.pitch);
  }

  /// Adds the transpose of `weights` [rows, keys] times `b` to the dense `c`, for the pairs that
  /// count. The others have a weight of 0.
  void addTransposedTimes(const T* weights, const Pairs& pairs, const Rows<T>& b, T* c,
                          const Workspace& space) const {
    const Block& block = pairs.block;
    const auto add = [&](const T* factor, int64_t stride) {
      this->multiply(
          {kType, block.keys, b.width, b.count, 1, block.pitch, stride, 1, b.width, true}, weights,
          factor, c, space);
    };
    int64_t finiteRows = 0;
    while (finiteRows < b.count && this->routines_.isFinite(b[finiteRows], b.width)) ++finiteRows;
    if (finiteRows == b.count) return add(b.data, b.stride);
    for (int64_t r = 0; r < b.count; ++r) std::copy_n(b[r], b.width, space.rows + r * b.width);
    clearNonFinite(space.rows, b.count * b.width);
    add(space.rows, b.width);
    addNonFinite(b, c, block.keys, [&](int64_t key, int64_t row) {
      return pairs.counts(row, key) ? weights + row * block.pitch + key : nullptr;
    });
  }

  Matrices dy_;
  bool givesBias_;
  int tasks_;
  MapRoutine sub_ = findMap(Routine::Sub, kType);
  MapRoutine mul_ = findMap(Routine::Mul, kType);
  MapRoutine mulOrZero_ = findMap(Routine::MulOrZero, kType);
  ReduceRoutines sum_ = findReduce(Reduction::Sum, kType);
};

}  // namespace
}  // namespace attending

Kernel attentionGradient(const Attention& problem, const Operand& gradient, bool givesBias,
                         const KernelOptions& options) {
  return visitReal(problem.q.dtype, [&]<class T>() {
    return attending::Backward<T>(problem, gradient, givesBias, options).kernel();
  });
}

}  // namespace tapeless::kernels
