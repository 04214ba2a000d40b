#pragma once

#include <cstdint>

#include "tapeless/core/data_type.h"

namespace tapeless {

/// Converts `count` neighbouring elements by the rules of `scalar::convert`. The two runs may
/// overlap only if their dtypes are equal. Throws TypeError, even for no elements, from complex
/// to real and between strings and anything else.
void castElements(const void* source, DataType from, void* target, DataType to, int64_t count);

}  // namespace tapeless
