// Logic on truth values, and on the bits of integers.

#include "ops/building/toolkit.h"
#include "tapeless/ops/sd_bitwise.h"

namespace tapeless {
namespace {

using V = const SDVariable&;

SDVariable onTruths(Routine routine, V x, V y) {
  requireSameType(x, y);
  return elementwise(routine, {asTruth(x), asTruth(y)});
}

SDVariable onBits(Routine routine, V x, V y) {
  return elementwise(routine, {require(x, kIntegers), y});
}

/// `count` in the dtype of `x`, and still out of range if it was.
SDVariable shiftCount(V x, V count) {
  if (count.dataType() == require(x, kIntegers).dataType()) return count;
  return castLike(x.sd().clipByValue(asIndices(count), -1, 64), x);
}

/// `count` in the dtype of `x`. Wrapping keeps its remainder by the width.
SDVariable rotationCount(V x, V count) {
  return castLike(require(count, kIntegers), require(x, kIntegers));
}

}  // namespace

SDVariable asTruth(V x) { return x.sd().castTo(require(x, kNumericOrBool), DataType::BOOL); }
SDVariable logicalNot(V x) { return x.sd().eq(x, 0); }

SDVariable SDMath::logicalAndImpl(V x, V y) const { return onTruths(Routine::BitAnd, x, y); }
SDVariable SDMath::logicalOrImpl(V x, V y) const { return onTruths(Routine::BitOr, x, y); }
SDVariable SDMath::logicalXorImpl(V x, V y) const { return onTruths(Routine::BitXor, x, y); }

SDVariable SDMath::bitShiftImpl(V x, V shift) const {
  return elementwise(Routine::ShiftLeft, {x, shiftCount(x, shift)});
}

SDVariable SDMath::bitShiftRightImpl(V x, V shift) const {
  return elementwise(Routine::ShiftRight, {x, shiftCount(x, shift)});
}

SDVariable SDMath::bitRotlImpl(V x, V shift) const {
  return elementwise(Routine::RotateLeft, {x, rotationCount(x, shift)});
}

SDVariable SDMath::bitRotrImpl(V x, V shift) const { return bitRotl(x, -rotationCount(x, shift)); }

SDVariable SDBitwise::bitAndImpl(V x, V y) const { return onBits(Routine::BitAnd, x, y); }
SDVariable SDBitwise::bitOrImpl(V x, V y) const { return onBits(Routine::BitOr, x, y); }
SDVariable SDBitwise::bitXorImpl(V x, V y) const { return onBits(Routine::BitXor, x, y); }

SDVariable SDBitwise::bitsHammingDistanceImpl(V x, V y) const {
  return x.sd().sum(x.sd().castTo(elementwise(Routine::PopCount, {bitXor(x, y)}), DataType::INT64));
}

}  // namespace tapeless
