#pragma once

#include <bit>
#include <compare>
#include <concepts>
#include <cstdint>
#include <string>

#include "tapeless/core/data_type.h"
#include "tapeless/core/scalar_convert.h"

namespace [[gnu::visibility("default")]] tapeless {

/// A C++ number given as an argument. An integer is held exactly, never as a double.
class Num {
 public:
  template <std::integral T>
  Num(T number)
      : bits_(static_cast<uint64_t>(number)),
        kind_(std::is_signed_v<T> ? Kind::Signed : Kind::Unsigned) {}
  template <std::floating_point T>
  Num(T number) : bits_(std::bit_cast<uint64_t>(static_cast<double>(number))), kind_(Kind::Real) {}

  /// Whether it was given as an integer.
  bool isInteger() const { return kind_ != Kind::Real; }

  /// The number converted as by `castTo`.
  template <class T>
  T as() const {
    if (kind_ == Kind::Real) return scalar::convert<T>(std::bit_cast<double>(bits_));
    if (kind_ == Kind::Signed) return scalar::convert<T>(static_cast<int64_t>(bits_));
    return scalar::convert<T>(bits_);
  }

  /// Whether data of `dtype` can stand for this number: exactly for integers and BOOL, by
  /// rounding for the floating and complex types, and never for UTF8.
  bool fits(DataType dtype) const;
  /// Throws ValueError (TypeError for UTF8) unless it `fits`.
  void requireFits(DataType dtype) const;

  /// Compares true values, whatever types the two were given in.
  friend std::partial_ordering operator<=>(const Num& a, const Num& b);
  friend bool operator==(const Num& a, const Num& b) { return std::is_eq(a <=> b); }

 private:
  enum class Kind : uint8_t { Signed, Unsigned, Real };

  uint64_t bits_;  // With `kind_`, a variant that costs nothing to compile.
  Kind kind_;
};

template <std::same_as<Num> T>  // A template, so that plain numbers do not convert to match it.
std::string toString(const T& number) {
  if (!number.isInteger()) return message(number.template as<double>());
  return number < 0 ? message(number.template as<int64_t>())
                    : message(number.template as<uint64_t>());
}

}  // namespace tapeless
