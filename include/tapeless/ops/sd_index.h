#pragma once

#include <cstdint>
#include <optional>

#include "tapeless/ops/sizes.h"

namespace [[gnu::visibility("default")]] tapeless {

/// One selector for `createView`. A position is a number or a scalar variable, and a negative one
/// counts from the end.
struct SDIndex {
  enum class Kind : uint8_t { Interval, Point, NewAxis };
  /// `std::nullopt` leaves that side open.
  using Bound = std::optional<SDInteger>;

  /// The whole axis.
  static SDIndex all() { return {}; }
  /// Inserts an axis of size 1, and uses none up.
  static SDIndex newAxis() { return {.kind = Kind::NewAxis}; }
  /// One position, which must exist. The axis is dropped unless `keepDim`.
  static SDIndex point(const SDInteger& position, Flag keepDim = false) {
    return {.kind = Kind::Point, .begin = position, .keepDim = keepDim};
  }
  /// Python's `begin:end`, whose bounds clamp.
  static SDIndex interval(const Bound& begin, const Bound& end) { return interval(begin, 1, end); }
  /// Python's `begin:end:stride`. If `inclusive`, the position `end` may be taken too.
  static SDIndex interval(const Bound& begin, const SDInteger& stride, const Bound& end,
                          Flag inclusive = false) {
    return {.begin = begin, .end = end, .stride = stride, .inclusive = inclusive};
  }

  Kind kind = Kind::Interval;
  Bound begin = std::nullopt;
  Bound end = std::nullopt;
  SDInteger stride = 1;
  bool inclusive = false;
  bool keepDim = false;
};

/// What stands between the brackets of `x[...]`.
struct Subscript {
  struct Entry {
    template <std::convertible_to<SDInteger> T>
    Entry(const T& position) : index(SDIndex::point(position)) {}
    Entry(SDIndex selector) : index(std::move(selector)) {}
    SDIndex index;
  };

  template <std::convertible_to<Entry> T>
  Subscript(const T& entry, SourceLine where = TAPELESS_HERE) : Subscript({Entry(entry)}, where) {}
  Subscript(std::initializer_list<Entry> entries, SourceLine where = TAPELESS_HERE) : line(where) {
    for (const Entry& entry : entries) selectors.push_back(entry.index);
  }

  std::vector<SDIndex> selectors;
  SourceLine line;
};

}  // namespace tapeless
