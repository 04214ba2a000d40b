#include "tapeless/core/data_type.h"

#include <algorithm>
#include <ostream>

#include "tapeless/core/errors.h"

namespace tapeless {
namespace {

static_assert(std::ranges::all_of(kDataTypes,
                                  [](const DataTypeInfo& row) {
                                    return &row == &kDataTypes[static_cast<size_t>(row.dtype)];
                                  }),
              "a dtype's value is the number of its row");

const DataTypeInfo& rowOfDataType(DataType dtype) {
  const auto row = static_cast<size_t>(dtype);
  if (row >= kDataTypes.size()) detail::throwInvalidDataType(dtype);
  return kDataTypes[row];
}

}  // namespace

void detail::throwInvalidDataType(DataType dtype) {
  throw TypeError("the number ", static_cast<int>(dtype), " is not a DataType");
}

size_t sizeOf(DataType dtype) { return rowOfDataType(dtype).size; }

std::string_view toString(DataType dtype) { return rowOfDataType(dtype).name; }

DataType parseDataType(std::string_view name) {
  const auto* found = std::ranges::find(kDataTypes, name, &DataTypeInfo::name);
  if (found == kDataTypes.end()) throw TypeError("there is no dtype named '", name, "'");
  return found->dtype;
}

std::ostream& operator<<(std::ostream& out, DataType dtype) { return out << toString(dtype); }

}  // namespace tapeless
