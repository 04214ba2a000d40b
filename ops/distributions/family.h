#pragma once

#include <string_view>

#include "ops/building/toolkit.h"
#include "tapeless/ops/distributions.h"

namespace tapeless::dist {

/// Its formulas get the parameters `p` in the order of the constructor, as FLOAT or DOUBLE, and `x`
/// in their dtype. `dtype` is the user's.
struct Family {
  enum class Values : uint8_t { Real, Counts, Classes };

  /// Where the parameters are outside their ranges, in a shape that broadcasts to the batch.
  SDVariable (*isInvalid)(const Vars& p);
  std::string_view ranges;
  SDVariable (*logProb)(const Vars& p, const SDVariable& x, DataType dtype);
  /// `shape` is the INT64 list of the axes before the batch.
  SDVariable (*sample)(const Vars& p, const SDVariable& shape, DataType dtype);
  /// Gets DOUBLE.
  SDVariable (*entropy)(const Vars& p);
  /// Classes come as INT64.
  Values values = Values::Real;
};

/// `logProb` where `x` is inside the support, and elsewhere -inf, or NaN if x is.
SDVariable onSupport(const SDVariable& logProb, const SDVariable& x, const SDVariable& isInside);

/// The parameters broadcast together, behind axes of this `shape`.
Vars repeated(const Vars& p, const SDVariable& shape);

/// Standard normal numbers in the dtype and the shape of `like`.
SDVariable noiseLike(const SDVariable& like);

inline constexpr double kLogTwoPi = 1.8378770664093454836;

}  // namespace tapeless::dist
