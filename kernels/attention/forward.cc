#include <algorithm>

#include "kernels/attention/scorer.h"
#include "kernels/element_types.h"

namespace tapeless::kernels {
namespace attending {
namespace {

template <class T>
class Forward : Scorer<T> {
  using Base = Scorer<T>;
  using Base::group_, Base::queries_, Base::keys_, Base::values_, Base::kBlockQueries;
  using typename Base::Block, typename Base::Workspace;

 public:
  Forward(const Attention& problem, const KernelOptions& options)
      : Base(problem),
        headsPerBlock_(
            std::clamp<int64_t>(kBlockQueries / std::max<int64_t>(queries_, 1), 1, group_)),
        blocksPerHead_(ceilDiv(queries_, kBlockQueries)),
        blocksPerGroup_(ceilDiv(group_, headsPerBlock_) * blocksPerHead_),
        blocks_(this->matrices_ / group_ * blocksPerGroup_),
        tasks_(this->tasksFor(blocks_, options)) {}

  Kernel kernel() const {
    const auto run = [*this](const KernelArgs& args) {
      parallelFor(tasks_, [&](int task) { runTask(args, task); });
    };
    return {.run = run, .scratchBytes = this->taskBytes() * tasks_};
  }

 private:
  /// How a group's values are read. They are searched for NaN only once a result has one.
  enum class Values : uint8_t { InPlace, Packed, Finite, Cleared };

  void runTask(const KernelArgs& args, int task) const {
    const Workspace space = this->workspaceOf(args, task);
    const TaskRange range(blocks_, task, tasks_);
    Values values = Values::InPlace;
    for (int64_t unit = range.begin; unit < range.end; ++unit) {
      const int64_t place = unit % blocksPerGroup_;
      const int64_t head = place / blocksPerHead_ * headsPerBlock_;
      const int64_t matrix = unit / blocksPerGroup_ * group_ + head;
      if (unit == range.begin || place == 0) {
        this->prepareKeys(args, matrix, space);
        values = this->readsInPlace() ? Values::InPlace : Values::Packed;
        if (values == Values::Packed) this->pack(this->valuesOf(args, matrix), space.packed[1]);
      }
      const Block block = this->blockAt(args, matrix, std::min(headsPerBlock_, group_ - head),
                                        place % blocksPerHead_ * kBlockQueries);
      weigh(args, block, space);
      if (values_ > 0) mix(args, block, space, values);
    }
  }

  /// Writes the statistics, and leaves the weights before their division in `space.scores[0]`.
  void weigh(const KernelArgs& args, const Block& block, const Workspace& space) const {
    const auto peaks = this->score(args, block, space);
    T* statistics = args.out<T>(1) + 2 * block.row;
    for (int64_t r = 0; r < block.rows; ++r) {
      const T peak = statistics[2 * r] = peaks[r] == Base::kHidden ? 0 : peaks[r];
      const double sum =
          this->routines_.exponentiate(space.scores[0] + r * block.pitch, block.pitch, peak);
      statistics[2 * r + 1] = sum == 0 ? 0 : static_cast<T>(1 / sum);
    }
  }

  void mix(const KernelArgs& args, const Block& block, const Workspace& space,
           Values& values) const {
    T* weights = space.scores[0];
    T* result = args.out<T>(0) + block.row * values_;
    const Rows<T> v = this->valuesOf(args, block.matrix);
    const auto mixRows = [&](int64_t first, int64_t count) {
      const Rows<T> a{weights + first * block.pitch, count, block.keys, block.pitch};
      T* to = result + first * values_;
      if (values == Values::InPlace) {
        this->multiply({Base::kType, count, values_, a.width, a.stride, 1, v.stride, 1, values_},
                       a.data, v.data, to, space);
      } else {
        this->timesPacked(a, space.packed[1], keys_, values_, to, values_, space);
      }
    };
    mixRows(0, block.rows);
    const bool isFinite = this->routines_.isFinite(result, block.rows * values_);
    if (!isFinite && (values == Values::InPlace || values == Values::Packed)) {
      if (values == Values::InPlace) this->pack(v, space.packed[1]);
      values = this->clearPacked(space.packed[1], values_) ? Values::Cleared : Values::Finite;
      if (values == Values::Cleared) mixRows(0, block.rows);
    }
    for (int64_t r = 0; r < block.rows; ++r) {
      const T share = args.out<T>(1)[2 * (block.row + r) + 1];
      if (isFinite || this->routines_.isFinite(result + r * values_, values_)) {
        this->routines_.scale(result + r * values_, values_, share);
      } else {  // The sum may have overflowed where the mean does not.
        this->routines_.scale(weights + r * block.pitch, block.keys, share);
        mixRows(r, 1);
      }
    }
    if (values != Values::Cleared) return;
    addNonFinite(v, result, block.rows, [&](int64_t row, int64_t key) {
      return this->sees(block, row, key) ? weights + row * block.pitch + key : nullptr;
    });
  }

  int64_t headsPerBlock_, blocksPerHead_, blocksPerGroup_, blocks_;
  int tasks_;
};

}  // namespace
}  // namespace attending

Kernel attention(const Attention& problem, const KernelOptions& options) {
  return visitReal(problem.q.dtype,
                   [&]<class T>() { return attending::Forward<T>(problem, options).kernel(); });
}

}  // namespace tapeless::kernels
