#pragma once

#include <span>

#include "tapeless/core/ndarray.h"

namespace tapeless {

/// Memory with room to spare along one axis, so that appending costs only what is appended.
class GrowingArray {
 public:
  /// Whether `array` is the start of the room, and so has the room's strides.
  bool holds(const NDArray& array) const;
  const NDArray& room() const { return room_; }

  /// Joins `parts` along `axis` to the shape `result`, and gives a view of the room. If the room
  /// holds the first part, that stays where it is and as it is.
  NDArray join(std::span<const NDArray> parts, int64_t axis, const Shape& result);

 private:
  NDArray room_;
};

}  // namespace tapeless
