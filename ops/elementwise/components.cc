#include "ops/elementwise/components.h"

#include <algorithm>

#include "ops/shape/size_lists.h"
#include "ops/slicing/boxes.h"

namespace tapeless {
namespace {

/// Whether it is short, and each component has at least so many elements.
bool hasShortLastAxis(const Shape& shape, int64_t leastOfEach) {
  constexpr int64_t kMostComponents = 8;
  return shape.rank() > 1 && shape[-1] > 1 && shape[-1] <= kMostComponents &&
         shape.size() / shape[-1] >= leastOfEach;
}

constexpr int64_t kLeastToStart = 1024;
constexpr int64_t kLeastToGoOn = 128;

}  // namespace

Vars componentsOf(const SDVariable& x) {
  const std::optional<Joined> joined =
      hasShortLastAxis(x.getShape(), kLeastToGoOn) ? Joined::of(x) : std::nullopt;
  const auto isOne = [](const SDVariable& part) { return part.getShape()[-1] == 1; };
  return joined && std::ranges::all_of(joined->parts, isOne) ? joined->parts : Vars();
}

SDVariable applyByComponent(const Rewrite& r, const std::function<SDVariable(const Vars&)>& apply) {
  const Shape& result = r.output().shape;
  if (!hasShortLastAxis(result, kLeastToGoOn)) return {};
  const Vars inputs = r.inputs();
  const auto isFull = [&](const SDVariable& x) { return x.getShape().size() == result.size(); };
  const auto isApart = [&](const SDVariable& x) { return isFull(x) && !componentsOf(x).empty(); };
  const bool starts =
      hasShortLastAxis(result, kLeastToStart) && std::ranges::none_of(inputs, isFull);
  if (!starts && std::ranges::none_of(inputs, isApart)) return {};
  Vars components;
  for (int64_t i = 0; i < result[-1]; ++i) {
    Vars each = inputs;
    for (SDVariable& x : each) {
      if (!x.getShape().isScalar() && x.getShape()[-1] > 1) x = sliceAxis(x, -1, i, 1);
    }
    components.push_back(apply(each));
  }
  return inputs[0].sd().concat(-1, components);
}

SDVariable reduceByComponent(kernels::Reduction reduction, const SDVariable& x,
                             const std::vector<bool>& reduced) {
  using enum kernels::Reduction;
  Vars components = componentsOf(x);
  // A product, and a sum of a half type, are taken in a wider type.
  if (components.empty() || reduction == Prod || !kReal.contains(x.dataType())) return {};
  const SDBase sd = x.sd();
  if (reduced.back()) {
    SDVariable total = components[0];
    for (const SDVariable& next : std::span(components).subspan(1)) {
      total = reduction == Sum   ? total + next
              : reduction == Max ? sd.max(total, next)
                                 : sd.min(total, next);
    }
    components = {total};
  }
  ReduceOver over{.keepDims = true};
  for (int64_t axis = 0; axis < std::ssize(reduced); ++axis) {
    if (reduced[axis]) over.axes.push_back(axis);
  }
  for (SDVariable& component : components) component = reduce(reduction, component, over);
  return sd.concat(-1, components);
}

}  // namespace tapeless
