#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "tapeless/core/ndarray.h"

/// The checks of arguments that several kinds of array, or several of their calls, share.
namespace tapeless::detail {

/// Throws TypeError unless `source` can be copied to `target`.
void requireSameType(DataType source, DataType target);

/// Throws ShapeError (RankError if the ranks differ) unless `source` can be copied to `target`.
void requireSameShape(const Shape& source, const Shape& target);

/// The elements of an array of indices. Throws TypeError unless they are integers, and IndexError
/// for one beyond INT64, which would else turn negative.
std::vector<int64_t> indexValues(const NDArray& array, std::string_view caller);

}  // namespace tapeless::detail
