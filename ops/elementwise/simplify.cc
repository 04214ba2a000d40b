#include "ops/elementwise/simplify.h"

#include <cmath>
#include <limits>

#include "ops/building/toolkit.h"
#include "ops/elementwise/components.h"
#include "ops/shape/permute.h"
#include "ops/shape/reshaped_permutation.h"

namespace tapeless {
namespace {

/// The value of input `i`, if it is the same everywhere and does not enlarge the other input.
std::optional<double> plainNumber(const Rewrite& r, size_t i) {
  return r.shape(1 - i) == r.output().shape ? uniformValue(r.input(i)) : std::nullopt;
}

SDVariable repeatedProduct(const SDVariable& x, int count) {
  if (count <= 1) return count == 1 ? x : x.sd().onesLike(x);
  const SDVariable even = square(repeatedProduct(x, count / 2));
  return count % 2 == 0 ? even : even * x;
}

/// Replaces each input that is a broadcast by its source. Gives whether there was one.
bool dropBroadcasts(Vars& inputs) {
  bool found = false;
  for (SDVariable& x : inputs) {
    const Node* node = x.graph().producer(x.id());
    if (node == nullptr || node->op->traits().kind != OpTraits::Kind::Broadcast) continue;
    x = {x.graph(), node->inputs[0]};
    found = true;
  }
  return found;
}

std::optional<std::vector<int64_t>> sharedOrder(const Vars& inputs, const Shape& result) {
  std::optional<std::vector<int64_t>> order;
  for (const SDVariable& x : inputs) {
    if (x.getShape().size() < result.size()) continue;
    const std::optional<Permutation> permuted = Permutation::of(x);
    if (!permuted || x.getShape() != result || (order && *order != permuted->order)) {
      return std::nullopt;
    }
    order = permuted->order;
  }
  return order;
}

/// None unless all the large inputs are such a reshape, and the same one.
std::optional<ReshapedPermutation> sharedReshape(const Vars& inputs, const Shape& result) {
  std::optional<ReshapedPermutation> shared;
  for (const SDVariable& x : inputs) {
    if (x.getShape().size() < result.size()) continue;
    std::optional<ReshapedPermutation> own = ReshapedPermutation::of(x);
    if (!own || x.getShape() != result || (shared && !shared->liesLike(*own))) return std::nullopt;
    shared = std::move(own);
  }
  return shared;
}

}  // namespace

Rewrite::Result moveBeforeViews(const Rewrite& r,
                                const std::function<SDVariable(const Vars&)>& apply) {
  const Shape& result = r.output().shape;
  if (result.size() == 0) return {};  // On more elements it might fail.
  Vars inputs = r.inputs();
  if (dropBroadcasts(inputs)) {
    return broadcastTo(apply(inputs), Sizes(result).toVariable(inputs[0].graph()));
  }
  const std::optional<std::vector<int64_t>> order = sharedOrder(inputs, result);
  if (!order) {
    const std::optional<ReshapedPermutation> reshaped = sharedReshape(inputs, result);
    if (!reshaped) return resultOf(r, applyByComponent(r, apply));
    for (SDVariable& x : inputs) x = reshaped->refine(x);
    return resultOf(r, apply(inputs));
  }
  for (SDVariable& x : inputs) {
    if (x.getShape().size() == 1) continue;
    const Shape padding(std::vector<int64_t>(result.rank() - x.getShape().rank(), 1));
    x = permuteAxes(x.sd().reshape(x, padding.append(x.getShape())), inverseOrder(*order));
  }
  return permuteAxes(apply(inputs), *order);
}

Rewrite::Result simplifyProduct(const Rewrite& r) {
  for (const size_t i : {0, 1}) {
    if (plainNumber(r, i) == 1) return r.input(1 - i);
  }
  return {};
}

Rewrite::Result simplifyDifference(const Rewrite& r) {
  const std::optional<double> y = plainNumber(r, 1);
  return y && *y == 0 && !std::signbit(*y) ? r.input(0) : Rewrite::Result();
}

Rewrite::Result simplifyQuotient(const Rewrite& r) {
  const SDVariable x = r.input(0);
  const std::optional<double> y = plainNumber(r, 1);
  if (y == 1) return x;
  if (!y || !isFloating(x.dataType())) return {};
  int exponent = 0;
  const bool isPowerOfTwo = std::abs(std::frexp(*y, &exponent)) == 0.5;
  if (!isPowerOfTwo) return {};
  const SDVariable reciprocal = numberLike(x, 1 / *y);
  const bool isExact = uniformValue(reciprocal).value_or(0) * *y == 1;
  return isExact ? x * reciprocal : Rewrite::Result();
}

Rewrite::Result simplifyPower(const Rewrite& r) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  constexpr int kLargestExpanded = 4;
  const SDVariable x = r.input(0);
  const SDBase sd = x.sd();
  const double y = plainNumber(r, 1).value_or(kInfinity);
  if (y == 0.5) return sd.where(numberLike(x, kInfinity), abs(sqrt(x)), sd.eq(x, -kInfinity));
  if (y != std::trunc(y) || std::abs(y) > kLargestExpanded) return {};
  const int count = static_cast<int>(std::abs(y));
  if (isInteger(x.dataType())) return y < 0 ? Rewrite::Result() : repeatedProduct(x, count);
  // More than one rounding is harmless only in a wider type.
  const bool roundsOnce = y >= -1 && y <= 2;
  if (!roundsOnce && x.dataType() == DataType::DOUBLE) return {};
  const SDVariable power = repeatedProduct(roundsOnce ? x : sd.castTo(x, DataType::DOUBLE), count);
  return castLike(y < 0 ? 1 / power : power, x);
}

}  // namespace tapeless
