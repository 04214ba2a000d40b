#pragma once

#include "tests/support/checks.h"

namespace tapeless {

/// A graph whose loss is the sum of w * slope, so that the fed slope is the gradient.
struct Ramp {
  explicit Ramp(const NDArray& start)
      : w(sd.var("w", start)), slope(sd.placeHolder("slope", start.dataType(), start.shape())) {
    sd.sum("loss", w * slope).markAsLoss();
  }

  NDArray after(const TrainingConfig& config, const NDArray& gradient) const {
    sd.trainer("t", config).step({{slope, gradient}});
    return w.getArr();
  }

  SameDiff sd = eachWayToRun();
  SDVariable w;
  SDVariable slope;
};

}  // namespace tapeless
