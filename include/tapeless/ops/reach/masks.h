#pragma once

#include <cstdint>
#include <vector>

#include "tapeless/ops/sd_variable.h"

/// A mask is a BOOL variable that broadcasts to the value that it describes. Null stands for true
/// everywhere. What follows from constants is worked out at once, so that it can come out as null.
namespace [[gnu::visibility("default")]] tapeless {

/// Null if `mask` is known to be true everywhere. If it is computed from constants, a constant.
SDVariable foldedMask(const SDVariable& mask);

SDVariable bothMasks(const SDVariable& a, const SDVariable& b);
SDVariable eitherMask(const SDVariable& a, const SDVariable& b);

/// Whether the mask of `x` holds anywhere along `axes` of x, which are kept. None stands for all.
SDVariable anyOver(const SDVariable& mask, const SDVariable& x, const std::vector<int64_t>& axes);

/// The mask of `x` with as many axes as x has.
SDVariable withRankOf(const SDVariable& mask, const SDVariable& x);

/// `x`, but 0 in place of an infinity or NaN where `mask` is false. Unlike `where`, it leaves a
/// finite value its derivative: a loss weight of 0 can still be differentiated.
SDVariable finiteUnless(const SDVariable& mask, const SDVariable& x);

/// `x`, whose gradient reaches only where `mask` is true. It costs nothing unless it is
/// differentiated.
SDVariable readWhere(const SDVariable& mask, const SDVariable& x);

}  // namespace tapeless
