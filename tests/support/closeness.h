#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>
#include <string>
#include <vector>

#include "tapeless/core/ndarray.h"

namespace tapeless::testing {

/// The distance from 1 to the next number of a floating type.
inline double epsilonOf(DataType dtype) {
  if (isHalfWidth(dtype)) return dtype == DataType::HALF ? 0x1p-10 : 0x1p-7;
  return realType(dtype) == DataType::FLOAT ? 0x1p-23 : 0x1p-52;
}

/// Of a complex array, that of its parts. 0 for any other that is not floating.
inline double largestFiniteMagnitude(const NDArray& array) {
  if (isComplex(array.dataType())) {
    return std::max(largestFiniteMagnitude(array.real()), largestFiniteMagnitude(array.imag()));
  }
  double largest = 0;
  if (!isFloating(array.dataType())) return largest;
  const NDArray wide = array.castTo(DataType::DOUBLE);
  for (const double value : wide.data<double>()) {
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }
  return largest;
}

/// A floating element may be off by `relative` times its magnitude or `scale`, whichever is larger.
struct Tolerance {
  double relative = 0;
  double scale = 0;
  bool checksSignOfZero = false;

  bool accepts(double actual, double expected) const {
    if (std::isnan(expected)) return std::isnan(actual);
    if (actual == expected) {
      return !checksSignOfZero || std::signbit(actual) == std::signbit(expected);
    }
    return std::isfinite(expected) &&
           std::abs(actual - expected) <= relative * std::max(std::abs(expected), scale);
  }
};

/// How the dtypes, shapes or elements differ; empty if they do not. Only floating data may be off,
/// and each part of a complex number relative to the whole.
inline std::string difference(const NDArray& actual, const NDArray& expected,
                              const Tolerance& tolerance) {
  const auto both = [&] { return message("got ", actual, ", expected ", expected); };
  if (actual.dataType() != expected.dataType() || actual.shape() != expected.shape()) return both();
  if (isComplex(actual.dataType())) {
    const auto got = actual.toVector<std::complex<double>>();
    const auto wanted = expected.toVector<std::complex<double>>();
    for (size_t i = 0; i < got.size(); ++i) {
      const double size = std::isfinite(std::abs(wanted[i])) ? std::abs(wanted[i]) : 0;
      const Tolerance own{tolerance.relative, std::max(tolerance.scale, size)};
      if (own.accepts(got[i].real(), wanted[i].real()) &&
          own.accepts(got[i].imag(), wanted[i].imag())) {
        continue;
      }
      return message("element ", i, " is off: ", both());
    }
    return "";
  }
  if (!isFloating(actual.dataType())) return actual == expected ? "" : both();
  const NDArray wideActual = actual.castTo(DataType::DOUBLE);
  const NDArray wideExpected = expected.castTo(DataType::DOUBLE);
  const double* got = wideActual.data<double>().data();
  const double* wanted = wideExpected.data<double>().data();
  for (int64_t i = 0, count = actual.size(); i < count; ++i) {
    if (tolerance.accepts(got[i], wanted[i])) continue;
    return message("element ", i, " is ", got[i], ", not ", wanted[i], ": ", both());
  }
  return "";
}

}  // namespace tapeless::testing
