#include "core/array_checks.h"

#include "tapeless/core/errors.h"

namespace tapeless::detail {

void requireSameType(DataType source, DataType target) {
  if (source != target) {
    throw TypeError("cannot write ", source, " values into ", target, " data without a castTo");
  }
}

void requireSameShape(const Shape& source, const Shape& target) {
  if (source == target) return;
  const std::string cause =
      message("cannot write an array of shape ", source, " into one of shape ", target);
  if (source.rank() != target.rank()) throw RankError(cause);
  throw ShapeError(cause);
}

std::vector<int64_t> indexValues(const NDArray& array, std::string_view caller) {
  if (!isInteger(array.dataType())) {
    throw TypeError(caller, ": indices must be integers, but they are ", array.dataType());
  }
  std::vector<int64_t> values = array.toVector<int64_t>();
  if (array.dataType() == DataType::UINT64) {
    for (const int64_t value : values) {
      if (value >= 0) continue;
      throw IndexError(caller, ": index ", static_cast<uint64_t>(value), " is out of range");
    }
  }
  return values;
}

}  // namespace tapeless::detail
