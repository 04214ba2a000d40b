#pragma once

#include <complex>
#include <cstdint>
#include <string>

#include "tapeless/core/data_type.h"

namespace tapeless {

/// Calls `f.operator()<T>()`, such as `[&]<class T>() {...}`, with the C++ type of `dtype`.
template <class F>
decltype(auto) visitDataType(DataType dtype, F&& f) {
  // clang-format off
  switch (dtype) {
    case DataType::BOOL: return f.template operator()<bool>();
    case DataType::INT8: return f.template operator()<int8_t>();
    case DataType::INT16: return f.template operator()<int16_t>();
    case DataType::INT32: return f.template operator()<int32_t>();
    case DataType::INT64: return f.template operator()<int64_t>();
    case DataType::UINT8: return f.template operator()<uint8_t>();
    case DataType::UINT16: return f.template operator()<uint16_t>();
    case DataType::UINT32: return f.template operator()<uint32_t>();
    case DataType::UINT64: return f.template operator()<uint64_t>();
    case DataType::HALF: return f.template operator()<Half>();
    case DataType::BFLOAT16: return f.template operator()<BFloat16>();
    case DataType::FLOAT: return f.template operator()<float>();
    case DataType::DOUBLE: return f.template operator()<double>();
    case DataType::COMPLEX64: return f.template operator()<std::complex<float>>();
    case DataType::COMPLEX128: return f.template operator()<std::complex<double>>();
    case DataType::UTF8: return f.template operator()<std::string>();
  }
  // clang-format on
  detail::throwInvalidDataType(dtype);
}

}  // namespace tapeless
