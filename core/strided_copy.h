#pragma once

#include "core/layout.h"
#include "tapeless/core/data_type.h"

namespace tapeless::detail {

/// Copies between two layouts of one shape, in row-major order, so that the last write to a
/// repeated position wins. Offsets count from `source` and `target`, whose elements must be apart.
void stridedCopy(const void* source, const ArrayLayout& from, void* target, const ArrayLayout& to,
                 DataType dtype);

/// Sets every element of the layout to `*element`, which must not be one of them.
void stridedFill(const void* element, void* target, const ArrayLayout& to, DataType dtype);

}  // namespace tapeless::detail
