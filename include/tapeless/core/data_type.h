#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>
#include <type_traits>

#include "tapeless/core/half.h"

namespace [[gnu::visibility("default")]] tapeless {

enum class DataType : uint8_t {
  BOOL,
  INT8,
  INT16,
  INT32,
  INT64,
  UINT8,
  UINT16,
  UINT32,
  UINT64,
  HALF,
  BFLOAT16,
  FLOAT,
  DOUBLE,
  COMPLEX64,
  COMPLEX128,
  UTF8,
};

inline constexpr int kDataTypeCount = static_cast<int>(DataType::UTF8) + 1;

constexpr bool isSignedInteger(DataType t) { return t >= DataType::INT8 && t <= DataType::INT64; }
constexpr bool isInteger(DataType t) { return t >= DataType::INT8 && t <= DataType::UINT64; }
constexpr bool isHalfWidth(DataType t) { return t == DataType::HALF || t == DataType::BFLOAT16; }
constexpr bool isFloating(DataType t) { return t >= DataType::HALF && t <= DataType::DOUBLE; }
constexpr bool isComplex(DataType t) {
  return t == DataType::COMPLEX64 || t == DataType::COMPLEX128;
}

/// The type that arithmetic on `t` is done in: FLOAT for HALF and BFLOAT16, else `t` itself.
constexpr DataType computeType(DataType t) { return isHalfWidth(t) ? DataType::FLOAT : t; }

/// The bytes of one element in an array.
size_t sizeOf(DataType dtype);

/// NumPy's name, such as "float32". Messages and files use it.
std::string_view toString(DataType dtype);
/// Undoes `toString`. Throws TypeError for any other text.
DataType parseDataType(std::string_view name);
std::ostream& operator<<(std::ostream& out, DataType dtype);

template <class T>
concept HalfWidth = std::same_as<T, Half> || std::same_as<T, BFloat16>;
/// `std::complex` of float or double. It is told by its members, since its header is slow to
/// include.
template <class T>
concept Complex =
    (std::same_as<typename T::value_type, float> || std::same_as<typename T::value_type, double>) &&
    requires(T number) { T(number.real(), number.imag()); } &&
    sizeof(T) == 2 * sizeof(typename T::value_type);

/// A C++ type that an array can hold.
template <class T>
concept Element = std::integral<T> || std::same_as<T, float> || std::same_as<T, double> ||
                  HalfWidth<T> || Complex<T> || std::same_as<T, std::string>;

namespace detail {

template <Element T>
consteval DataType findDataType() {
  if (std::same_as<T, bool>) return DataType::BOOL;
  if (std::integral<T>) {
    const DataType narrowest = std::is_signed_v<T> ? DataType::INT8 : DataType::UINT8;
    return static_cast<DataType>(static_cast<int>(narrowest) + std::countr_zero(sizeof(T)));
  }
  if (std::same_as<T, Half>) return DataType::HALF;
  if (std::same_as<T, BFloat16>) return DataType::BFLOAT16;
  if (std::same_as<T, float>) return DataType::FLOAT;
  if (std::same_as<T, double>) return DataType::DOUBLE;
  if (Complex<T>) return sizeof(T) == 8 ? DataType::COMPLEX64 : DataType::COMPLEX128;
  return DataType::UTF8;
}

[[noreturn]] void throwInvalidDataType(DataType dtype);

}  // namespace detail

template <class T>
inline constexpr DataType dataTypeOf = detail::findDataType<std::remove_cv_t<T>>();

}  // namespace tapeless
