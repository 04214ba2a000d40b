#pragma once

#include "ops/shape/size_lists.h"

/// Checks that are made now as far as sizes and values are known, and else on each run. A run makes
/// one only if it needs what the check returns, so go on with that and not with the argument.
namespace tapeless {

/// `x`, which must have this shape.
SDVariable requireShape(const SDVariable& x, const Sizes& shape);
/// `x`, which must have this rank. The result's is known while building.
SDVariable requireRank(const SDVariable& x, int64_t rank);
/// The same for ranks 0 and 1.
SDVariable requireScalar(const SDVariable& x);
SDVariable requireVector(const SDVariable& x);
/// The height and the width that `size` must be, each above 0.
Vars requirePlaneSize(const Sizes& size, Graph& graph);

/// The shape that two shapes broadcast to.
SDVariable jointShape(const Sizes& a, const Sizes& b, Graph& graph);

/// The INT64 `x`, once no element of the INT64 `margins` is negative. If one is, `error` is thrown,
/// now or on the run: a ShapeError, IndexError or ValueError. The builder's call adds the names.
SDVariable requireNonNegative(const SDVariable& x, const SDVariable& margins, const Error& error);
/// The same, once `a` equals `b`.
SDVariable requireEqual(const SDVariable& x, const SDVariable& a, const SDVariable& b,
                        const Error& error);

/// The INT64 `size` over `divisor`. Throws `error` in the same way if that leaves a remainder.
SDVariable exactQuotient(const SDVariable& size, const SDInteger& divisor, const Error& error);

/// The numbers `x`, unless some element of the BOOL `isWrong` is true.
SDVariable requireNone(const SDVariable& x, const SDVariable& isWrong, const Error& error);

// Checks of plain arguments

/// Throws ValueError unless `order` is 'c' or 'f'.
void requireOrder(char order);
/// Throws ValueError unless `count`, a number of results, is `least` or more and not absurd.
void requirePartCount(int64_t count, int64_t least);

}  // namespace tapeless
