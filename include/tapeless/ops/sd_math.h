#pragma once

#include "tapeless/ops/builder.h"

namespace [[gnu::visibility("default")]] tapeless {

/// The builders of `sd.math()`. The rules of `SDBase` apply. Leaving a function's domain gives the
/// IEEE result, not an error, and integer overflow wraps.
/// Complex data is taken by `add`, `sub`, `mul`, `div`, `rsub`, `rdiv`, `neg`, `square`, `cube`,
/// `reciprocal`, `abs`, `exp` and `log`. Its other operand may be real, in the same precision.
class SDMath : public Builders {
 public:
  using Builders::Builders;

  // Arithmetic

  /// x + y.
  TAPELESS_BUILDER(add, (const SDVariable& x, const SDVariable& y), (x, y))
  TAPELESS_BUILDER(add, (const SDVariable& x, Num y), (x, y))
  /// x - y.
  TAPELESS_BUILDER(sub, (const SDVariable& x, const SDVariable& y), (x, y))
  TAPELESS_BUILDER(sub, (const SDVariable& x, Num y), (x, y))
  /// x * y.
  TAPELESS_BUILDER(mul, (const SDVariable& x, const SDVariable& y), (x, y))
  TAPELESS_BUILDER(mul, (const SDVariable& x, Num y), (x, y))
  /// x / y. Integers truncate toward zero, and a zero divisor of theirs throws ValueError.
  TAPELESS_BUILDER(div, (const SDVariable& x, const SDVariable& y), (x, y))
  TAPELESS_BUILDER(div, (const SDVariable& x, Num y), (x, y))
  /// x to the power y, with 0 to the 0 as 1. Integers are exact, and throw ValueError for a
  /// negative y. The gradient of x is 0 where y is 0, and that of y is 0 where x <= 0.
  TAPELESS_BUILDER(pow, (const SDVariable& x, const SDVariable& y), (x, y))
  TAPELESS_BUILDER(pow, (const SDVariable& x, Num y), (x, y))
  TAPELESS_BUILDER(pow, (Num x, const SDVariable& y), (x, y))
  /// y - x.
  TAPELESS_BUILDER(rsub, (const SDVariable& x, const SDVariable& y), (x, y))
  TAPELESS_BUILDER(rsub, (const SDVariable& x, Num y), (x, y))
  /// y / x, by the rules of `div`.
  TAPELESS_BUILDER(rdiv, (const SDVariable& x, const SDVariable& y), (x, y))
  TAPELESS_BUILDER(rdiv, (const SDVariable& x, Num y), (x, y))
  /// The quotient rounded down: -7 by 2 is -4. An integer zero divisor throws ValueError.
  /// The gradient is 0.
  TAPELESS_BUILDER(floorDiv, (const SDVariable& x, const SDVariable& y), (x, y))
  TAPELESS_BUILDER(floorDiv, (const SDVariable& x, Num y), (x, y))
  /// The remainder that goes with `floorDiv`, which has the sign of y: -7 by 3 leaves 2. A zero
  /// divisor gives NaN, or for integers throws ValueError.
  TAPELESS_BUILDER(floorMod, (const SDVariable& x, const SDVariable& y), (x, y))
  TAPELESS_BUILDER(floorMod, (const SDVariable& x, Num y), (x, y))
  /// The same as `floorMod`.
  TAPELESS_BUILDER(mod, (const SDVariable& x, const SDVariable& y), (x, y))
  TAPELESS_BUILDER(mod, (const SDVariable& x, Num y), (x, y))
  /// The square of x - y.
  TAPELESS_BUILDER(squaredDifference, (const SDVariable& x, const SDVariable& y), (x, y))
  TAPELESS_BUILDER(squaredDifference, (const SDVariable& x, Num y), (x, y))
  /// The larger of each pair, or NaN if either is. A tie shares the gradient evenly.
  TAPELESS_BUILDER(max, (const SDVariable& x, const SDVariable& y), (x, y))
  /// The smaller of each pair, by the rules of `max`.
  TAPELESS_BUILDER(min, (const SDVariable& x, const SDVariable& y), (x, y))

  // Element-wise, for integer or floating data

  /// The absolute value, with gradient 0 at 0. The lowest integer wraps to itself.
  TAPELESS_BUILDER(abs, (const SDVariable& x), (x))
  /// -x.
  TAPELESS_BUILDER(neg, (const SDVariable& x), (x))
  /// -1, 0 or 1; NaN stays NaN. The gradient is 0.
  TAPELESS_BUILDER(sign, (const SDVariable& x), (x))
  /// x * x.
  TAPELESS_BUILDER(square, (const SDVariable& x), (x))
  /// x * x * x.
  TAPELESS_BUILDER(cube, (const SDVariable& x), (x))
  /// 1 where x > cutoff, else 0, also for NaN. The gradient is 0.
  TAPELESS_BUILDER(step, (const SDVariable& x, Num cutoff), (x, cutoff))
  /// min(max(x, min), max). On a bound, `x` gets the whole gradient.
  /// Throws ValueError if min > max.
  TAPELESS_BUILDER(clipByValue, (const SDVariable& x, Num min, Num max), (x, min, max))
  /// Whether each element is neither infinite nor NaN, as BOOL. Integers are finite.
  TAPELESS_BUILDER(isFinite, (const SDVariable& x), (x))
  /// Whether each element is inf or -inf, as BOOL.
  TAPELESS_BUILDER(isInfinite, (const SDVariable& x), (x))
  /// Whether each element is NaN, as BOOL.
  TAPELESS_BUILDER(isNaN, (const SDVariable& x), (x))

  // Element-wise, for floating data

  /// Rounds up. The gradient is 0.
  TAPELESS_BUILDER(ceil, (const SDVariable& x), (x))
  /// Rounds down. The gradient is 0.
  TAPELESS_BUILDER(floor, (const SDVariable& x), (x))
  /// Rounds to the nearest whole number, and halves to the even one. The gradient is 0.
  TAPELESS_BUILDER(round, (const SDVariable& x), (x))
  /// 1 / x.
  TAPELESS_BUILDER(reciprocal, (const SDVariable& x), (x))
  /// The square root.
  TAPELESS_BUILDER(sqrt, (const SDVariable& x), (x))
  /// 1 / sqrt(x).
  TAPELESS_BUILDER(rsqrt, (const SDVariable& x), (x))
  /// e to the power x.
  TAPELESS_BUILDER(exp, (const SDVariable& x), (x))
  /// exp(x) - 1, accurate near 0.
  TAPELESS_BUILDER(expm1, (const SDVariable& x), (x))
  /// The natural logarithm, or that to `base`.
  TAPELESS_BUILDER(log, (const SDVariable& x), (x))
  TAPELESS_BUILDER(log, (const SDVariable& x, Num base), (x, base))
  /// log(1 + x), accurate near 0.
  TAPELESS_BUILDER(log1p, (const SDVariable& x), (x))
  /// The sine, of radians.
  TAPELESS_BUILDER(sin, (const SDVariable& x), (x))
  /// The cosine, of radians.
  TAPELESS_BUILDER(cos, (const SDVariable& x), (x))
  /// The tangent, of radians.
  TAPELESS_BUILDER(tan, (const SDVariable& x), (x))
  /// The inverse sine, in [-pi/2, pi/2].
  TAPELESS_BUILDER(asin, (const SDVariable& x), (x))
  /// The inverse cosine, in [0, pi].
  TAPELESS_BUILDER(acos, (const SDVariable& x), (x))
  /// The inverse tangent, in [-pi/2, pi/2].
  TAPELESS_BUILDER(atan, (const SDVariable& x), (x))
  /// The angle of the point (x, y), in [-pi, pi]. Both gradients are 0 at the origin.
  TAPELESS_BUILDER(atan2, (const SDVariable& y, const SDVariable& x), (y, x))
  /// The hyperbolic sine.
  TAPELESS_BUILDER(sinh, (const SDVariable& x), (x))
  /// The hyperbolic cosine.
  TAPELESS_BUILDER(cosh, (const SDVariable& x), (x))
  /// The hyperbolic tangent.
  TAPELESS_BUILDER(tanh, (const SDVariable& x), (x))
  /// The inverse hyperbolic sine.
  TAPELESS_BUILDER(asinh, (const SDVariable& x), (x))
  /// The inverse hyperbolic cosine.
  TAPELESS_BUILDER(acosh, (const SDVariable& x), (x))
  /// The inverse hyperbolic tangent.
  TAPELESS_BUILDER(atanh, (const SDVariable& x), (x))
  /// The error function.
  TAPELESS_BUILDER(erf, (const SDVariable& x), (x))
  /// 1 - erf(x), accurate where that is tiny.
  TAPELESS_BUILDER(erfc, (const SDVariable& x), (x))
  /// max(0, tanh(x)), with gradient 0 at 0.
  TAPELESS_BUILDER(rectifiedTanh, (const SDVariable& x), (x))
  /// 1.7159 sign(a) (1 - 1 / (1 + |a| + a^2 + 1.41645 a^4)) for a = 2x/3: close to 1.7159 tanh(a).
  TAPELESS_BUILDER(rationalTanh, (const SDVariable& x), (x))

  // Special functions of floating data

  /// log(abs(gamma(x))). It is infinite at 0 and the negative integers. Within 8 ULP above 0.
  TAPELESS_BUILDER(lgamma, (const SDVariable& x), (x))
  /// The derivative of `lgamma`. It is -inf at 0, inf at -0 and NaN at the negative integers.
  /// Within 8 ULP above 0.
  TAPELESS_BUILDER(digamma, (const SDVariable& x), (x))
  /// Derivative `n` of `digamma`, for n from 0 to 1000. For n above 0 its poles are inf if n is
  /// odd, and else -inf. Within 16 ULP above 0.
  TAPELESS_BUILDER(polygamma, (int64_t n, const SDVariable& x), (n, x))
  /// The inverse of `erf`: infinite at -1 and 1, and NaN beyond. Within 4 ULP.
  TAPELESS_BUILDER(erfinv, (const SDVariable& x), (x))
  /// The logarithm of the standard normal distribution function, which stays finite far below 0.
  /// Within 8 ULP below 0, and 8 + 2 x^2 above.
  TAPELESS_BUILDER(logNormalCdf, (const SDVariable& x), (x))
  /// log(exp(x) + exp(y)), without overflow.
  TAPELESS_BUILDER(logAddExp, (const SDVariable& x, const SDVariable& y), (x, y))
  /// sqrt(x * x + y * y), without overflow or underflow. The gradient at the origin is 0.
  TAPELESS_BUILDER(hypot, (const SDVariable& x, const SDVariable& y), (x, y))

  // Complex numbers

  /// re + i im, for two FLOAT or two DOUBLE inputs, which broadcast.
  TAPELESS_BUILDER(complex, (const SDVariable& re, const SDVariable& im), (re, im))
  /// The real part. Floating data is its own.
  TAPELESS_BUILDER(real, (const SDVariable& z), (z))
  /// The imaginary part. That of floating data is 0.
  TAPELESS_BUILDER(imag, (const SDVariable& z), (z))
  /// The complex conjugate. Floating data is its own.
  TAPELESS_BUILDER(conj, (const SDVariable& z), (z))
  /// The angle from the positive real axis, in [-pi, pi]. The gradient at the origin is 0.
  TAPELESS_BUILDER(angle, (const SDVariable& z), (z))

  // Logic and bits

  /// Whether both are true, as BOOL. Any number but 0 is true, NaN too.
  TAPELESS_BUILDER(logicalAnd, (const SDVariable& x, const SDVariable& y), (x, y))
  /// Whether either is true, by the rules of `logicalAnd`.
  TAPELESS_BUILDER(logicalOr, (const SDVariable& x, const SDVariable& y), (x, y))
  /// Whether just one is true, by the rules of `logicalAnd`.
  TAPELESS_BUILDER(logicalXor, (const SDVariable& x, const SDVariable& y), (x, y))
  /// Shifts integers left, by counts of any integer type. A count outside [0, width) leaves 0.
  TAPELESS_BUILDER(bitShift, (const SDVariable& x, const SDVariable& shift), (x, shift))
  /// Shifts right, filling with the sign. A count outside [0, width) leaves 0, or -1 if x < 0.
  TAPELESS_BUILDER(bitShiftRight, (const SDVariable& x, const SDVariable& shift), (x, shift))
  /// Rotates left within the dtype's width. A negative count turns the other way.
  TAPELESS_BUILDER(bitRotl, (const SDVariable& x, const SDVariable& shift), (x, shift))
  /// Rotates right, by the rules of `bitRotl`.
  TAPELESS_BUILDER(bitRotr, (const SDVariable& x, const SDVariable& shift), (x, shift))

  // Across a list of one or more inputs of one shape

  /// Their sum.
  TAPELESS_BUILDER(mergeAdd, (const Vars& inputs), (inputs))
  /// Their mean, for floating data.
  TAPELESS_BUILDER(mergeAvg, (const Vars& inputs), (inputs))
  /// Their maximum. Ties share the gradient evenly.
  TAPELESS_BUILDER(mergeMax, (const Vars& inputs), (inputs))
  /// Which input holds the maximum, by the rules of `argmax`, in an integer dtype.
  TAPELESS_BUILDER(mergeMaxIndex, (const Vars& inputs, DataType dtype = DataType::INT32),
                   (inputs, dtype))

  // Reductions and statistics

  /// The sum of abs(x).
  TAPELESS_BUILDER(asum, (const SDVariable& x, const Axes& axes = {}), (x, axes))
  TAPELESS_BUILDER(asum, (const SDVariable& x, Flag keepDims, const Axes& axes = {}),
                   (x, keepDims, axes))
  /// The largest abs(x); 0 of no elements.
  TAPELESS_BUILDER(amax, (const SDVariable& x, const Axes& axes = {}), (x, axes))
  TAPELESS_BUILDER(amax, (const SDVariable& x, Flag keepDims, const Axes& axes = {}),
                   (x, keepDims, axes))
  /// The smallest abs(x); the type's highest value (inf) of no elements.
  TAPELESS_BUILDER(amin, (const SDVariable& x, const Axes& axes = {}), (x, axes))
  TAPELESS_BUILDER(amin, (const SDVariable& x, Flag keepDims, const Axes& axes = {}),
                   (x, keepDims, axes))
  /// The mean of abs(x), for floating data.
  TAPELESS_BUILDER(amean, (const SDVariable& x, const Axes& axes = {}), (x, axes))
  TAPELESS_BUILDER(amean, (const SDVariable& x, Flag keepDims, const Axes& axes = {}),
                   (x, keepDims, axes))
  /// `argmax` of abs(x). The lowest integer counts as the largest.
  TAPELESS_BUILDER(iamax, (const SDVariable& x, const Axes& axes = {}), (x, axes))
  TAPELESS_BUILDER(iamax, (const SDVariable& x, Flag keepDims, const Axes& axes = {}),
                   (x, keepDims, axes))
  /// `argmin` of abs(x).
  TAPELESS_BUILDER(iamin, (const SDVariable& x, const Axes& axes = {}), (x, axes))
  TAPELESS_BUILDER(iamin, (const SDVariable& x, Flag keepDims, const Axes& axes = {}),
                   (x, keepDims, axes))
  /// The number of zeros, as INT64. -0 and false are zeros; NaN is not.
  TAPELESS_BUILDER(countZero, (const SDVariable& x, const Axes& axes = {}), (x, axes))
  TAPELESS_BUILDER(countZero, (const SDVariable& x, Flag keepDims, const Axes& axes = {}),
                   (x, keepDims, axes))
  /// The number of other elements, as INT64.
  TAPELESS_BUILDER(countNonZero, (const SDVariable& x, const Axes& axes = {}), (x, axes))
  TAPELESS_BUILDER(countNonZero, (const SDVariable& x, Flag keepDims, const Axes& axes = {}),
                   (x, keepDims, axes))
  /// The share of zeros, as a scalar: FLOAT unless `x` is floating. NaN of no elements.
  TAPELESS_BUILDER(zeroFraction, (const SDVariable& x), (x))
  /// The INT64 position, counted as in `argmax`, of the first match; -1 if there is none.
  TAPELESS_BUILDER(firstIndex,
                   (const SDVariable& x, const Condition& condition, const Axes& axes = {}),
                   (x, condition, axes))
  TAPELESS_BUILDER(firstIndex,
                   (const SDVariable& x, const Condition& condition, Flag keepDims,
                    const Axes& axes = {}),
                   (x, condition, keepDims, axes))
  /// The position of the last match, by the rules of `firstIndex`.
  TAPELESS_BUILDER(lastIndex,
                   (const SDVariable& x, const Condition& condition, const Axes& axes = {}),
                   (x, condition, axes))
  TAPELESS_BUILDER(lastIndex,
                   (const SDVariable& x, const Condition& condition, Flag keepDims,
                    const Axes& axes = {}),
                   (x, condition, keepDims, axes))
  /// Whether each element equals the largest of all, as BOOL. One NaN makes all false.
  TAPELESS_BUILDER(isMax, (const SDVariable& x), (x))
  /// Whether each element is <= the next in row-major order, as a BOOL scalar.
  TAPELESS_BUILDER(isNonDecreasing, (const SDVariable& x), (x))
  /// Whether each element is < the next in row-major order, as a BOOL scalar.
  TAPELESS_BUILDER(isStrictlyIncreasing, (const SDVariable& x), (x))
  /// log(sum(exp(x))), without overflow. A slice that is empty or all -inf gives -inf, with
  /// gradient 0.
  TAPELESS_BUILDER(logSumExp, (const SDVariable& x, const Axes& axes = {}), (x, axes))
  TAPELESS_BUILDER(logSumExp, (const SDVariable& x, Flag keepDims, const Axes& axes = {}),
                   (x, keepDims, axes))
  /// -sum(x * log(x)), with x as it is given. A 0 adds 0, with gradient 0; a negative x gives NaN.
  TAPELESS_BUILDER(entropy, (const SDVariable& x, const Axes& axes = {}), (x, axes))
  TAPELESS_BUILDER(entropy, (const SDVariable& x, Flag keepDims, const Axes& axes = {}),
                   (x, keepDims, axes))
  /// `entropy` in bits.
  TAPELESS_BUILDER(shannonEntropy, (const SDVariable& x, const Axes& axes = {}), (x, axes))
  TAPELESS_BUILDER(shannonEntropy, (const SDVariable& x, Flag keepDims, const Axes& axes = {}),
                   (x, keepDims, axes))
  /// The logarithm of `entropy`.
  TAPELESS_BUILDER(logEntropy, (const SDVariable& x, const Axes& axes = {}), (x, axes))
  TAPELESS_BUILDER(logEntropy, (const SDVariable& x, Flag keepDims, const Axes& axes = {}),
                   (x, keepDims, axes))
  /// The mean, and the variance with divisor n.
  TAPELESS_LIST_BUILDER(moments,
                        (const SDVariable& x, const Axes& axes = {}, Flag keepDims = false),
                        (x, axes, keepDims))
  /// The same from running totals: the scalar n, the sums of x - shift, and those of its square.
  TAPELESS_LIST_BUILDER(normalizeMoments,
                        (const SDVariable& counts, const SDVariable& means,
                         const SDVariable& variances, Num shift),
                        (counts, means, variances, shift))
  /// (x - mean) / standard deviation in each slice, with divisor n and no epsilon. A slice of equal
  /// finite values gives 0, with gradient 0.
  TAPELESS_BUILDER(standardize, (const SDVariable& x, const Axes& axes = {}), (x, axes))
  /// Scales each slice down to a 2-norm of `clip` if its own is larger. A negative `clip` throws
  /// ValueError. The gradient also flows through the norm.
  TAPELESS_BUILDER(clipByNorm, (const SDVariable& x, Num clip, const Axes& axes = {}),
                   (x, clip, axes))
  /// `clipByNorm` of the norm over the number of elements in the slice.
  TAPELESS_BUILDER(clipByAvgNorm, (const SDVariable& x, Num clip, const Axes& axes = {}),
                   (x, clip, axes))

  // Distances between floating inputs, which broadcast first

  /// `norm2` of x - y.
  TAPELESS_BUILDER(euclideanDistance,
                   (const SDVariable& x, const SDVariable& y, const Axes& axes = {}), (x, y, axes))
  TAPELESS_BUILDER(euclideanDistance,
                   (const SDVariable& x, const SDVariable& y, Flag keepDims, const Axes& axes = {}),
                   (x, y, keepDims, axes))
  /// `norm1` of x - y.
  TAPELESS_BUILDER(manhattanDistance,
                   (const SDVariable& x, const SDVariable& y, const Axes& axes = {}), (x, y, axes))
  TAPELESS_BUILDER(manhattanDistance,
                   (const SDVariable& x, const SDVariable& y, Flag keepDims, const Axes& axes = {}),
                   (x, y, keepDims, axes))
  /// sum(x * y) over the product of their norms, at any scale. If either norm is 0 it is 0, with
  /// gradient 0.
  TAPELESS_BUILDER(cosineSimilarity,
                   (const SDVariable& x, const SDVariable& y, const Axes& axes = {}), (x, y, axes))
  TAPELESS_BUILDER(cosineSimilarity,
                   (const SDVariable& x, const SDVariable& y, Flag keepDims, const Axes& axes = {}),
                   (x, y, keepDims, axes))
  /// 1 - `cosineSimilarity`.
  TAPELESS_BUILDER(cosineDistance,
                   (const SDVariable& x, const SDVariable& y, const Axes& axes = {}), (x, y, axes))
  TAPELESS_BUILDER(cosineDistance,
                   (const SDVariable& x, const SDVariable& y, Flag keepDims, const Axes& axes = {}),
                   (x, y, keepDims, axes))
  /// 1 - sum(min(x, y)) / sum(max(x, y)). If that divisor is 0 it is 0, with gradient 0.
  TAPELESS_BUILDER(jaccardDistance,
                   (const SDVariable& x, const SDVariable& y, const Axes& axes = {}), (x, y, axes))
  TAPELESS_BUILDER(jaccardDistance,
                   (const SDVariable& x, const SDVariable& y, Flag keepDims, const Axes& axes = {}),
                   (x, y, keepDims, axes))
  /// The number of positions where x != y. It also takes integers and BOOL, and then gives INT64.
  TAPELESS_BUILDER(hammingDistance,
                   (const SDVariable& x, const SDVariable& y, const Axes& axes = {}), (x, y, axes))
  TAPELESS_BUILDER(hammingDistance,
                   (const SDVariable& x, const SDVariable& y, Flag keepDims, const Axes& axes = {}),
                   (x, y, keepDims, axes))

  // Matrices

  /// Identity matrices, of shape batch + [rows, columns]; square and FLOAT by default. Variables
  /// for `rows` and `columns` are scalars, and for `batch` of rank 1.
  TAPELESS_BUILDER(eye, (int64_t rows), (rows))
  TAPELESS_BUILDER(eye,
                   (int64_t rows, int64_t columns, DataType dtype = DataType::FLOAT,
                    const Axes& batch = {}),
                   (rows, columns, dtype, batch))
  TAPELESS_BUILDER(eye, (const SDVariable& rows), (rows))
  TAPELESS_BUILDER(eye, (const SDVariable& rows, const SDVariable& columns), (rows, columns))
  TAPELESS_BUILDER(eye,
                   (const SDVariable& rows, const SDVariable& columns, const SDVariable& batch),
                   (rows, columns, batch))
  /// Shape s to s + s: out[i..., i...] is x[i...], and the rest 0. It needs a known rank above 0.
  TAPELESS_BUILDER(diag, (const SDVariable& x), (x))
  /// Undoes `diag`. The shape must be s + s, and its rank known.
  TAPELESS_BUILDER(diagPart, (const SDVariable& x), (x))
  /// `x` [..., m, n] with its main diagonals replaced by `diagonal` [..., min(m, n)].
  TAPELESS_BUILDER(setDiag, (const SDVariable& x, const SDVariable& diagonal), (x, diagonal))
  /// [..., m, n] to [...]: the sum of each main diagonal.
  TAPELESS_BUILDER(trace, (const SDVariable& x), (x))
  /// [..., m, m] to [...]; 1 if m is 0. Its derivatives hold for singular matrices too. The first
  /// takes O(m^3) time, and each further order m times as much time and memory.
  TAPELESS_BUILDER(matrixDeterminant, (const SDVariable& x), (x))
  /// Inverts each [m, m] by LU with row pivoting. A pivot that is 0, or only rounding error,
  /// throws ValueError. A matrix that holds a NaN gives all NaN.
  TAPELESS_BUILDER(matrixInverse, (const SDVariable& x), (x))

  // Vectors and lists

  /// The right-handed vector product, of two inputs of one shape [..., 3].
  TAPELESS_BUILDER(cross, (const SDVariable& a, const SDVariable& b), (a, b))
  /// For inputs [n0], [n1], ..., as many results [n0, n1, ...], each varying along its own axis.
  /// `cartesian`, the default, swaps the first two axes, as does NumPy's "xy".
  TAPELESS_LIST_BUILDER(meshgrid, (const Vars& inputs), (inputs))
  TAPELESS_LIST_BUILDER(meshgrid, (Flag cartesian, const Vars& inputs), (cartesian, inputs))
  /// [classes, classes], where cell [label, prediction] adds up `weights`, or counts in INT32 or
  /// `dtype`. The inputs are [n]. `classes` defaults to the largest label or prediction + 1; one
  /// outside [0, classes) throws IndexError.
  TAPELESS_BUILDER(confusionMatrix, (const SDVariable& labels, const SDVariable& predictions),
                   (labels, predictions))
  TAPELESS_BUILDER(confusionMatrix,
                   (const SDVariable& labels, const SDVariable& predictions, DataType dtype),
                   (labels, predictions, dtype))
  TAPELESS_BUILDER(confusionMatrix,
                   (const SDVariable& labels, const SDVariable& predictions, int64_t classes),
                   (labels, predictions, classes))
  TAPELESS_BUILDER(confusionMatrix,
                   (const SDVariable& labels, const SDVariable& predictions,
                    const SDVariable& weights),
                   (labels, predictions, weights))
  TAPELESS_BUILDER(confusionMatrix,
                   (const SDVariable& labels, const SDVariable& predictions, int64_t classes,
                    const SDVariable& weights),
                   (labels, predictions, classes, weights))
  TAPELESS_BUILDER(confusionMatrix,
                   (const SDVariable& labels, const SDVariable& predictions,
                    const SDVariable& weights, int64_t classes),
                   (labels, predictions, weights, classes))
  /// For two vectors, the elements of `x` that equal none of `y`, in order and with their repeats;
  /// then their INT64 positions. NaN is always kept.
  TAPELESS_LIST_BUILDER(listDiff, (const SDVariable& x, const SDVariable& y), (x, y))

  // Gathering

  /// The rows of `x` at `indices`: `gather` along axis 0.
  TAPELESS_BUILDER(embeddingLookup, (const SDVariable& x, const SDVariable& indices), (x, indices))
  /// NumPy's take_along_axis: for each element of `indices`, the element of `x` at that index along
  /// `axis`. They have one rank, and broadcast along the other axes.
  TAPELESS_BUILDER(takeAlongAxis, (const SDVariable& x, const SDVariable& indices, int64_t axis),
                   (x, indices, axis))
};

}  // namespace tapeless
