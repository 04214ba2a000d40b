#pragma once

#include <cstdint>

#include "tapeless/ops/feeds.h"

namespace [[gnu::visibility("default")]] tapeless {

struct GradientCheck {
  Feeds feeds;
  double step = 1e-6;  ///< Of the differences, scaled up for elements above 1.
  double relativeTolerance = 1e-5;
  double absoluteTolerance = 1e-7;
  uint64_t seed = 0;
};

/// Compares the gradients of `y` with central differences, for every element of `xs`, which are
/// DOUBLE variables, constants or placeholders. The elements of `y` are weighted randomly, since a
/// plain sum hides mistakes. Throws ValueError, naming the first element that disagrees.
void checkGradient(const SDVariable& y, const Vars& xs, const GradientCheck& options = {});

}  // namespace tapeless
