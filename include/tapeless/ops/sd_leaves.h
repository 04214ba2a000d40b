#pragma once

#include "tapeless/ops/builder.h"
#include "tapeless/ops/weight_init.h"

namespace [[gnu::visibility("default")]] tapeless {

/// The builders of what a graph starts from. Arrays are copied in.
class SDLeaves : public Builders {
 public:
  using Builders::Builders;

  // Variables, constants and placeholders

  /// A trainable variable with these first values. Throws TypeError unless they are floating.
  TAPELESS_BUILDER(var, (const NDArray& values), (values))
  /// A trainable variable of zeros.
  TAPELESS_BUILDER(var, (DataType dtype, const Shape& shape), (dtype, shape))
  /// A trainable variable whose first values follow from `init` and the graph's seed.
  TAPELESS_BUILDER(var, (const WeightInit& init, DataType dtype, const Shape& shape),
                   (init, dtype, shape))
  /// An input that each run is fed. A size of -1 takes any, and `Shape::unknown()` any rank.
  TAPELESS_BUILDER(placeHolder, (DataType dtype, const Shape& shape), (dtype, shape))
  /// A constant of any dtype.
  TAPELESS_BUILDER(constant, (const NDArray& values), (values))
  /// A constant of zeros.
  TAPELESS_BUILDER(zero, (DataType dtype, const Shape& shape), (dtype, shape))
  /// A constant of ones.
  TAPELESS_BUILDER(one, (DataType dtype, const Shape& shape), (dtype, shape))

  /// A constant of rank 0, with the dtype of the C++ type: 1.0F is FLOAT and 1.0 DOUBLE.
  template <Element T>
    requires(!Text<T>)
  SDVariable constant(T number) const {
    return constant(NDArray::scalarOf(number));
  }
  template <Element T>
    requires(!Text<T>)
  SDVariable constant(Name name, T number) const {
    return constant(name, NDArray::scalarOf(number));
  }
  /// The same as `constant` of a number.
  template <Element T>
    requires(!Text<T>)
  SDVariable scalar(T number) const {
    return constant(number);
  }
  template <Element T>
    requires(!Text<T>)
  SDVariable scalar(Name name, T number) const {
    return constant(name, number);
  }
};

}  // namespace tapeless
