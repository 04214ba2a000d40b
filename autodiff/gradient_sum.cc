#include "autodiff/gradient_sum.h"

#include "ops/building/toolkit.h"

namespace tapeless {

void GradientSum::add(const SDVariable& term) {
  dense_ = dense_.isNull() ? term : widened(dense_) + widened(term);
}

void GradientSum::add(const Graph& graph, GradContext::Accumulator accumulator) {
  accumulators_.push_back({std::move(accumulator), graph.currentCall});
}

SDVariable GradientSum::accumulateOnto(SDVariable total) const {
  for (const auto& [accumulator, call] : accumulators_) {
    const CallScope scope(total.graph(), call);
    total = accumulator(total);
  }
  return total;
}

SDVariable GradientSum::addedTo(const SDVariable& start) const {
  return accumulateOnto(dense_.isNull() ? start : start + dense_);
}

SDVariable GradientSum::total(const SDVariable& x) const {
  return empty() ? SDVariable() : castLike(unroundedTotal(x), x);
}

SDVariable GradientSum::unroundedTotal(const SDVariable& x) const {
  if (accumulators_.empty()) return dense_;
  return accumulateOnto(dense_.isNull() ? x.sd().zerosLike(x) : dense_);
}

}  // namespace tapeless
