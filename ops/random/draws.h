#pragma once

#include "ops/building/toolkit.h"
#include "ops/random/keys.h"

/// What samplers are made of.
namespace tapeless {

/// (key, shape or parameters) gives random numbers. It is a pure function, so a gradient that
/// computes it again gets the same. The stream keeps two such nodes from being equal.
struct RandomOp {
  static constexpr size_t kInputs = 2;
  int64_t stream = 0;

  /// For an op that takes a shape.
  static TensorType drawnType(const InferContext& c, DataType dtype);
  /// For one that takes a DOUBLE parameter for each number.
  static Shape parameterShape(const InferContext& c);
};

template <class Op>
SDVariable drawn(Op op, const SDVariable& input) {
  op.stream = static_cast<int64_t>(input.graph().random->streams++);
  return addNode(op, {randomKey(input.graph()), input});
}

/// Uniform on [0, 1), and normal, in the type that `dtype` is computed in.
SDVariable drawUnit(Graph& graph, DataType dtype, const Sizes& shape);
SDVariable drawNormal(Graph& graph, double mean, double stddev, DataType dtype, const Sizes& shape);

/// The DOUBLE logarithm of a gamma number of rate 1 for each of the floating `shapes`, which can be
/// differentiated by it. The number itself could underflow.
SDVariable drawLogGamma(const SDVariable& shapes);

/// For floating parameters of one shape, which they do not check.
SDVariable drawGamma(const SDVariable& concentration, const SDVariable& rate, DataType dtype);
SDVariable drawBeta(const SDVariable& a, const SDVariable& b, DataType dtype);

/// The number of `dtype` that is nearest to `bound` on one side: at or above it, or below it.
NDArray nearestInside(double bound, DataType dtype, bool above);
/// The largest number of `dtype` that is at most `bound`.
NDArray atMost(double bound, DataType dtype);
/// The least number of `dtype` that is at least `bound`, above 0, and not computed as a denormal.
NDArray positiveAtLeast(double bound, DataType dtype);

/// The DOUBLE `x` as the nearest number of `dtype` that lies above 0 and below `limit`.
SDVariable keptPositive(const SDVariable& x, DataType dtype, double limit);

}  // namespace tapeless
