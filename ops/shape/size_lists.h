#pragma once

#include <optional>

#include "ops/building/toolkit.h"

/// Computing with sizes, which are INT64 scalars and lists in the graph. All of it is done while
/// building as far as the sizes are known then, and the rest when they are. None needs a rank.
namespace tapeless {

/// `x` with rank 1.
SDVariable flattened(const SDVariable& x);
/// The sizes of `x` after the first `count`.
SDVariable sizesAfter(const SDVariable& x, const SDInteger& count);
/// The sizes of `x` without the last `dropped`, which is at least 1.
SDVariable leadingSizes(const SDVariable& x, int64_t dropped);
/// 0, 1, ... up to the INT64 scalar `count`.
SDVariable positionsBelow(const SDVariable& count);
/// `range` with ceil((to - from) / step) elements, of which rounding may make the last `to` itself.
SDVariable rangeByQuotient(const SDVariable& from, const SDVariable& to, const SDVariable& step);
/// One more than the largest of the INT64 `indices`, and at least 0.
SDVariable lengthToHold(const SDVariable& indices);
/// The vector `x` with the rank of `like`, lying along its `axis`, so that the two broadcast.
SDVariable alongAxisOf(const SDVariable& x, const SDVariable& like, int64_t axis);

/// `size` positions of one axis from `begin` on, or all the rest for -1.
SDVariable sliceAxis(const SDVariable& x, int64_t axis, const SDInteger& begin,
                     const SDInteger& size);

/// The shape that input `i`, an INT64 list, spells out, as far as it is known.
/// Throws ShapeError for a negative size.
Shape shapeFromInput(const InferContext& c, size_t i);
/// What is known of input `i`, if it is short enough to be a list of sizes.
std::optional<KnownInts> shortInts(const InferContext& c, size_t i);

}  // namespace tapeless
