#pragma once

#include <string>

#include "tapeless/core/ndarray.h"
#include "tapeless/graph/op.h"

namespace tapeless {

/// The op with its attributes, unrounded: "cumsum{axis=1 reverse=0}". Two of the library's own
/// ops have the same text only if they do the same.
std::string textOf(const Op& op);

/// The type and the bytes of a small array, and else `otherwise`.
std::string contentOf(const NDArray& array, uint64_t otherwise);

}  // namespace tapeless
