#pragma once

#include "ops/building/toolkit.h"

/// Sums of squares that neither overflow nor underflow. They are taken in DOUBLE, which has room
/// for the square of any narrower type.
namespace tapeless {

/// Floating data as DOUBLE. Throws TypeError for any other.
SDVariable inDouble(const SDVariable& x);

/// Floating data as DOUBLE, with each slice brought into the range where it can be squared.
struct Squarable {
  /// A number of the size `beside` can be scaled and squared with them.
  Squarable(const SDVariable& x, const Axes& axes, double beside = 0);

  SDVariable scale;  ///< A power of two for each slice, with the axes kept.
  SDVariable values;
};

/// sqrt(x), but with the slope 0 at 0. Higher derivatives there are not finite.
SDVariable flatRoot(const SDVariable& x);

/// x / divisor, but 0, and flat, where the divisor is 0.
SDVariable quotientOrZero(const SDVariable& x, const SDVariable& divisor);

/// The 2-norm of each slice, as DOUBLE, with the axes kept.
SDVariable keptNorm(const SDVariable& x, const Axes& axes);

/// A wide result that kept its axes, as the result of a reduction of `x`.
SDVariable finishReduction(const SDVariable& kept, const SDVariable& x, const ReduceOver& over);

}  // namespace tapeless
