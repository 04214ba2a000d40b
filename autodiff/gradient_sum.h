#pragma once

#include <vector>

#include "tapeless/ops/primitive.h"

namespace tapeless {

/// The gradient of one value, while its terms are still coming in. Half types add up in FLOAT.
class GradientSum {
 public:
  bool empty() const { return dense_.isNull() && accumulators_.empty(); }
  /// Whether some term is to be added in place.
  bool hasAccumulators() const { return !accumulators_.empty(); }

  void add(const SDVariable& term);
  void add(const Graph& graph, GradContext::Accumulator accumulator);

  /// `start` plus all the terms.
  SDVariable addedTo(const SDVariable& start) const;
  /// All the terms of the gradient of `x`; null if there are none.
  SDVariable total(const SDVariable& x) const;
  /// The same, before it is rounded to a half type.
  SDVariable unroundedTotal(const SDVariable& x) const;

 private:
  SDVariable accumulateOnto(SDVariable total) const;

  struct Deferred {
    GradContext::Accumulator accumulator;
    std::shared_ptr<const Call> call;
  };

  SDVariable dense_;
  std::vector<Deferred> accumulators_;
};

}  // namespace tapeless
