#include "ops/shape/reshaped_permutation.h"

#include <algorithm>

#include "ops/building/toolkit.h"

namespace tapeless {
namespace {

/// The positions of `keys` in rising order. Equal ones keep theirs.
std::vector<int64_t> sortingOrder(const std::vector<int64_t>& keys) {
  std::vector<int64_t> order = axesBetween(0, std::ssize(keys));
  std::ranges::sort(order, {}, [&](int64_t i) { return std::pair(keys[i], i); });
  return order;
}

}  // namespace

std::optional<ReshapedPermutation> ReshapedPermutation::of(const SDVariable& permuted,
                                                           const Shape& target) {
  const std::optional<Permutation> permutation = Permutation::of(permuted);
  if (!permutation || target.size() <= 1) return std::nullopt;
  const Shape& shape = permuted.getShape();
  ReshapedPermutation result;
  std::vector<int64_t> sourceAxes;
  int64_t from = -1;
  int64_t restOfFrom = 1;
  for (int64_t axis = 0; axis < target.rank(); ++axis) {
    for (int64_t rest = target[axis]; rest > 1;) {
      while (restOfFrom == 1) restOfFrom = shape[++from];
      const int64_t size = std::min(rest, restOfFrom);
      if (rest % size != 0 || restOfFrom % size != 0) return std::nullopt;
      result.parts_.push_back({size, axis, 0});
      sourceAxes.push_back(permutation->order[from]);
      rest /= size;
      restOfFrom /= size;
    }
  }
  for (int64_t place = 0; const int64_t part : sortingOrder(sourceAxes)) {
    result.parts_[part].place = place++;
  }
  result.source_ = permutation->source;
  result.target_ = target;
  return result;
}

std::optional<ReshapedPermutation> ReshapedPermutation::of(const SDVariable& x) {
  constexpr int64_t kLeastSize = 4096;
  const Node* node = x.graph().producer(x.id());
  if (x.getShape().size() < kLeastSize || node == nullptr ||
      node->op->traits().kind != OpTraits::Kind::Reshape) {
    return std::nullopt;
  }
  return of({x.graph(), node->inputs[0]}, x.getShape());
}

SDVariable ReshapedPermutation::reshapedFirst() const {
  std::vector<int64_t> places(target_.rank(), -1);
  for (size_t i = 0; i < parts_.size(); ++i) {
    const bool continues = i > 0 && parts_[i - 1].targetAxis == parts_[i].targetAxis;
    if (continues && parts_[i].place != parts_[i - 1].place + 1) return {};
    places[parts_[i].targetAxis] = parts_[i].place;
  }
  for (size_t axis = 1; axis < places.size(); ++axis) {
    if (places[axis] == -1) places[axis] = places[axis - 1];  // It has size 1, so any will do.
  }
  const std::vector<int64_t> axes = sortingOrder(places);
  std::vector<int64_t> sizes(axes.size());
  std::ranges::transform(axes, sizes.begin(), [&](int64_t axis) { return target_[axis]; });
  return permuteAxes(source_.sd().reshape(source_, sizes), inverseOrder(axes));
}

SDVariable ReshapedPermutation::refine(const SDVariable& x) const {
  const Shape& shape = x.getShape();
  if (shape.isScalar()) return x;
  std::vector<int64_t> sizes;
  for (const Part& part : parts_) {
    const int64_t axis = part.targetAxis - (target_.rank() - shape.rank());
    sizes.push_back(axis >= 0 && shape[axis] != 1 ? part.size : 1);
  }
  return x.sd().reshape(x, sizes);
}

std::vector<int64_t> ReshapedPermutation::partsOf(const std::vector<bool>& marked) const {
  std::vector<int64_t> axes;
  for (int64_t i = 0; i < std::ssize(parts_); ++i) {
    if (marked[parts_[i].targetAxis]) axes.push_back(i);
  }
  return axes;
}

}  // namespace tapeless
