#pragma once

#include <optional>
#include <span>
#include <vector>

#include "graph/scheduler/schedule.h"
#include "graph/scheduler/write_group.h"

namespace tapeless {

/// The result of a concat or a gather, or a reshape of one, that has not been given memory. Tile
/// programs read its elements where they lie, so it is computed only if another step needs it.
struct DeferredValue {
  using Placement = ProgramSchedule::Placement;

  struct Piece {
    Placement place;
    std::vector<int64_t> start;
  };

  /// What the pieces fill. A reshape leaves it as it is, since the order of the elements stays.
  Shape shape;
  std::vector<Piece> pieces;
  /// If there are any, the only piece is a dense table, and the value is the rows that they pick.
  std::optional<Placement> indices = {};
  int depth = 1;  ///< How many nodes computing it would take, one behind the other.

  static DeferredValue whole(const Placement& value);
  /// None if reading it would be slower than reading a copy. The parts have no indices.
  static std::optional<DeferredValue> joined(std::span<const DeferredValue> parts, int64_t axis,
                                             bool hasOneReader);

  /// Adds what it lies in to the inputs of a step, which its tile program numbers from `-skipped`.
  GroupInput addTo(std::vector<Placement>& inputs, size_t skipped) const;
};

/// (indices) throws unless each names one of so many rows. Its BOOL result means nothing.
OpPtr indexCheck(int64_t rows);

}  // namespace tapeless
