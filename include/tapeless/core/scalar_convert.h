#pragma once

#include <concepts>
#include <limits>
#include <string>
#include <type_traits>

#include "tapeless/core/data_type.h"
#include "tapeless/core/text.h"

/// What a cast means on one value. Arrays and kernels both convert with this, so they agree.
namespace [[gnu::visibility("default")]] tapeless {
namespace scalar {

/// Whether `convert<To>` takes a `From`. Strings and imaginary parts are never dropped.
template <class From, class To>
concept Convertible =
    std::same_as<From, To> || (!std::same_as<From, std::string> && !std::same_as<To, std::string> &&
                               (!Complex<From> || Complex<To>));

/// `x` as a double whose last bit is set if any bit was lost, which a second rounding can see.
template <std::integral T>
double roundToOdd(T x) {
  if constexpr (sizeof(T) == 8) {
    constexpr T kExactLimit = T{1} << 53;
    constexpr T kLowBits = (T{1} << 11) - 1;
    if (x >= kExactLimit || (std::is_signed_v<T> && x <= T{0} - kExactLimit)) {
      x = (x & ~kLowBits) | ((x & kLowBits) != 0 ? kLowBits + 1 : 0);
    }
  }
  return static_cast<double>(x);
}

/// Floating to integer truncates toward zero, saturates and maps NaN to 0. Integer to integer
/// wraps. To floating rounds to nearest, ties to even. To bool tests x != 0.
template <class To, Convertible<To> From>
To convert(const From& x) {
  if constexpr (std::same_as<To, From>) {
    return x;
  } else if constexpr (HalfWidth<From>) {
    return convert<To>(static_cast<float>(x));
  } else if constexpr (Complex<To> && !Complex<From>) {
    return To(convert<typename To::value_type>(x));
  } else if constexpr (HalfWidth<To> && std::integral<From>) {
    return To(roundToOdd(x));
  } else if constexpr (Integer<To> && std::floating_point<From>) {
    using Limits = std::numeric_limits<To>;
    if (__builtin_isnan(x)) return 0;  // <cmath> is slow to include.
    if (x <= static_cast<From>(Limits::min())) return Limits::min();
    return x >= static_cast<From>(Limits::max()) ? Limits::max() : static_cast<To>(x);
  } else {
    return static_cast<To>(x);
  }
}

}  // namespace scalar
}  // namespace tapeless
