#include <cmath>

#include "ops/building/toolkit.h"

namespace tapeless {
namespace {

using V = const SDVariable&;

/// Whether integer data cannot hold `y`, and so equals it nowhere.
bool isBeyond(V x, Num y) {
  return kIntegersOrBool.contains(x.dataType()) && !y.fits(x.dataType());
}

/// x < y, or x > y, for a `y` that is beyond the data: between two integers, or out of their range.
SDVariable compareBeyond(V x, Num y, bool less) {
  const double value = y.as<double>();
  const double nearest = less ? std::floor(value) : std::ceil(value);
  if (!y.isInteger() && Num(nearest).fits(x.dataType())) return less ? x <= nearest : x >= nearest;
  return filledLike(x, DataType::BOOL, less ? y > 0 : y < 0);
}

/// The number is rounded to the dtype of `x`, unless it would become an infinity or 0.
template <class Comparison>
SDVariable withOperand(V x, Num y, const Comparison& compare) {
  const SDVariable wide = wideEnoughFor(x, y);
  return compare(wide, numberLike(wide, y));
}

}  // namespace

SDVariable SDBaseMath::eqImpl(V x, V y) const { return elementwise(Routine::Eq, {x, y}); }
SDVariable SDBaseMath::neqImpl(V x, V y) const { return elementwise(Routine::Neq, {x, y}); }
SDVariable SDBaseMath::ltImpl(V x, V y) const { return elementwise(Routine::Lt, {x, y}); }
SDVariable SDBaseMath::lteImpl(V x, V y) const { return elementwise(Routine::Lte, {x, y}); }
SDVariable SDBaseMath::gtImpl(V x, V y) const { return lt(y, x); }
SDVariable SDBaseMath::gteImpl(V x, V y) const { return lte(y, x); }

SDVariable SDBaseMath::eqImpl(V x, Num y) const {
  return isBeyond(x, y) ? filledLike(x, DataType::BOOL, false)
                        : withOperand(x, y, [&](V a, V b) { return eq(a, b); });
}

SDVariable SDBaseMath::neqImpl(V x, Num y) const {
  return isBeyond(x, y) ? filledLike(x, DataType::BOOL, true)
                        : withOperand(x, y, [&](V a, V b) { return neq(a, b); });
}

SDVariable SDBaseMath::ltImpl(V x, Num y) const {
  return isBeyond(x, y) ? compareBeyond(x, y, true)
                        : withOperand(x, y, [&](V a, V b) { return lt(a, b); });
}

SDVariable SDBaseMath::lteImpl(V x, Num y) const {
  return isBeyond(x, y) ? compareBeyond(x, y, true)
                        : withOperand(x, y, [&](V a, V b) { return lte(a, b); });
}

SDVariable SDBaseMath::gtImpl(V x, Num y) const {
  return isBeyond(x, y) ? compareBeyond(x, y, false)
                        : withOperand(x, y, [&](V a, V b) { return gt(a, b); });
}

SDVariable SDBaseMath::gteImpl(V x, Num y) const {
  return isBeyond(x, y) ? compareBeyond(x, y, false)
                        : withOperand(x, y, [&](V a, V b) { return gte(a, b); });
}

}  // namespace tapeless
