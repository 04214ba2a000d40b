#include "core/equality.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>

#include <absl/hash/hash.h>

#include "core/float_mode.h"
#include "core/visit_data_type.h"
#include "tapeless/core/errors.h"
#include "tapeless/core/ndarray.h"

namespace tapeless {
namespace {

/// Agrees with `SameValue`.
template <Element T>
size_t hashValue(const T& value) {
  if constexpr (Complex<T>) {
    return absl::HashOf(hashValue(value.real()), hashValue(value.imag()));
  } else if constexpr (HalfWidth<T>) {
    return hashValue(static_cast<float>(value));
  } else if constexpr (std::floating_point<T>) {
    return absl::HashOf(std::isnan(value) ? std::numeric_limits<T>::quiet_NaN() : value);
  } else {
    return absl::HashOf(value);
  }
}

/// An array hashes to the sum of each element's hash times the weight of its position. The
/// weights telescope, so a run of equal elements, however long, can be added in one step.
size_t weightOfRun(int64_t begin, int64_t end) { return absl::HashOf(end) - absl::HashOf(begin); }

size_t finishHash(size_t sum, const Shape& shape, DataType dtype) {
  return absl::HashOf(sum, shape.dims(), dtype);
}

template <Element T>
bool isClose(const T& actual, const T& expected, double rtol, double atol) {
  if (detail::SameValue()(actual, expected)) return true;
  if constexpr (std::same_as<T, std::string>) {
    return false;
  } else if constexpr (HalfWidth<T>) {
    return isClose(static_cast<float>(actual), static_cast<float>(expected), rtol, atol);
  } else {
    // Wide enough that the difference of two integers is exact, and of two doubles finite.
    using Wide = std::conditional_t<Complex<T>, std::complex<long double>, long double>;
    const long double error = std::abs(static_cast<Wide>(actual) - static_cast<Wide>(expected));
    return std::isfinite(error) && error <= atol + rtol * std::abs(static_cast<Wide>(expected));
  }
}

bool sameTypeAndShape(const NDArray& a, const NDArray& b) {
  return a.dataType() == b.dataType() && a.shape() == b.shape();
}

}  // namespace

bool NDArray::operator==(const NDArray& other) const {
  return sameTypeAndShape(*this, other) && contiguous().buffer() == other.contiguous().buffer();
}

bool NDArray::allClose(const NDArray& expected, double rtol, double atol) const {
  if (!std::isfinite(rtol) || !std::isfinite(atol) || rtol < 0 || atol < 0) {
    throw ValueError("allClose: the tolerances ", rtol, " and ", atol,
                     " must be finite and not negative");
  }
  const StandardFloatMode mode;
  return sameTypeAndShape(*this, expected) && visitDataType(dataType(), [&]<class T>() {
           return std::ranges::equal(
               contiguous().data<const T>(), expected.contiguous().data<const T>(),
               [&](const T& a, const T& b) { return isClose(a, b, rtol, atol); });
         });
}

size_t detail::hashSparse(const Shape& shape, std::span<const int64_t> positions,
                          const DataBuffer& values, const DataBuffer& background) {
  const StandardFloatMode mode;
  return visitDataType(values.dataType(), [&]<class T>() {
    const size_t backgroundHash = hashValue(background.get<T>(0));
    size_t sum = backgroundHash * weightOfRun(0, shape.size());
    for (size_t i = 0; const T& value : values.data<const T>()) {
      const int64_t position = positions[i++];
      sum += (hashValue(value) - backgroundHash) * weightOfRun(position, position + 1);
    }
    return finishHash(sum, shape, values.dataType());
  });
}

}  // namespace tapeless

size_t std::hash<tapeless::NDArray>::operator()(const tapeless::NDArray& array) const {
  const tapeless::StandardFloatMode mode;
  const tapeless::NDArray elements = array.contiguous();
  return tapeless::visitDataType(array.dataType(), [&]<class T>() {
    size_t sum = 0;
    for (int64_t position = 0; const T& value : elements.data<const T>()) {
      sum += tapeless::hashValue(value) * tapeless::weightOfRun(position, position + 1);
      ++position;
    }
    return tapeless::finishHash(sum, array.shape(), array.dataType());
  });
}
