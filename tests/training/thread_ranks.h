#pragma once

#include <algorithm>
#include <barrier>
#include <exception>

#include "tests/support/checks.h"

/// A group of ranks that are threads, which needs no MPI.
namespace tapeless {

struct Meeting {
  explicit Meeting(int ranks) : barrier(ranks), arrays(ranks) {}

  std::barrier<> barrier;
  std::vector<NDArray> arrays;
  int sums = 0;  ///< How often the ranks have summed.
};

class ThreadRank : public ProcessGroup {
 public:
  ThreadRank(Meeting& meeting, int rank) : meeting_(meeting), rank_(rank) {}

  int rank() const override { return rank_; }
  int size() const override { return static_cast<int>(meeting_.arrays.size()); }
  void sum(const NDArray& values) override {
    if (rank_ == 0) ++meeting_.sums;
    const NDArray total = NDArray::zeros(values.shape(), DataType::DOUBLE);
    const std::span<double> sums = total.data<double>();
    for (const NDArray& array : arraysOfAll(values.castTo(DataType::DOUBLE))) {
      std::ranges::transform(sums, array.data<double>(), sums.begin(), std::plus());
    }
    values.copyFrom(total.castTo(values.dataType()));
  }
  void broadcast(const NDArray& values, int root) override {
    values.copyFrom(arraysOfAll(values.dup())[root]);
  }
  void abort(const std::string& /*reason*/) override { std::terminate(); }

 private:
  std::vector<NDArray> arraysOfAll(const NDArray& own) {
    meeting_.arrays[rank_] = own;
    meeting_.barrier.arrive_and_wait();
    std::vector<NDArray> all = meeting_.arrays;
    meeting_.barrier.arrive_and_wait();
    return all;
  }

  Meeting& meeting_;
  int rank_;
};

}  // namespace tapeless
