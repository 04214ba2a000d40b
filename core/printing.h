#pragma once

#include <functional>
#include <string>

#include "tapeless/core/ndarray.h"

namespace tapeless::detail {

/// The dtype, the shape and the values in nested brackets. `elementAt` gives an array of rank 0,
/// and is called a bounded number of times.
std::string formatArray(DataType dtype, const Shape& shape,
                        const std::function<NDArray(const Coordinates&)>& elementAt);

}  // namespace tapeless::detail
