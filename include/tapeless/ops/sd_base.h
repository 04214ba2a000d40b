#pragma once

#include "tapeless/ops/sd_base_math.h"
#include "tapeless/ops/sd_index.h"
#include "tapeless/ops/sizes.h"

namespace [[gnu::visibility("default")]] tapeless {

/// The builders that are called on the graph itself: `sd.sum(x, {0})`.
///
/// Each also takes a leading name for its result. Inputs share one dtype, which a number beside
/// them takes. Element-wise ops broadcast as in NumPy. A negative axis counts from the end.
class SDBase : public SDBaseMath {
 public:
  using SDBaseMath::SDBaseMath;

  // Creation and shape queries

  /// Zeros, or empty strings, whatever `initialize` says. `order`, 'c' or 'f', is only a hint.
  TAPELESS_BUILDER(create, (const Sizes& shape, DataType dtype), (shape, dtype))
  TAPELESS_BUILDER(create, (const Sizes& shape, DataType dtype, char order, Flag initialize),
                   (shape, dtype, order, initialize))
  /// `value` in every element. `{}` is rank 0.
  TAPELESS_BUILDER(fill, (const Sizes& shape, DataType dtype, Num value), (shape, dtype, value))
  /// Zeros with the dtype and the run-time shape of `x`.
  TAPELESS_BUILDER(zerosLike, (const SDVariable& x), (x))
  /// Ones with the run-time shape of `x`, and its dtype unless one is given.
  TAPELESS_BUILDER(onesLike, (const SDVariable& x), (x))
  TAPELESS_BUILDER(onesLike, (const SDVariable& x, DataType dtype), (x, dtype))
  /// from + i * step, up to and not including `to`; worked in INT64 if all three are integers, else
  /// in DOUBLE, and then cast. An element that is `to` but for rounding is left out. Variables are
  /// scalars, and `from` and `step` have gradients. Throws ValueError for a step of 0.
  TAPELESS_BUILDER(range, (Num from, Num to, Num step, DataType dtype), (from, to, step, dtype))
  TAPELESS_BUILDER(range,
                   (const SDVariable& from, const SDVariable& to, const SDVariable& step,
                    DataType dtype),
                   (from, to, step, dtype))
  /// `number` evenly spaced values, worked in DOUBLE and then cast. The first is `start` and, of
  /// two or more, the last is exactly `stop`.
  TAPELESS_BUILDER(linspace, (DataType dtype, Num start, Num stop, int64_t number),
                   (dtype, start, stop, number))
  TAPELESS_BUILDER(linspace,
                   (const SDVariable& start, const SDVariable& stop, const SDInteger& number,
                    DataType dtype),
                   (start, stop, number, dtype))
  /// Inserts an axis of size `depth` at `axis` of the result (the last by default), with `on` (1)
  /// at the index and `off` (0) elsewhere. An index outside it gives all `off`. Floats are
  /// truncated.
  TAPELESS_BUILDER(oneHot, (const SDVariable& indices, int64_t depth), (indices, depth))
  TAPELESS_BUILDER(oneHot,
                   (const SDVariable& indices, int64_t depth, int64_t axis, Num on, Num off,
                    DataType dtype = DataType::FLOAT),
                   (indices, depth, axis, on, off, dtype))
  /// Appends an axis of size `maxLen`, by default the largest length, with 1 at the positions below
  /// each length and 0 elsewhere.
  TAPELESS_BUILDER(sequenceMask,
                   (const SDVariable& lengths, const SDInteger& maxLen, DataType dtype),
                   (lengths, maxLen, dtype))
  TAPELESS_BUILDER(sequenceMask, (const SDVariable& lengths, DataType dtype), (lengths, dtype))
  /// A scalar: for 0 the lowest finite value of `dtype`, and for 1 the highest.
  TAPELESS_BUILDER(minMax, (DataType dtype, int64_t minOrMax), (dtype, minOrMax))
  /// The sizes of `x`, as INT64 [rank].
  TAPELESS_BUILDER(shape, (const SDVariable& x), (x))
  /// The number of elements, as an INT64 scalar.
  TAPELESS_BUILDER(size, (const SDVariable& x), (x))
  /// The number of axes, as an INT64 scalar.
  TAPELESS_BUILDER(rank, (const SDVariable& x), (x))
  /// The size of one axis, as an INT64 scalar.
  TAPELESS_BUILDER(sizeAt, (const SDVariable& x, int64_t axis), (x, axis))
  /// A BOOL scalar: false for BOOL and UTF8 data, else true.
  TAPELESS_BUILDER(isNumericTensor, (const SDVariable& x), (x))

  // Rearranging

  /// The same elements, in row-major order, in another shape. One size may be -1, and is inferred
  /// unless another is 0. `{}` is rank 0.
  TAPELESS_BUILDER(reshape, (const SDVariable& x, const Sizes& shape), (x, shape))
  /// The same as `reshape`. It leaves `x` as it is.
  TAPELESS_BUILDER(setShape, (const SDVariable& x, const Sizes& shape), (x, shape))
  /// Axis i of the result is axis dims[i] of `x`. `dims` lists every axis, or none to reverse them.
  TAPELESS_BUILDER(permute, (const SDVariable& x, const Sizes& dims), (x, dims))
  /// Reverses the order of the axes.
  TAPELESS_BUILDER(transpose, (const SDVariable& x), (x))
  /// The INT64 vector with i at position permutation[i]. Throws IndexError for an entry outside
  /// [0, n), and ValueError for a repeated one.
  TAPELESS_BUILDER(invertPermutation, (const SDVariable& permutation), (permutation))
  /// Inserts an axis of size 1, at `axis` of the result.
  TAPELESS_BUILDER(expandDims, (const SDVariable& x, int64_t axis), (x, axis))
  /// Removes an axis. Throws ShapeError unless its size is 1.
  TAPELESS_BUILDER(squeeze, (const SDVariable& x, int64_t axis), (x, axis))
  /// One vector of all the inputs' elements, each in row-major ('c') or column-major ('f') order.
  TAPELESS_BUILDER(flatten, (const Vars& inputs, char order = 'c'), (inputs, order))
  /// Joins one or more inputs along `axis`. Their other sizes must be equal.
  TAPELESS_BUILDER(concat, (int64_t axis, const Vars& inputs), (axis, inputs))
  /// Joins one or more inputs of equal shape along a new `axis` of the result.
  TAPELESS_BUILDER(stack, (int64_t axis, const Vars& values), (axis, values))
  /// The slices along `axis`, without that axis. Throws ShapeError unless its size is `num`.
  TAPELESS_LIST_BUILDER(unstack, (const SDVariable& x, int64_t axis, int64_t num), (x, axis, num))
  /// Cuts `axis` into equal parts; throws ShapeError if there is a remainder. A variable `numSplit`
  /// must be a constant.
  TAPELESS_LIST_BUILDER(split, (const SDVariable& x, const SDInteger& numSplit, int64_t axis),
                        (x, numSplit, axis))
  /// Cuts `axis` into `numSplit` parts, whose sizes add up to its own. One -1 takes the rest.
  TAPELESS_LIST_BUILDER(splitV,
                        (const SDVariable& x, const Sizes& sizes, int64_t numSplit, int64_t axis),
                        (x, sizes, numSplit, axis))
  /// Whole copies, with one count for each axis: [1, 2] by {2} is [1, 2, 1, 2].
  TAPELESS_BUILDER(tile, (const SDVariable& x, const Sizes& repeat), (x, repeat))
  /// Repeats each slice along `axis` in place, with one count for all or one for each: [1, 2] by
  /// {2, 3} is [1, 1, 2, 2, 2].
  TAPELESS_BUILDER(repeat, (const SDVariable& x, const Sizes& repeats, int64_t axis),
                   (x, repeats, axis))
  /// Flips the listed axes, or all if none are.
  TAPELESS_BUILDER(reverse, (const SDVariable& x, const Axes& axes = {}), (x, axes))
  /// Moves each element `shift` places up `axis`. Those that leave at one end return at the other.
  TAPELESS_BUILDER(roll, (const SDVariable& x, const SDInteger& shift, int64_t axis),
                   (x, shift, axis))
  /// Integer or floating data in order along `axis`. NaN counts as the largest number.
  TAPELESS_BUILDER(sort, (const SDVariable& x, int64_t axis = -1, Flag descending = false),
                   (x, axis, descending))
  /// The INT64 positions from which `sort` takes its elements. Equal ones keep their order.
  TAPELESS_BUILDER(argsort, (const SDVariable& x, int64_t axis = -1, Flag descending = false),
                   (x, axis, descending))
  /// For position b of `batchDim`, flips the first lengths[b] positions of `seqDim`. Throws
  /// ValueError for a length that is negative or beyond that axis.
  TAPELESS_BUILDER(reverseSequence,
                   (const SDVariable& x, const SDVariable& lengths, int64_t seqDim = -1,
                    int64_t batchDim = 0),
                   (x, lengths, seqDim, batchDim))
  /// For each axis, `size` positions from `begin` on, or all the rest for -1. Throws IndexError
  /// unless they exist. A fixed size gives a fixed shape, even if `begin` is known only on the run.
  TAPELESS_BUILDER(slice, (const SDVariable& x, const Sizes& begin, const Sizes& size),
                   (x, begin, size))
  /// Entry i is Python's begin:end:stride, and later axes stay whole. Bit i of a mask makes it,
  /// with the first that is set winning: as many whole axes as are left over (ellipsis); a new axis
  /// of size 1; the one position `begin`, whose axis is dropped (shrink); open at its begin or end.
  TAPELESS_BUILDER(stridedSlice,
                   (const SDVariable& x, const Sizes& begin, const Sizes& end,
                    const Sizes& strides),
                   (x, begin, end, strides))
  TAPELESS_BUILDER(stridedSlice,
                   (const SDVariable& x, const Sizes& begin, const Sizes& end, const Sizes& strides,
                    int64_t beginMask, int64_t endMask, int64_t ellipsisMask, int64_t newAxisMask,
                    int64_t shrinkAxisMask),
                   (x, begin, end, strides, beginMask, endMask, ellipsisMask, newAxisMask,
                    shrinkAxisMask))
  /// `stridedSlice` by selectors for the leading axes: `{SDIndex::all(), SDIndex::point(-1)}`.
  TAPELESS_BUILDER(createView, (const SDVariable& x, const std::vector<SDIndex>& indices),
                   (x, indices))

  // Gather, scatter and segments

  /// The slices along `axis` at `indices`, whose shape, of any rank, takes the place of that axis.
  /// Here and below, an index outside [0, size) throws IndexError: negative ones do not wrap.
  TAPELESS_BUILDER(gather, (const SDVariable& x, const Sizes& indices, int64_t axis),
                   (x, indices, axis))
  /// The slices at the coordinates that lie along the last axis of `indices`. With k of them, the
  /// shape is that of `indices` without that axis, and then that of `x` without its first k.
  TAPELESS_BUILDER(gatherNd, (const SDVariable& x, const SDVariable& indices), (x, indices))
  /// `ref` with updates[p] added to row indices[p], for each p in row-major order. `updates` has
  /// the shape of `indices`, and then that of a row. All updates of a repeated index apply.
  TAPELESS_BUILDER(scatterAdd,
                   (const SDVariable& ref, const SDVariable& indices, const SDVariable& updates),
                   (ref, indices, updates))
  /// Like `scatterAdd`, but subtracts.
  TAPELESS_BUILDER(scatterSub,
                   (const SDVariable& ref, const SDVariable& indices, const SDVariable& updates),
                   (ref, indices, updates))
  /// Like `scatterAdd`, but multiplies. The gradients are exact with zeros.
  TAPELESS_BUILDER(scatterMul,
                   (const SDVariable& ref, const SDVariable& indices, const SDVariable& updates),
                   (ref, indices, updates))
  /// Like `scatterAdd`, but divides as `div` does.
  TAPELESS_BUILDER(scatterDiv,
                   (const SDVariable& ref, const SDVariable& indices, const SDVariable& updates),
                   (ref, indices, updates))
  /// Like `scatterAdd`, but keeps the larger, or NaN. Ties share the gradient evenly.
  TAPELESS_BUILDER(scatterMax,
                   (const SDVariable& ref, const SDVariable& indices, const SDVariable& updates),
                   (ref, indices, updates))
  /// Like `scatterMax`, but keeps the smaller.
  TAPELESS_BUILDER(scatterMin,
                   (const SDVariable& ref, const SDVariable& indices, const SDVariable& updates),
                   (ref, indices, updates))
  /// Like `scatterAdd`, but replaces rows, of any dtype. The last update of a repeated index wins.
  TAPELESS_BUILDER(scatterUpdate,
                   (const SDVariable& ref, const SDVariable& indices, const SDVariable& updates),
                   (ref, indices, updates))
  /// Like `scatterAdd`, but the last axis of `indices` holds coordinates into the first axes of
  /// `ref`. `updates` has the shape that `gatherNd` would give.
  TAPELESS_BUILDER(scatterNdAdd,
                   (const SDVariable& ref, const SDVariable& indices, const SDVariable& updates),
                   (ref, indices, updates))
  /// The same, but subtracts.
  TAPELESS_BUILDER(scatterNdSub,
                   (const SDVariable& ref, const SDVariable& indices, const SDVariable& updates),
                   (ref, indices, updates))
  /// The same, but replaces, in any dtype. The last update of repeated coordinates wins.
  TAPELESS_BUILDER(scatterNdUpdate,
                   (const SDVariable& ref, const SDVariable& indices, const SDVariable& updates),
                   (ref, indices, updates))
  /// An array with `values`, [k] or a scalar, at `indices`, [k, rank] or [k] for rank 1. The last
  /// of a repeated index wins. Other cells hold the scalar `defaultValue`, or 0.
  TAPELESS_BUILDER(sparseToDense,
                   (const SDVariable& indices, const Sizes& shape, const SDVariable& values),
                   (indices, shape, values))
  TAPELESS_BUILDER(sparseToDense,
                   (const SDVariable& indices, const Sizes& shape, const SDVariable& values,
                    const SDVariable& defaultValue),
                   (indices, shape, values, defaultValue))
  /// Result j stacks, in row-major order, the slices of `x` whose entry of `partitions` is j. The
  /// shape of `x` starts with that of `partitions`.
  TAPELESS_LIST_BUILDER(dynamicPartition,
                        (const SDVariable& x, const SDVariable& partitions, int64_t numPartitions),
                        (x, partitions, numPartitions))
  /// Puts x[m][p] in row indices[m][p] of a result that is just long enough. The last write wins,
  /// and rows that are never named are 0.
  TAPELESS_BUILDER(dynamicStitch, (const Vars& indices, const Vars& x), (indices, x))
  /// Row s is the sum of the rows of `data` whose id is s, up to the last id; 0 of none. Floating
  /// data is added up in DOUBLE. Throws ValueError if the vector `ids` ever decreases.
  TAPELESS_BUILDER(segmentSum, (const SDVariable& data, const SDVariable& ids), (data, ids))
  /// Like `segmentSum`, but the product; 1 of no rows. The gradient is exact with zeros.
  TAPELESS_BUILDER(segmentProd, (const SDVariable& data, const SDVariable& ids), (data, ids))
  /// Like `segmentSum`, but the largest, by the rules of `max`.
  TAPELESS_BUILDER(segmentMax, (const SDVariable& data, const SDVariable& ids), (data, ids))
  /// Like `segmentSum`, but the smallest, by the rules of `min`.
  TAPELESS_BUILDER(segmentMin, (const SDVariable& data, const SDVariable& ids), (data, ids))
  /// Like `segmentSum`, but the mean of floating data; 0 of no rows.
  TAPELESS_BUILDER(segmentMean, (const SDVariable& data, const SDVariable& ids), (data, ids))
  /// `segmentSum` for ids in any order, with `numSegments` rows.
  TAPELESS_BUILDER(unsortedSegmentSum,
                   (const SDVariable& data, const SDVariable& ids, const SDInteger& numSegments),
                   (data, ids, numSegments))
  /// `segmentProd` for ids in any order, with `numSegments` rows.
  TAPELESS_BUILDER(unsortedSegmentProd,
                   (const SDVariable& data, const SDVariable& ids, const SDInteger& numSegments),
                   (data, ids, numSegments))
  /// `segmentMax` for ids in any order, with `numSegments` rows.
  TAPELESS_BUILDER(unsortedSegmentMax,
                   (const SDVariable& data, const SDVariable& ids, const SDInteger& numSegments),
                   (data, ids, numSegments))
  /// `segmentMin` for ids in any order, with `numSegments` rows.
  TAPELESS_BUILDER(unsortedSegmentMin,
                   (const SDVariable& data, const SDVariable& ids, const SDInteger& numSegments),
                   (data, ids, numSegments))
  /// `segmentMean` for ids in any order, with `numSegments` rows.
  TAPELESS_BUILDER(unsortedSegmentMean,
                   (const SDVariable& data, const SDVariable& ids, const SDInteger& numSegments),
                   (data, ids, numSegments))
  /// Like `unsortedSegmentMean`, but divides by the square root of the number of rows.
  TAPELESS_BUILDER(unsortedSegmentSqrtN,
                   (const SDVariable& data, const SDVariable& ids, const SDInteger& numSegments),
                   (data, ids, numSegments))

  // Selection

  /// `x` where the BOOL `condition` is true, else `y`. A NaN in what is not taken reaches neither
  /// the result nor the gradients.
  TAPELESS_BUILDER(where, (const SDVariable& x, const SDVariable& y, const SDVariable& condition),
                   (x, y, condition))
  TAPELESS_BUILDER(where, (const SDVariable& x, Num y, const SDVariable& condition),
                   (x, y, condition))
  TAPELESS_BUILDER(where, (Num x, const SDVariable& y, const SDVariable& condition),
                   (x, y, condition))
  /// A vector of the elements of `x` where the BOOL `condition`, broadcast to it, is true.
  TAPELESS_BUILDER(where, (const SDVariable& x, const SDVariable& condition), (x, condition))
  /// The coordinates of the k elements that are not 0, in row-major order, as INT64 [k, rank].
  TAPELESS_BUILDER(where, (const SDVariable& condition), (condition))

  // Matrix products

  /// NumPy's matmul: [..., m, k] by [..., k, n], with the leading axes broadcast. An `x` of rank 1
  /// is a row and a `y` of rank 1 a column, and that axis is dropped. Each flag swaps the last two
  /// axes of `x`, `y` or the result, and does nothing below rank 2. Complex data is not conjugated.
  TAPELESS_BUILDER(mmul, (const SDVariable& x, const SDVariable& y), (x, y))
  TAPELESS_BUILDER(mmul,
                   (const SDVariable& x, const SDVariable& y, Flag transposeX, Flag transposeY,
                    Flag transposeZ),
                   (x, y, transposeX, transposeY, transposeZ))
  /// Result i is the product of the matrices a[i] and b[i]. Each list has one shape.
  TAPELESS_LIST_BUILDER(batchMmul, (const Vars& a, const Vars& b), (a, b))
  TAPELESS_LIST_BUILDER(batchMmul, (const Vars& a, const Vars& b, Flag transposeA, Flag transposeB),
                        (a, b, transposeA, transposeB))
  /// Sums over the pairs of axes (dimsX[i], dimsY[i]), and leaves the other axes of `x` and then of
  /// `y`. Both ranks must be known. A flag applies `transpose` to `x` or `y` first, or to the
  /// result.
  TAPELESS_BUILDER(tensorMmul,
                   (const SDVariable& x, const SDVariable& y, const Axes& dimsX, const Axes& dimsY),
                   (x, y, dimsX, dimsY))
  TAPELESS_BUILDER(tensorMmul,
                   (const SDVariable& x, const SDVariable& y, const Axes& dimsX, const Axes& dimsY,
                    Flag transposeX, Flag transposeY, Flag transposeZ),
                   (x, y, dimsX, dimsY, transposeX, transposeY, transposeZ))

  // Control flow

  /// Gives `x` as result 0 if the BOOL scalar `predicate` is false, or as result 1 if it is true.
  /// The other is dead. An op with a dead input does not run, and its results are dead.
  /// Fetching a dead value throws ValueError.
  TAPELESS_LIST_BUILDER(switchOp, (const SDVariable& x, const SDVariable& predicate),
                        (x, predicate))
  /// The input that is alive: `x` if both are, and dead if neither is. Their shapes may differ.
  TAPELESS_BUILDER(merge, (const SDVariable& x, const SDVariable& y), (x, y))
};

}  // namespace tapeless
