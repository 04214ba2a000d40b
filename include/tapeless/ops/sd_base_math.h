#pragma once

#include <span>
#include <utility>

#include "tapeless/ops/conditions.h"
#include "tapeless/ops/sd_leaves.h"

namespace [[gnu::visibility("default")]] tapeless {

/// The axes of a reduction as an integer variable of rank 0 or 1. Unlike an `SDVariable` parameter,
/// it leaves `{}` to `Axes`.
struct AxesVariable {
  AxesVariable(SDVariable list) : variable(std::move(list)) {}
  std::span<const SDVariable> variables() const { return {&variable, 1}; }
  SDVariable variable;
};

/// The builders of `SDBase` that compute: reductions and element-wise ops. Its rules apply.
/// A reduction over no axes is over all of them; reduced axes vanish unless `keepDims` is true.
/// `sum`, `mean` and `cumsum` take complex data too.
class SDBaseMath : public SDLeaves {
 public:
  using SDLeaves::SDLeaves;

  // Reductions

  /// The sum; 0 of no elements. Integers wrap.
  TAPELESS_BUILDER(sum, (const SDVariable& x, const Axes& axes = {}), (x, axes))
  TAPELESS_BUILDER(sum, (const SDVariable& x, Flag keepDims, const Axes& axes = {}),
                   (x, keepDims, axes))
  /// The product; 1 of no elements. Integers wrap. Its gradients are exact where `x` holds zeros.
  TAPELESS_BUILDER(prod, (const SDVariable& x, const Axes& axes = {}), (x, axes))
  TAPELESS_BUILDER(prod, (const SDVariable& x, Flag keepDims, const Axes& axes = {}),
                   (x, keepDims, axes))
  TAPELESS_BUILDER(prod, (const SDVariable& x, const AxesVariable& axes, Flag keepDims = false),
                   (x, axes, keepDims))
  /// The mean of floating data, even if their sum would overflow; NaN of no elements.
  TAPELESS_BUILDER(mean, (const SDVariable& x, const Axes& axes = {}), (x, axes))
  TAPELESS_BUILDER(mean, (const SDVariable& x, Flag keepDims, const Axes& axes = {}),
                   (x, keepDims, axes))
  TAPELESS_BUILDER(mean, (const SDVariable& x, const AxesVariable& axes, Flag keepDims = false),
                   (x, axes, keepDims))
  /// The largest element, or NaN if there is one; the type's lowest value (-inf) of no elements.
  /// Ties share the gradient evenly.
  TAPELESS_BUILDER(max, (const SDVariable& x, const Axes& axes = {}), (x, axes))
  TAPELESS_BUILDER(max, (const SDVariable& x, Flag keepDims, const Axes& axes = {}),
                   (x, keepDims, axes))
  /// The smallest element, by the rules of `max`.
  TAPELESS_BUILDER(min, (const SDVariable& x, const Axes& axes = {}), (x, axes))
  TAPELESS_BUILDER(min, (const SDVariable& x, Flag keepDims, const Axes& axes = {}),
                   (x, keepDims, axes))
  /// The INT64 position of the largest element; over several axes, its row-major position in the
  /// slice. The first tie wins, and a NaN beats any number. Throws ShapeError for no elements.
  TAPELESS_BUILDER(argmax, (const SDVariable& x, const Axes& axes = {}), (x, axes))
  TAPELESS_BUILDER(argmax, (const SDVariable& x, Flag keepDims, const Axes& axes = {}),
                   (x, keepDims, axes))
  /// The position of the smallest element, by the rules of `argmax`.
  TAPELESS_BUILDER(argmin, (const SDVariable& x, const Axes& axes = {}), (x, axes))
  TAPELESS_BUILDER(argmin, (const SDVariable& x, Flag keepDims, const Axes& axes = {}),
                   (x, keepDims, axes))
  /// The sum of abs(x).
  TAPELESS_BUILDER(norm1, (const SDVariable& x, const Axes& axes = {}), (x, axes))
  TAPELESS_BUILDER(norm1, (const SDVariable& x, Flag keepDims, const Axes& axes = {}),
                   (x, keepDims, axes))
  /// The sum of x * x.
  TAPELESS_BUILDER(squaredNorm, (const SDVariable& x, const Axes& axes = {}), (x, axes))
  TAPELESS_BUILDER(squaredNorm, (const SDVariable& x, Flag keepDims, const Axes& axes = {}),
                   (x, keepDims, axes))
  /// The root of `squaredNorm`, for floating data. It overflows or underflows only if the result
  /// does. At 0 its gradient is 0, and higher derivatives are NaN.
  TAPELESS_BUILDER(norm2, (const SDVariable& x, const Axes& axes = {}), (x, axes))
  TAPELESS_BUILDER(norm2, (const SDVariable& x, Flag keepDims, const Axes& axes = {}),
                   (x, keepDims, axes))
  /// The largest abs(x); 0 of no elements.
  TAPELESS_BUILDER(normmax, (const SDVariable& x, const Axes& axes = {}), (x, axes))
  TAPELESS_BUILDER(normmax, (const SDVariable& x, Flag keepDims, const Axes& axes = {}),
                   (x, keepDims, axes))
  /// The sum of squares about the mean, over n - 1 if `biasCorrected`, else over n; NaN unless that
  /// is positive. A large mean costs no accuracy, and equal values give exactly 0.
  TAPELESS_BUILDER(variance, (const SDVariable& x, Flag biasCorrected, const Axes& axes = {}),
                   (x, biasCorrected, axes))
  TAPELESS_BUILDER(variance,
                   (const SDVariable& x, Flag biasCorrected, Flag keepDims, const Axes& axes = {}),
                   (x, biasCorrected, keepDims, axes))
  /// The root of `variance`, with gradient 0 where it is 0, as `norm2` has.
  TAPELESS_BUILDER(standardDeviation,
                   (const SDVariable& x, Flag biasCorrected, const Axes& axes = {}),
                   (x, biasCorrected, axes))
  TAPELESS_BUILDER(standardDeviation,
                   (const SDVariable& x, Flag biasCorrected, Flag keepDims, const Axes& axes = {}),
                   (x, biasCorrected, keepDims, axes))
  /// The sum of x * y, which broadcast first. It is never a matrix product.
  TAPELESS_BUILDER(dot, (const SDVariable& x, const SDVariable& y, const Axes& axes = {}),
                   (x, y, axes))
  TAPELESS_BUILDER(dot,
                   (const SDVariable& x, const SDVariable& y, Flag keepDims, const Axes& axes = {}),
                   (x, y, keepDims, axes))
  /// The number of elements that satisfy `condition`, as INT64.
  TAPELESS_BUILDER(matchConditionCount,
                   (const SDVariable& x, const Condition& condition, const Axes& axes = {}),
                   (x, condition, axes))
  TAPELESS_BUILDER(matchConditionCount,
                   (const SDVariable& x, const Condition& condition, Flag keepDims,
                    const Axes& axes = {}),
                   (x, condition, keepDims, axes))
  /// Whether every element is true or non-zero, as BOOL; true of no elements.
  TAPELESS_BUILDER(all, (const SDVariable& x, const Axes& axes = {}), (x, axes))
  TAPELESS_BUILDER(all, (const SDVariable& x, Flag keepDims, const Axes& axes = {}),
                   (x, keepDims, axes))
  /// Whether some element is true or non-zero, as BOOL; false of no elements.
  TAPELESS_BUILDER(any, (const SDVariable& x, const Axes& axes = {}), (x, axes))
  TAPELESS_BUILDER(any, (const SDVariable& x, Flag keepDims, const Axes& axes = {}),
                   (x, keepDims, axes))
  /// Running sums, in the shape of `x`. Several axes are one row-major run. `exclusive` leaves out
  /// each element itself, and `reverse` runs from the end: with both, [2, 3, 4] gives [7, 4, 0].
  TAPELESS_BUILDER(cumsum, (const SDVariable& x, const Axes& axes = {}), (x, axes))
  TAPELESS_BUILDER(cumsum,
                   (const SDVariable& x, Flag exclusive, Flag reverse, const Axes& axes = {}),
                   (x, exclusive, reverse, axes))
  /// Running products, by the rules of `cumsum`. Its gradients are exact where `x` holds zeros.
  TAPELESS_BUILDER(cumprod, (const SDVariable& x, const Axes& axes = {}), (x, axes))
  TAPELESS_BUILDER(cumprod,
                   (const SDVariable& x, Flag exclusive, Flag reverse, const Axes& axes = {}),
                   (x, exclusive, reverse, axes))

  // Element-wise and selection

  /// The larger of each pair, or NaN if either is. A tie shares the gradient evenly.
  TAPELESS_BUILDER(max, (const SDVariable& x, const SDVariable& y), (x, y))
  /// The smaller of each pair, by the rules of `max`.
  TAPELESS_BUILDER(min, (const SDVariable& x, const SDVariable& y), (x, y))
  /// x == y as BOOL, for any dtype. Integer data is compared with a number's true value, here and
  /// in the other comparisons. With a NaN, only `neq` is true.
  TAPELESS_BUILDER(eq, (const SDVariable& x, const SDVariable& y), (x, y))
  TAPELESS_BUILDER(eq, (const SDVariable& x, Num y), (x, y))
  /// x != y as BOOL, for any dtype.
  TAPELESS_BUILDER(neq, (const SDVariable& x, const SDVariable& y), (x, y))
  TAPELESS_BUILDER(neq, (const SDVariable& x, Num y), (x, y))
  /// x < y as BOOL.
  TAPELESS_BUILDER(lt, (const SDVariable& x, const SDVariable& y), (x, y))
  TAPELESS_BUILDER(lt, (const SDVariable& x, Num y), (x, y))
  /// x <= y as BOOL.
  TAPELESS_BUILDER(lte, (const SDVariable& x, const SDVariable& y), (x, y))
  TAPELESS_BUILDER(lte, (const SDVariable& x, Num y), (x, y))
  /// x > y as BOOL.
  TAPELESS_BUILDER(gt, (const SDVariable& x, const SDVariable& y), (x, y))
  TAPELESS_BUILDER(gt, (const SDVariable& x, Num y), (x, y))
  /// x >= y as BOOL.
  TAPELESS_BUILDER(gte, (const SDVariable& x, const SDVariable& y), (x, y))
  TAPELESS_BUILDER(gte, (const SDVariable& x, Num y), (x, y))
  /// Whether each element satisfies `condition`, as BOOL.
  TAPELESS_BUILDER(matchCondition, (const SDVariable& x, const Condition& condition),
                   (x, condition))
  /// `update`, but where it satisfies `condition`, a number or `from`, which broadcasts to it.
  TAPELESS_BUILDER(replaceWhere,
                   (const SDVariable& update, const SDVariable& from, const Condition& condition),
                   (update, from, condition))
  TAPELESS_BUILDER(replaceWhere, (const SDVariable& update, Num value, const Condition& condition),
                   (update, value, condition))
  /// `where` with a condition that may also be a number: any but 0 is true.
  TAPELESS_BUILDER(whereNumpy,
                   (const SDVariable& x, const SDVariable& y, const SDVariable& condition),
                   (x, y, condition))
  /// The element-wise `max` with a number. At a tie, `x` gets half the gradient.
  TAPELESS_BUILDER(scalarMax, (const SDVariable& x, Num value), (x, value))
  /// The element-wise `min` with a number.
  TAPELESS_BUILDER(scalarMin, (const SDVariable& x, Num value), (x, value))
  /// The remainder with the sign of `value`, as `math().floorMod`.
  TAPELESS_BUILDER(scalarFloorMod, (const SDVariable& x, Num value), (x, value))
  /// `value` with the dtype and the run-time shape of `x`.
  TAPELESS_BUILDER(scalarSet, (const SDVariable& x, Num value), (x, value))
  /// min(max(x, min), max), where variable bounds broadcast to `x`. On a bound, `x` gets the whole
  /// gradient. If min > max, numbers throw ValueError and variables give `max`.
  TAPELESS_BUILDER(clipByValue, (const SDVariable& x, Num min, Num max), (x, min, max))
  TAPELESS_BUILDER(clipByValue, (const SDVariable& x, const SDVariable& min, const SDVariable& max),
                   (x, min, max))
  /// Scales each slice over `axes`, or all of `x`, down to a 2-norm of `clip` if its own is larger.
  /// `clip` is a scalar, and throws ValueError if negative. The norm has a gradient too.
  TAPELESS_BUILDER(clipByNorm, (const SDVariable& x, Num clip), (x, clip))
  TAPELESS_BUILDER(clipByNorm,
                   (const SDVariable& x, const SDVariable& clip, const SDVariable& axes),
                   (x, clip, axes))
  /// `y`, cast to the dtype of `x` and broadcast to its shape. `x` does not change.
  TAPELESS_BUILDER(assign, (const SDVariable& x, const SDVariable& y), (x, y))
  /// The same value under another name.
  TAPELESS_BUILDER(identity, (const SDVariable& x), (x))
  /// The same value, through which no gradient flows.
  TAPELESS_BUILDER(stopGradient, (const SDVariable& x), (x))
  /// From now on, each time that `x` is computed, writes `label` and `x` to `std::cout`. The result
  /// is `x`, and need not be used.
  TAPELESS_BUILDER(print, (const SDVariable& x, const std::string& label), (x, label))
  /// Floating to integer truncates toward zero, saturates and maps NaN to 0. Integer to integer
  /// wraps. To floating rounds to nearest, ties to even. To BOOL tests x != 0.
  TAPELESS_BUILDER(castTo, (const SDVariable& x, DataType dtype), (x, dtype))
};

}  // namespace tapeless
