#pragma once

#include <cmath>
#include <concepts>
#include <limits>
#include <type_traits>

#include "tapeless/core/data_type.h"
#include "tapeless/core/errors.h"

/// What element-wise maths means on one value. Arrays and kernels both compute with these, so
/// they agree. Integer overflow wraps, and NaN passes through.
namespace tapeless::scalar {

/// Unsigned, and no narrower than `unsigned`, so that arithmetic on it is defined to wrap.
template <Integer T>
using Wrapping = std::common_type_t<std::make_unsigned_t<T>, unsigned>;

template <class T>
T add(T a, T b) {
  if constexpr (Integer<T>) {
    return static_cast<T>(static_cast<Wrapping<T>>(a) + static_cast<Wrapping<T>>(b));
  } else {
    return a + b;
  }
}

template <class T>
T sub(T a, T b) {
  if constexpr (Integer<T>) {
    return static_cast<T>(static_cast<Wrapping<T>>(a) - static_cast<Wrapping<T>>(b));
  } else {
    return a - b;
  }
}

template <class T>
T mul(T a, T b) {
  if constexpr (Integer<T>) {
    return static_cast<T>(static_cast<Wrapping<T>>(a) * static_cast<Wrapping<T>>(b));
  } else {
    return a * b;
  }
}

/// Integers truncate toward zero. Throws ValueError for an integer zero divisor.
template <class T>
T div(T a, T b) {
  if constexpr (Integer<T>) {
    if (b == 0) throw ValueError("integer division by zero");
    if (std::is_signed_v<T> && b == static_cast<T>(-1)) return sub(T{0}, a);  // May overflow.
  }
  return static_cast<T>(a / b);
}

/// The remainder with the sign of `b`.
template <class T>
T floorMod(T a, T b) {
  if constexpr (Integer<T>) {
    const T rest = sub(a, mul(div(a, b), b));
    return rest != 0 && (rest > 0) != (b > 0) ? add(rest, b) : rest;
  } else {
    const T rest = std::fmod(a, b);
    if (rest == 0) return std::copysign(T{0}, b);
    return (rest < 0) != (b < 0) ? rest + b : rest;
  }
}

/// The quotient that goes with `floorMod`: for floats 1 by 0.1 is 9, as in NumPy.
template <class T>
T floorDiv(T a, T b) {
  if constexpr (Integer<T>) {
    const T quotient = div(a, b);
    const T rest = sub(a, mul(quotient, b));
    return rest != 0 && (rest > 0) != (b > 0) ? sub(quotient, T{1}) : quotient;
  } else {
    if (b == 0) return a / b;
    const T rest = std::fmod(a, b);
    const T quotient = (a - rest) / b - (rest != 0 && (rest < 0) != (b < 0) ? 1 : 0);
    return quotient == 0 ? std::copysign(T{0}, a / b) : std::nearbyint(quotient);
  }
}

/// Exact for integers, where a negative exponent throws ValueError.
template <class T>
T pow(T base, T exponent) {
  if constexpr (Integer<T>) {
    if (exponent != 0 && !(exponent > 0)) {
      throw ValueError("an integer cannot be raised to the negative power ", +exponent);
    }
    T result = 1;
    for (; exponent != 0; exponent /= 2, base = mul(base, base)) {
      if (exponent % 2 != 0) result = mul(result, base);
    }
    return result;
  } else {
    return std::pow(base, exponent);
  }
}

template <class T>
T max(T a, T b) {
  return a > b || std::isnan(a) ? a : b;
}

template <class T>
T min(T a, T b) {
  return a < b || std::isnan(a) ? a : b;
}

}  // namespace tapeless::scalar
