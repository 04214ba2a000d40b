#pragma once

#include <optional>

#include "tapeless/core/ndarray.h"

namespace tapeless {

struct Extremes {
  double low = 0;
  double high = 0;
};

/// The least and the greatest of 0 and the elements of a dense FLOAT or DOUBLE array. Both are NaN
/// if an element is.
Extremes extremesOf(const NDArray& array);

/// The first finite element of `wide` that became infinite in `narrow`, which is a cast of it.
std::optional<double> findOverflow(const NDArray& wide, const NDArray& narrow);

}  // namespace tapeless
