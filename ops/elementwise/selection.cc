// Ops that test each element, and replace some.

#include <algorithm>
#include <cmath>

#include "ops/building/toolkit.h"

namespace tapeless {
namespace {

using V = const SDVariable&;

/// A whole number, held exactly if any integer type can hold it.
Num wholeNumber(long double number) {
  if (number >= 0 && number < 0x1p64L) return static_cast<uint64_t>(number);
  if (number < 0 && number >= -0x1p63L) return static_cast<int64_t>(number);
  return static_cast<double>(number * 2);  // Doubled, so that it cannot round back into range.
}

SDVariable isNear(V x, Num value, double tolerance) {
  if (isFloating(x.dataType())) {
    const SDVariable wide = wideEnoughFor(x, value);
    return abs(widened(wide) - widened(numberLike(wide, value))) <= tolerance;
  }
  auto centre = static_cast<long double>(value.as<double>());
  if (value.isInteger()) {
    centre = value < 0 ? static_cast<long double>(value.as<int64_t>()) : value.as<uint64_t>();
    tolerance = std::floor(tolerance);
  }
  return x.math().logicalAnd(x >= wholeNumber(std::ceil(centre - tolerance)),
                             x <= wholeNumber(std::floor(centre + tolerance)));
}

SDVariable passes(V x, const Condition& condition) {
  using enum Condition::Test;
  const Num& value = condition.value;
  // clang-format off
  switch (condition.test) {
    case Equal: return x.sd().eq(x, value);
    case Less: return x < value;
    case LessOrEqual: return x <= value;
    case Greater: return x > value;
    case GreaterOrEqual: return x >= value;
    case Near: return isNear(x, value, condition.tolerance);
    case Nan: return x.math().isNaN(x);
    case Infinite: return x.math().isInfinite(x);
    case Finite: return x.math().isFinite(x);
  }
  // clang-format on
  throw ValueError("the condition has no valid test. Make it with Conditions");
}

}  // namespace

SDVariable magnitude(V x) {
  if (!isSignedInteger(x.dataType())) return abs(require(x, kNumeric));
  const auto* unsignedType = std::ranges::find_if(kDataTypes, [&](const DataTypeInfo& row) {
    return row.kind == DataTypeInfo::Kind::Unsigned && row.size == sizeOf(x.dataType());
  });
  return x.sd().castTo(abs(x), unsignedType->dtype);
}

SDVariable SDBaseMath::matchConditionImpl(V x, const Condition& condition) const {
  require(x, kNumeric);
  const SDVariable passed = passes(condition.ofMagnitude ? magnitude(x) : x, condition);
  return condition.negated ? logicalNot(passed) : passed;
}

SDVariable SDBaseMath::replaceWhereImpl(V update, V from, const Condition& condition) const {
  requireSameType(update, from);
  return update.sd().where(broadcastLike(from, update), update, matchCondition(update, condition));
}

SDVariable SDBaseMath::replaceWhereImpl(V update, Num value, const Condition& condition) const {
  return replaceWhere(update, numberLike(require(update, kNumeric), value), condition);
}

SDVariable SDBaseMath::whereNumpyImpl(V x, V y, V condition) const {
  return x.sd().where(x, y, asTruth(condition));
}

SDVariable SDBaseMath::scalarSetImpl(V x, Num value) const {
  return filledLike(x, require(x, kNumericOrBool).dataType(), value);
}

SDVariable SDBaseMath::assignImpl(V x, V y) const { return broadcastLike(castLike(y, x), x); }

SDVariable SDBaseMath::clipByValueImpl(V x, V min, V max) const {
  requireSameType(x, min);
  requireSameType(x, max);
  const SDVariable raised = elementwise(Variant::AtLeast, {x, broadcastLike(min, x)});
  return elementwise(Variant::AtMost, {raised, broadcastLike(max, x)});
}

SDVariable SDBaseMath::clipByValueImpl(V x, Num min, Num max) const {
  if (min > max) throw ValueError("the lower bound ", min, " is above the upper bound ", max);
  const SDVariable raised =
      elementwise(Variant::AtLeast, {require(x, kNumeric), numberLike(x, min)});
  return elementwise(Variant::AtMost, {raised, numberLike(x, max)});
}

SDVariable SDMath::clipByValueImpl(V x, Num min, Num max) const {
  return x.sd().clipByValue(x, min, max);
}

SDVariable SDMath::stepImpl(V x, Num cutoff) const {
  return castLike(require(x, kNumeric) > cutoff, x);
}

}  // namespace tapeless
