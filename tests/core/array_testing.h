#pragma once

#include <cstdint>
#include <limits>
#include <numeric>
#include <vector>

#include "tapeless/core/ndarray.h"

namespace tapeless {

using Ints = std::vector<int64_t>;

inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
inline constexpr double kInf = std::numeric_limits<double>::infinity();
inline constexpr int64_t kInt64Min = std::numeric_limits<int64_t>::min();
inline constexpr int64_t kInt64Max = std::numeric_limits<int64_t>::max();

/// INT64, with each element equal to its row-major position.
inline NDArray counting(const Shape& shape) {
  Ints values(shape.size());
  std::iota(values.begin(), values.end(), 0);
  return NDArray::fromFlat(shape, values);
}

inline Ints ints(const NDArray& array) { return array.toVector<int64_t>(); }

/// All but UTF8.
inline std::vector<DataType> numberTypes() {
  std::vector<DataType> types;
  for (const DataTypeInfo& row : kDataTypes) {
    if (row.dtype != DataType::UTF8) types.push_back(row.dtype);
  }
  return types;
}

}  // namespace tapeless
