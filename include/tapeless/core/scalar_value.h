#pragma once

#include <concepts>
#include <iosfwd>
#include <optional>

#include "tapeless/core/data_type.h"
#include "tapeless/core/errors.h"
#include "tapeless/core/num.h"

namespace [[gnu::visibility("default")]] tapeless {

/// A C++ number that may be complex. A real one is held as exactly as a `Num` holds it.
class ScalarValue {
 public:
  template <std::convertible_to<Num> T>
  ScalarValue(T number) : real_(number) {}
  template <HalfWidth T>
  ScalarValue(T number) : real_(static_cast<float>(number)) {}
  template <Complex T>
  ScalarValue(T number) : real_(number.real()), imag_(number.imag()) {}

  /// Whether it was given as a complex number, even one whose imaginary part is 0.
  bool isComplex() const { return imag_.has_value(); }
  Num real() const { return real_; }
  double imag() const { return imag_.value_or(0); }

  /// Converted as by `castTo`, so a complex number as a real type is a TypeError.
  template <class T>
  T as() const {
    if constexpr (Complex<T>) {
      using Part = typename T::value_type;
      return T(real_.as<Part>(), static_cast<Part>(imag()));
    } else {
      if (isComplex()) throw TypeError("a complex number cannot be read as ", dataTypeOf<T>);
      return real_.as<T>();
    }
  }

  /// Compares true values, whatever types the two were given in.
  friend bool operator==(const ScalarValue& a, const ScalarValue& b) {
    return a.real() == b.real() && a.imag() == b.imag();
  }
  friend std::ostream& operator<<(std::ostream& out, const ScalarValue& value);

 private:
  Num real_;
  std::optional<double> imag_;
};

}  // namespace tapeless
