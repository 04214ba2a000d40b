// Reductions that count or find the elements which pass a test.

#include "ops/shape/size_lists.h"

namespace tapeless {
namespace {

using V = const SDVariable&;

SDVariable matchesSoFar(V x, const Condition& condition, bool reverse, const Axes& axes) {
  const SDBase sd = x.sd();
  return sd.cumsum(sd.castTo(sd.matchCondition(x, condition), DataType::INT64), false, reverse,
                   axes);
}

/// In row-major order, all the elements but the last, and all but the first.
std::pair<SDVariable, SDVariable> neighbours(V x) {
  const SDBase sd = x.sd();
  const SDVariable flat = flattened(require(x, kNumeric));
  return {sd.stridedSlice(flat, {0}, {-1}, {1}), sd.stridedSlice(flat, {1}, {INT64_MAX}, {1})};
}

}  // namespace

SDVariable SDMath::countZeroImpl(V x, const Axes& axes) const { return countZero(x, false, axes); }
SDVariable SDMath::countNonZeroImpl(V x, const Axes& axes) const {
  return countNonZero(x, false, axes);
}

SDVariable SDBaseMath::matchConditionCountImpl(V x, const Condition& condition,
                                               const Axes& axes) const {
  return matchConditionCount(x, condition, false, axes);
}

SDVariable SDMath::firstIndexImpl(V x, const Condition& condition, const Axes& axes) const {
  return firstIndex(x, condition, false, axes);
}

SDVariable SDMath::lastIndexImpl(V x, const Condition& condition, const Axes& axes) const {
  return lastIndex(x, condition, false, axes);
}

SDVariable SDMath::countNonZeroImpl(V x, Flag keepDims, const Axes& axes) const {
  return x.sd().sum(x.sd().castTo(asTruth(x), DataType::INT64), keepDims, axes);
}

SDVariable SDMath::countZeroImpl(V x, Flag keepDims, const Axes& axes) const {
  return countNonZero(logicalNot(asTruth(x)), keepDims, axes);
}

SDVariable SDMath::zeroFractionImpl(V x) const {
  const SDBase sd = x.sd();
  const SDVariable share =
      sd.castTo(countZero(x), DataType::DOUBLE) / sd.castTo(sd.size(x), DataType::DOUBLE);
  return sd.castTo(share, isFloating(x.dataType()) ? x.dataType() : DataType::FLOAT);
}

SDVariable SDBaseMath::matchConditionCountImpl(V x, const Condition& condition, Flag keepDims,
                                               const Axes& axes) const {
  return x.math().countNonZero(matchCondition(x, condition), keepDims, axes);
}

SDVariable SDMath::firstIndexImpl(V x, const Condition& condition, Flag keepDims,
                                  const Axes& axes) const {
  const SDVariable fromFirst =
      countNonZero(matchesSoFar(x, condition, false, axes), keepDims, axes);
  return x.sd().where(sizeOver(x, axes.values) - fromFirst, numberLike(fromFirst, -1),
                      fromFirst > 0);
}

SDVariable SDMath::lastIndexImpl(V x, const Condition& condition, Flag keepDims,
                                 const Axes& axes) const {
  return countNonZero(matchesSoFar(x, condition, true, axes), keepDims, axes) - 1;
}

SDVariable SDMath::isMaxImpl(V x) const { return x.sd().eq(x, x.sd().max(x)); }

SDVariable SDMath::isNonDecreasingImpl(V x) const {
  const auto [earlier, later] = neighbours(x);
  return x.sd().all(earlier <= later);
}

SDVariable SDMath::isStrictlyIncreasingImpl(V x) const {
  const auto [earlier, later] = neighbours(x);
  return x.sd().all(earlier < later);
}

}  // namespace tapeless
