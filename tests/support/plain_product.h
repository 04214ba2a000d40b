#pragma once

#include <vector>

#include <tapeless/tapeless.h>

namespace tapeless {

/// The product of two matrices by its definition, in float64.
inline NDArray plainProduct(const NDArray& a, const NDArray& b) {
  const int64_t terms = a.shape()[1];
  const int64_t columns = b.shape()[1];
  const std::vector<double> left = a.toVector<double>();
  const std::vector<double> right = b.toVector<double>();
  const NDArray product = NDArray::zeros({a.shape()[0], columns}, DataType::DOUBLE);
  for (int64_t i = 0; double& sum : product.data<double>()) {
    const int64_t row = i / columns;
    const int64_t column = i++ % columns;
    for (int64_t k = 0; k < terms; ++k) sum += left[row * terms + k] * right[k * columns + column];
  }
  return product;
}

}  // namespace tapeless
