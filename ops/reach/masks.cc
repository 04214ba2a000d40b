#include "tapeless/ops/reach/masks.h"

#include <algorithm>

#include "graph/interpreter/interpreter.h"
#include "ops/building/toolkit.h"
#include "ops/shape/permute.h"

namespace tapeless {
namespace {

using V = const SDVariable&;

bool isFalse(V mask) { return literalValue(mask) == 0; }

/// The two parts of a mask that is a constant one and another together. Empty for any other.
Vars placeAndRestOf(V mask) {
  const Node* node = mask.graph().producer(mask.id());
  if (!applies(node, Routine::BitAnd) || !mask.graph().value(node->inputs[0]).isLiteral()) {
    return {};
  }
  return variablesOf(mask.graph(), node->inputs);
}

}  // namespace

SDVariable foldedMask(V mask) {
  if (mask.isNull()) return mask;
  const Graph& graph = mask.graph();
  const Value& value = graph.value(graph.behindSwitches(mask.id()));
  if (value.isLiteral()) {
    const auto elements = value.array.data<const bool>();
    return std::ranges::count(elements, false) == 0 ? SDVariable() : mask;
  }
  constexpr int64_t kLargestFolded = int64_t{1} << 16;
  const Node* node = graph.producer(mask.id());
  if (node == nullptr || node->outputCount != 1 || value.type.shape.hasUnknownDimension() ||
      value.type.shape.size() > kLargestFolded || node->inputs.empty()) {
    return mask;
  }
  std::vector<Value> constants;
  for (const ValueId input : node->inputs) {
    constants.push_back(graph.value(graph.behindSwitches(input)));
    if (!constants.back().isLiteral()) return mask;
  }
  return foldedMask(mask.sd().constant(evaluateOp(node->op, constants, {})[0]));
}

SDVariable bothMasks(V a, V b) {
  if (a.isNull() || b.isNull()) return a.isNull() ? b : a;
  if (a.isSameAs(b) || isFalse(a)) return a;
  return isFalse(b) ? b : foldedMask(a.math().logicalAnd(a, b));
}

SDVariable eitherMask(V a, V b) {
  if (a.isNull() || b.isNull()) return {};
  if (a.isSameAs(b) || isFalse(b)) return a;
  if (isFalse(a)) return b;
  // The parts of a split share a mask, and their known places make a whole again.
  const Vars first = placeAndRestOf(a);
  const Vars second = placeAndRestOf(b);
  if (!first.empty() && !second.empty() && first[1].isSameAs(second[1])) {
    return bothMasks(eitherMask(first[0], second[0]), first[1]);
  }
  return foldedMask(a.math().logicalOr(a, b));
}

SDVariable anyOver(V mask, V x, const std::vector<int64_t>& axes) {
  if (mask.isNull() || mask.getShape().isScalar()) return mask;
  const bool countsFromFront = std::ranges::any_of(axes, [](int64_t axis) { return axis >= 0; });
  if (mask.getShape().isUnknown() || (x.getShape().isUnknown() && countsFromFront)) {
    return mask.sd().any(broadcastLike(mask, x), true, axes);
  }
  if (axes.empty()) return foldedMask(mask.sd().any(mask));
  std::vector<int64_t> varying;
  for (const int64_t axis : axes) {
    const int64_t fromBack = axis < 0 ? axis : axis - x.getShape().rank();
    if (-fromBack <= mask.getShape().rank() && mask.getShape()[fromBack] != 1) {
      varying.push_back(fromBack);
    }
  }
  return varying.empty() ? mask : foldedMask(mask.sd().any(mask, true, varying));
}

SDVariable withRankOf(V mask, V x) {
  if (mask.getShape().isUnknown() || x.getShape().isUnknown()) return broadcastLike(mask, x);
  const std::vector<int64_t> leading = axesBetween(0, x.getShape().rank() - mask.getShape().rank());
  return leading.empty() ? mask : foldedMask(insertAxes(mask, leading));
}

}  // namespace tapeless
