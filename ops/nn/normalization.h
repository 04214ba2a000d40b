#pragma once

#include <vector>

#include "tapeless/ops/sd_variable.h"

namespace tapeless {

/// (x - mean) / sqrt(variance + epsilon) over `axes`, in the dtype that `x` is computed in. If not
/// `centered`, the mean is taken to be 0.
SDVariable standardizeOver(const SDVariable& x, const std::vector<int64_t>& axes, bool centered,
                           double epsilon);

struct NormalizedBatch {
  SDVariable y;
  /// Of the batch, in the type that it is computed in. The variance is unbiased.
  SDVariable mean, variance;
};

/// What `batchNormLayer` computes in training. `axes` are those of the channels.
NormalizedBatch normalizeByBatch(const SDVariable& x, const SDVariable& gamma,
                                 const SDVariable& beta, const std::vector<int64_t>& axes,
                                 double epsilon);

}  // namespace tapeless
