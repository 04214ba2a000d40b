// Builders that repeat elements, and those that list where elements are true.

#include <algorithm>

#include "kernels/movement/positions.h"
#include "ops/building/families.h"
#include "ops/shape/checks.h"

namespace tapeless {
namespace {

ValueError negativeCount() { return ValueError("a number of repeats cannot be negative"); }

/// The coordinates of each element of a BOOL or INT64 input, as many times as its value says.
struct RepeatCoordinates {
  static constexpr std::string_view kName = "repeat_coordinates";
  static constexpr size_t kInputs = 1;

  static TensorType infer(const InferContext& c) {
    if (c.dataType(0) != DataType::BOOL) c.require(0, kInt64);
    return {DataType::INT64, {total(c), c.shape(0).rank()}};
  }
  static Kernel bind(const BindContext& c) {
    return kernels::repeatCoordinates(c.input(0), c.output().shape[0]);
  }

  static int64_t total(const InferContext& c) {
    const NDArray* data = c.constant(0);
    if (data != nullptr && data->dataType() == DataType::BOOL) {
      return std::ranges::count(data->data<const bool>(), true);
    }
    const auto counts = data != nullptr ? data->toVector<int64_t>() : c.ints(0);
    if (!counts) return Shape::kUnknown;
    int64_t sum = 0;
    for (const int64_t count : *counts) {
      if (count < 0) throw negativeCount();
      if (__builtin_add_overflow(sum, count, &sum)) {
        throw ShapeError("the result has more than 2^63 elements");
      }
    }
    return sum;
  }
};

/// For a vector of counts, a vector of positions.
SDVariable repeatedPositions(const SDVariable& counts) {
  return dropAxes(addNode(RepeatCoordinates{}, {counts}), {1});
}

}  // namespace

SDVariable SDBase::tileImpl(const SDVariable& x, const Sizes& repeat) const {
  const SDVariable sizes = shape(x);
  SDVariable counts = repeat.toVariable(graph());
  if (!counts.getShape().isCompatibleWith(sizes.getShape())) {
    throw RankError("there must be one count for each axis of ", x, ", not ", counts.getShape()[0]);
  }
  counts = requireNonNegative(requireShapeOf(counts, sizes), counts, negativeCount());
  const auto beforeEachSize = [&](const SDVariable& list) {
    return flattened(stack(1, {list, sizes}));
  };
  const SDVariable once = reshape(x, beforeEachSize(onesLike(counts)));
  return reshape(broadcastTo(once, beforeEachSize(counts)), counts * sizes);
}

SDVariable SDBase::repeatImpl(const SDVariable& x, const Sizes& repeats, int64_t axis) const {
  const SDVariable length = sizeAt(x, axis);
  const SDVariable counts = repeats.toIndices(graph());
  const Shape& given = counts.getShape();
  if (given.rank() > 1) throw RankError("the repeats must have rank 0 or 1, not ", given.rank());
  if (given.size() == 1) {
    const SDVariable count = requireNonNegative(counts, counts, negativeCount());
    const SDVariable grid = broadcastTo(expandDims(positionsBelow(length), 1),
                                        Sizes{length, count}.toVariable(graph()));
    return gather(x, flattened(grid), axis);
  }
  const bool isOneEach = given.isVector() && given[0] >= 0 && given[0] == x.getShape()[axis];
  const SDVariable each = isOneEach ? counts : broadcastTo(counts, expandDims(length, 0));
  return gather(x, repeatedPositions(each), axis);
}

SDVariable SDBase::whereImpl(const SDVariable& condition) const {
  return addNode(RepeatCoordinates{}, {asTruth(condition)});
}

SDVariable SDBase::whereImpl(const SDVariable& x, const SDVariable& condition) const {
  const SDVariable mask = flattened(broadcastLike(require(condition, kBool), x));
  return gather(flattened(x), repeatedPositions(mask), 0);
}

void registerRepeatOps(OpRegistry& ops) { ops.add<RepeatCoordinates>(); }

}  // namespace tapeless
