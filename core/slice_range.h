#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

namespace tapeless {

/// The positions that Python's begin:end:stride takes from an axis. If there are none, `first`
/// may lie outside it.
struct SliceRange {
  int64_t first;
  int64_t count;

  /// A negative bound counts from the end, and a missing one is open. `stride` must not be 0.
  static SliceRange of(int64_t size, std::optional<int64_t> begin, std::optional<int64_t> end,
                       int64_t stride) {
    const bool forward = stride > 0;
    const int64_t lowest = forward ? 0 : -1;
    const int64_t highest = lowest + size;
    const auto clamped = [&](std::optional<int64_t> bound, int64_t open) {
      return bound ? std::clamp(*bound < 0 ? *bound + size : *bound, lowest, highest) : open;
    };
    const int64_t start = clamped(begin, forward ? lowest : highest);
    const int64_t stop = clamped(end, forward ? highest : lowest);
    const bool isEmpty = forward ? start >= stop : start <= stop;
    return {start, isEmpty ? 0 : (stop - start + (forward ? -1 : 1)) / stride + 1};
  }
};

}  // namespace tapeless
