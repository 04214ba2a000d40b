#pragma once

#include <array>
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

struct DataTypeInfo {
  enum class Kind : uint8_t { Bool, Signed, Unsigned, Floating, Complex, Text };

  DataType dtype;
  std::string_view name;
  Kind kind;
  size_t size;
};

/// Every dtype. The functions below read their answers from this table.
inline constexpr auto kDataTypes = [] {
  using enum DataTypeInfo::Kind;
  return std::to_array<DataTypeInfo>({
      {DataType::BOOL, "bool", Bool, 1},
      {DataType::INT8, "int8", Signed, 1},
      {DataType::INT16, "int16", Signed, 2},
      {DataType::INT32, "int32", Signed, 4},
      {DataType::INT64, "int64", Signed, 8},
      {DataType::UINT8, "uint8", Unsigned, 1},
      {DataType::UINT16, "uint16", Unsigned, 2},
      {DataType::UINT32, "uint32", Unsigned, 4},
      {DataType::UINT64, "uint64", Unsigned, 8},
      {DataType::HALF, "float16", Floating, 2},
      {DataType::BFLOAT16, "bfloat16", Floating, 2},
      {DataType::FLOAT, "float32", Floating, 4},
      {DataType::DOUBLE, "float64", Floating, 8},
      {DataType::COMPLEX64, "complex64", Complex, 8},
      {DataType::COMPLEX128, "complex128", Complex, 16},
      {DataType::UTF8, "utf8", Text, sizeof(std::string)},
  });
}();

inline constexpr int kDataTypeCount = static_cast<int>(kDataTypes.size());

namespace detail {

[[noreturn]] void throwInvalidDataType(DataType dtype);

constexpr bool isOfKind(DataType t, DataTypeInfo::Kind kind) {
  const auto row = static_cast<size_t>(t);
  return row < kDataTypes.size() && kDataTypes[row].kind == kind;
}

}  // namespace detail

constexpr bool isSignedInteger(DataType t) {
  return detail::isOfKind(t, DataTypeInfo::Kind::Signed);
}
constexpr bool isInteger(DataType t) {
  return isSignedInteger(t) || detail::isOfKind(t, DataTypeInfo::Kind::Unsigned);
}
constexpr bool isFloating(DataType t) { return detail::isOfKind(t, DataTypeInfo::Kind::Floating); }
constexpr bool isComplex(DataType t) { return detail::isOfKind(t, DataTypeInfo::Kind::Complex); }
constexpr bool isHalfWidth(DataType t) { return t == DataType::HALF || t == DataType::BFLOAT16; }

/// A set of dtypes that an op takes.
struct TypeClass {
  std::string_view description;
  bool (*contains)(DataType);
};

inline constexpr TypeClass kAnyType{"of any dtype", [](DataType) { return true; }};
inline constexpr TypeClass kFloating{"floating point", isFloating};
inline constexpr TypeClass kReal{
    "float32 or float64", [](DataType t) { return t == DataType::FLOAT || t == DataType::DOUBLE; }};
inline constexpr TypeClass kFloatingOrComplex{
    "floating point or complex", [](DataType t) { return isFloating(t) || isComplex(t); }};
inline constexpr TypeClass kIntegers{"integer", isInteger};
inline constexpr TypeClass kBool{"bool", [](DataType t) { return t == DataType::BOOL; }};
inline constexpr TypeClass kInt64{"int64", [](DataType t) { return t == DataType::INT64; }};
inline constexpr TypeClass kNumeric{"integer or floating point",
                                    [](DataType t) { return isInteger(t) || isFloating(t); }};
inline constexpr TypeClass kNumericOrBool{
    "bool, integer or floating point",
    [](DataType t) { return t == DataType::BOOL || isInteger(t) || isFloating(t); }};
inline constexpr TypeClass kIntegersOrBool{
    "bool or integer", [](DataType t) { return t == DataType::BOOL || isInteger(t); }};

/// The type that arithmetic on `t` is done in: FLOAT for HALF and BFLOAT16, else `t` itself.
constexpr DataType computeType(DataType t) { return isHalfWidth(t) ? DataType::FLOAT : t; }

/// The type of each part of a complex type. Any other is its own.
constexpr DataType realType(DataType t) {
  if (!isComplex(t)) return t;
  return t == DataType::COMPLEX64 ? DataType::FLOAT : DataType::DOUBLE;
}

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
  for (const DataTypeInfo& row : kDataTypes) {
    const auto kind =
        std::is_signed_v<T> ? DataTypeInfo::Kind::Signed : DataTypeInfo::Kind::Unsigned;
    if (std::integral<T> && row.kind == kind && row.size == sizeof(T)) return row.dtype;
  }
  if (std::same_as<T, Half>) return DataType::HALF;
  if (std::same_as<T, BFloat16>) return DataType::BFLOAT16;
  if (std::same_as<T, float>) return DataType::FLOAT;
  if (std::same_as<T, double>) return DataType::DOUBLE;
  if (Complex<T>) return sizeof(T) == 8 ? DataType::COMPLEX64 : DataType::COMPLEX128;
  return DataType::UTF8;
}

}  // namespace detail

template <class T>
inline constexpr DataType dataTypeOf = detail::findDataType<std::remove_cv_t<T>>();

}  // namespace tapeless
