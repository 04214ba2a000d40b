#include "ops/random/draws.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "kernels/random.h"
#include "ops/building/families.h"
#include "ops/shape/size_lists.h"

namespace tapeless {
namespace {

/// Uniform on [0, 1).
struct RandomUnit : RandomOp {
  static constexpr std::string_view kName = "random_unit";
  DataType dtype{};

  void fields(FieldVisitor& v) {
    v("dtype", dtype);
    v("stream", stream);
  }
  TensorType infer(const InferContext& c) const {
    requireDtype(dtype, kReal);
    return drawnType(c, dtype);
  }
  Kernel bind(const BindContext& c) const {
    return kernels::randomUnit(c.output(), stream, c.options);
  }
};

void requireKey(const InferContext& c) {
  if (c.input(0) != TensorType{DataType::UINT64, {}}) {
    throw TypeError("the key cannot be ", c.describe(0));
  }
}

}  // namespace

TensorType RandomOp::drawnType(const InferContext& c, DataType dtype) {
  requireKey(c);
  return {dtype, shapeFromInput(c, 1)};
}

Shape RandomOp::parameterShape(const InferContext& c) {
  requireKey(c);
  c.require(1, kDouble);
  return c.shape(1);
}

SDVariable drawUnit(Graph& graph, DataType dtype, const Sizes& shape) {
  requireDtype(dtype, kFloating);
  return drawn(RandomUnit{{}, computeType(dtype)}, shape.toVariable(graph));
}

SDVariable drawNormal(Graph& graph, double mean, double stddev, DataType dtype,
                      const Sizes& shape) {
  const SDVariable radius = sqrt(-2 * log(1 - drawUnit(graph, dtype, shape)));
  const SDVariable angle = 2 * std::numbers::pi * drawUnit(graph, dtype, shape);
  return mean + stddev * radius * radius.math().cos(angle);
}

NDArray nearestInside(double bound, DataType dtype, bool above) {
  const auto rounded = [&](double value) { return NDArray::full({}, dtype, value); };
  double nudge = std::max(std::abs(bound) * 0x1p-54, std::numeric_limits<double>::denorm_min());
  for (double value = bound;; value = bound + (above ? nudge : -nudge), nudge *= 2) {
    if (above ? rounded(value).item() >= bound : rounded(value).item() < bound) {
      return rounded(value);
    }
  }
}

NDArray atMost(double bound, DataType dtype) {
  return NDArray::full({}, dtype, -nearestInside(-bound, dtype, true).item());
}

NDArray positiveAtLeast(double bound, DataType dtype) {
  const double least = dtype == DataType::DOUBLE ? std::numeric_limits<double>::min()
                                                 : std::numeric_limits<float>::min();
  return nearestInside(std::max(bound, least), dtype, true);
}

SDVariable keptPositive(const SDVariable& x, DataType dtype, double limit) {
  return x.math().clipByValue(x.castTo(dtype), positiveAtLeast(0, dtype).item(),
                              nearestInside(limit, dtype, false).item());
}

void registerDrawOps(OpRegistry& ops) { ops.add<RandomUnit>(); }

}  // namespace tapeless
