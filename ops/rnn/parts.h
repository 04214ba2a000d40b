#pragma once

#include "ops/shape/checks.h"
#include "tapeless/ops/optional_variable.h"

/// What the recurrent layers share.
namespace tapeless {

/// `given`, which must have the dtype of `x` and this shape, widened. A null stays null.
inline SDVariable recurrentPart(const SDVariable& given, const SDVariable& x, const Sizes& shape) {
  if (given.isNull()) return given;
  requireSameType(x, given);
  return widened(requireShape(given, shape));
}

/// The same, but zeros if it is left out.
inline SDVariable firstState(const OptionalVariable& given, const SDVariable& x,
                             const Sizes& shape) {
  if (given.variable.isNull()) return x.sd().create(shape, computeType(x.dataType()));
  return recurrentPart(given.variable, x, shape);
}

/// x w + bias, where there may be no bias.
inline SDVariable projected(const SDVariable& x, const SDVariable& w, const SDVariable& bias) {
  return bias.isNull() ? x.mmul(w) : x.mmul(w) + bias;
}

}  // namespace tapeless
