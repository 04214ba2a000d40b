#pragma once

#include <cstdint>
#include <vector>

#include "kernels/movement/slice.h"
#include "tapeless/graph/attributes.h"
#include "tapeless/graph/contexts.h"

namespace tapeless {

/// What the INT64 lists of a slice mean. They are its inputs from 1 on, and cut input 0.
struct Selection {
  /// Whether the lists are `slice`'s (begin, size), not `stridedSlice`'s (begin, end, strides).
  bool windows = false;
  /// For windows, the axis of each entry. None stands for all, in order.
  std::vector<int64_t> axes;
  int64_t beginMask = 0;
  int64_t endMask = 0;
  int64_t ellipsisMask = 0;
  int64_t newAxisMask = 0;
  int64_t shrinkAxisMask = 0;

  void fields(FieldVisitor& v);
  size_t listCount() const { return windows ? 2 : 3; }

  /// The shape of the part. Checks all that is known.
  Shape infer(const InferContext& c) const;
  /// Pairs `entries` entries with the axes of `whole`. Leaves the region's shape unset.
  kernels::Region regionIn(const Shape& whole, int64_t entries) const;
};

}  // namespace tapeless
