#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tapeless/core/ndarray.h"
#include "tapeless/core/scalar_methods.h"
#include "tapeless/core/scalar_value.h"

namespace [[gnu::visibility("default")]] tapeless {

/// `NDArray::combine` as an object, which can be run again, on other arrays or on part of one.
/// The arrays are checked when it runs, so that they can be replaced one at a time.
class ScalarOp {
 public:
  /// In place: until `setZ` is called, z is whatever x is.
  ScalarOp(ScalarKind kind, NDArray x, const ScalarValue& s = 0);
  ScalarOp(ScalarKind kind, NDArray x, NDArray z, const ScalarValue& s);
  /// Handles the first `n` elements, and leaves the rest of `z` alone.
  ScalarOp(ScalarKind kind, NDArray x, NDArray z, int64_t n, const ScalarValue& s);

  /// Returns z. Throws ShapeError unless x has `n()` elements or more.
  NDArray exec();
  /// What `exec` would make of an element of x that had this value. A complex value meets real
  /// data as a complex s does. No array is touched.
  ScalarValue apply(const ScalarValue& value) const;
  /// The same op on the whole of `vectorAlongDimension(index, axis)` of x and z.
  ScalarOp opForDimension(int64_t index, int64_t axis) const;

  ScalarKind kind() const { return kind_; }
  /// Such as "sub_scalar".
  std::string name() const;
  NDArray x() const { return x_; }
  NDArray z() const { return z_.value_or(x_); }
  ScalarValue scalar() const { return scalar_; }
  /// The size of x, unless one was given.
  int64_t n() const { return n_.value_or(x_.size()); }
  /// The number of elements that the last successful `exec` handled, or 0 before the first.
  int64_t numProcessed() const { return numProcessed_; }

  void setX(const NDArray& x) { x_ = x; }
  void setZ(const NDArray& z) { z_ = z; }

 private:
  ScalarKind kind_;
  NDArray x_;
  std::optional<NDArray> z_;
  std::optional<int64_t> n_;
  ScalarValue scalar_;
  int64_t numProcessed_ = 0;
};

}  // namespace tapeless
