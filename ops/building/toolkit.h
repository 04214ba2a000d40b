#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "ops/elementwise/element_op.h"
#include "tapeless/ops/operators.h"
#include "tapeless/ops/primitive.h"
#include "tapeless/ops/sd_base.h"
#include "tapeless/ops/sd_math.h"

/// The pieces that builders and gradient rules are made of, beside the builders themselves.
namespace tapeless {

inline constexpr TypeClass kArithmetic{"integer, floating point or complex", [](DataType t) {
                                         return isInteger(t) || isFloating(t) || isComplex(t);
                                       }};
inline constexpr TypeClass kDouble{"float64", [](DataType t) { return t == DataType::DOUBLE; }};
inline constexpr TypeClass kNotText{"bool, integer, floating point or complex",
                                    [](DataType t) { return t != DataType::UTF8; }};

// Checks, for builders. They name the variable; the builder's call adds the op.

/// Returns `x`. Throws TypeError unless its dtype is in `types`.
SDVariable require(const SDVariable& x, TypeClass types);
/// Throws TypeError unless the two have one dtype.
void requireSameType(const SDVariable& x, const SDVariable& y);
/// Throws TypeError unless `dtype`, an argument, is in `types`.
void requireDtype(DataType dtype, TypeClass types);
/// Throws RankError if the rank of `x` is not known while building.
int64_t knownRank(const SDVariable& x);
/// These pass whatever is not known while building. Those of shape/checks.h hold on each run too.
void checkRank(const SDVariable& x, int64_t rank);
void checkRankAtLeast(const SDVariable& x, int64_t rank);
void checkShape(const SDVariable& x, const Shape& shape);
void checkAxes(const SDVariable& x, const std::vector<int64_t>& axes);

// Constants and casts

/// A scalar constant with the dtype of `x`. Throws ValueError if that cannot hold the number.
SDVariable numberLike(const SDVariable& x, Num number);
/// `number` in the run-time shape of `x`.
SDVariable filledLike(const SDVariable& x, DataType dtype, Num number);
/// The value of every element of `x`, if it is a real constant of size 1 or a broadcast of one.
std::optional<double> uniformValue(const SDVariable& x);
/// The same for a builder's own constant, which unlike one with a name cannot be changed later.
std::optional<double> literalValue(const SDVariable& x);
/// An integer variable as INT64.
SDVariable asIndices(const SDVariable& x);
/// Numbers truncated to INT64. NaN, whose cast is 0, becomes `depth`, which is past every class.
SDVariable asClasses(const SDVariable& x, const SDVariable& depth);
/// HALF and BFLOAT16 as FLOAT. A composite widens its inputs, and casts its result back.
SDVariable widened(const SDVariable& x);
SDVariable castLike(const SDVariable& x, const SDVariable& like);
/// BOOL, integer or floating data as BOOL.
SDVariable asTruth(const SDVariable& x);
/// `x` in a dtype in which `number` neither overflows nor underflows: its own, if that will do.
SDVariable wideEnoughFor(const SDVariable& x, Num number);
/// `combine(x, number)` in the dtype of `x`. The number is not first rounded to a half type, nor to
/// a dtype that has no room for it, and it stays real beside complex data.
SDVariable withNumber(
    const SDVariable& x, Num number,
    const std::function<SDVariable(const SDVariable&, const SDVariable&)>& combine);

// Element-wise primitives. `elementwise` adds any of them.

/// a * b, but 0 if either is 0. A factor of 0 counts as not selecting the other, so no NaN or
/// infinity reaches the gradient through that either.
SDVariable mulOrZero(const SDVariable& a, const SDVariable& b);
/// The same values, with the gradient of a plain product.
SDVariable gated(const SDVariable& a, const SDVariable& b);
/// 1 where a > b, else 0, in their dtype.
SDVariable stepAbove(const SDVariable& a, const SDVariable& b);
SDVariable logicalNot(const SDVariable& x);
/// `x` where `keep` is true, and elsewhere 0.
SDVariable keptWhere(const SDVariable& x, const SDVariable& keep);
/// abs(x). That of a signed integer is unsigned, so that the lowest value does not wrap.
SDVariable magnitude(const SDVariable& x);

// Shapes. None needs to know a rank.

/// `x` repeated to `shape`, an INT64 list.
SDVariable broadcastTo(const SDVariable& x, const SDVariable& shape);
SDVariable broadcastLike(const SDVariable& x, const SDVariable& like);
/// Undoes a broadcast by summing.
SDVariable sumToShapeOf(const SDVariable& x, const SDVariable& like);
SDVariable reshapeLike(const SDVariable& x, const SDVariable& like);
/// Inserts or removes axes of size 1, which are counted in the larger rank.
SDVariable insertAxes(const SDVariable& x, const std::vector<int64_t>& axes);
SDVariable dropAxes(const SDVariable& x, const std::vector<int64_t>& axes);
/// Swaps the last two axes.
SDVariable transposeMatrices(const SDVariable& x);
/// The product of the sizes of `axes`, or of all if there are none, as an INT64 scalar.
SDVariable sizeOver(const SDVariable& x, const std::vector<int64_t>& axes);
/// `x`, checked now or on each run to have the shape of `like` without its last `dropped` axes.
SDVariable requireShapeOf(const SDVariable& x, const SDVariable& like, int64_t dropped = 0);

/// The axes of a reduction, and whether its result keeps them.
struct ReduceOver {
  std::vector<int64_t> axes;  ///< None for all.
  bool keepDims = false;

  void fields(FieldVisitor& v) {
    v("axes", axes);
    v("keepDims", keepDims);
  }
  /// The shape that input 0 is reduced to.
  Shape infer(const InferContext& c) const;
  /// A result of this reduction, made to broadcast against its input.
  SDVariable aligned(const SDVariable& result) const;
  /// A result that kept its axes, made a result of this reduction.
  SDVariable fromKept(const SDVariable& kept) const;
};

/// What a rewriting rule returns: `x` in the shape of its output, or nothing if `x` is null.
inline Rewrite::Result resultOf(const Rewrite& r, const SDVariable& x) {
  return x.isNull() ? Rewrite::Result() : x.sd().reshape(x, r.output().shape);
}

/// The sum over axis 0, all of whose sizes are known. That of a stack of products is one product.
SDVariable sumOfSlices(const SDVariable& x);

/// Also takes BOOL, for Max and Min.
SDVariable reduce(kernels::Reduction reduction, const SDVariable& x, const ReduceOver& over);

}  // namespace tapeless
