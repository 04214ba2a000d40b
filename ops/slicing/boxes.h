#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ops/building/toolkit.h"

/// The rewrites of slices and concats whose bounds are known. They let permutations pass, and turn
/// the gradients of slices into concats, which tile programs read without a copy.
namespace tapeless {

/// So many neighbouring positions along each axis.
struct Box {
  std::vector<int64_t> start;
  std::vector<int64_t> sizes;
};

/// The inputs of a concat of a few parts.
struct Joined {
  Vars parts;
  int64_t axis;

  static std::optional<Joined> of(const SDVariable& x);
};

// Each of these gives null if it knows no simpler form.

/// The box of `x`, with all its axes.
SDVariable simplerSlice(const SDVariable& x, const Box& box);
/// `whole` with `part` added to the box, whose shape it has.
SDVariable simplerSliceSum(const SDVariable& whole, const Box& box, const SDVariable& part);
SDVariable simplerConcat(const Joined& joined);

/// Adds the primitive that `simplerSliceSum` rewrites.
SDVariable addToBox(const SDVariable& whole, const Box& box, const SDVariable& part);

}  // namespace tapeless
