#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/narrow/narrow_matrix.h"
#include "kernels/parallel.h"

namespace tapeless::kernels {

/// Shares out the result of a product by its columns, so that each task reads only a part of the
/// second factor. It takes rows if those are preferred, or if the columns are too few.
class ResultSplit {
 public:
  ResultSplit(int64_t m, int64_t n, int wantedTasks, bool prefersRows = false)
      : m_(m),
        n_(n),
        byColumns_(!prefersRows && (n >= m || n >= 2 * kGranule * wantedTasks)),
        tasks_(static_cast<int>(
            std::min<int64_t>(wantedTasks, byColumns_ ? ceilDiv(n, kGranule) : m))) {}

  int tasks() const { return tasks_; }

  MatrixPart partOf(int task) const {
    if (!byColumns_) {
      const TaskRange rows(m_, task, tasks_);
      return {rows.begin, rows.end - rows.begin, 0, n_};
    }
    const TaskRange granules(ceilDiv(n_, kGranule), task, tasks_);
    const int64_t first = granules.begin * kGranule;
    return {0, m_, first, std::min(granules.end * kGranule, n_) - first};
  }

 private:
  static constexpr int64_t kGranule = 64;

  int64_t m_, n_;
  bool byColumns_;
  int tasks_;
};

}  // namespace tapeless::kernels
