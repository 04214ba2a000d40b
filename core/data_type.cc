#include "tapeless/core/data_type.h"

#include <algorithm>
#include <array>
#include <ostream>

#include "core/visit_data_type.h"
#include "tapeless/core/errors.h"

namespace tapeless {
namespace {

constexpr std::array<std::string_view, kDataTypeCount> kNames = {
    "bool",   "int8",    "int16",    "int32",   "int64",   "uint8",     "uint16",     "uint32",
    "uint64", "float16", "bfloat16", "float32", "float64", "complex64", "complex128", "utf8"};

}  // namespace

void detail::throwInvalidDataType(DataType dtype) {
  throw TypeError("the number ", static_cast<int>(dtype), " is not a DataType");
}

size_t sizeOf(DataType dtype) {
  return visitDataType(dtype, []<class T>() { return sizeof(T); });
}

std::string_view toString(DataType dtype) {
  const auto position = static_cast<size_t>(dtype);
  if (position >= kNames.size()) detail::throwInvalidDataType(dtype);
  return kNames[position];
}

DataType parseDataType(std::string_view name) {
  const auto* found = std::ranges::find(kNames, name);
  if (found == kNames.end()) throw TypeError("there is no dtype named '", name, "'");
  return static_cast<DataType>(found - kNames.begin());
}

std::ostream& operator<<(std::ostream& out, DataType dtype) { return out << toString(dtype); }

}  // namespace tapeless
