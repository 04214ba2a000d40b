#pragma once

#include <optional>

#include "kernels/movement/rows.h"
#include "ops/building/toolkit.h"

/// Gathering rows of a table and scattering them into one, for the builders made of these.
namespace tapeless {

/// How the INT64 indices, input 1, pick rows of the table, input 0.
struct RowIndexing {
  int64_t axis = 0;
  /// Whether the last axis of the indices holds coordinates into that many axes, from `axis` on.
  bool coordinates = false;

  void fields(FieldVisitor& v) {
    v("axis", axis);
    v("coordinates", coordinates);
  }
  /// The first axis that is indexed, in a table of this rank.
  int64_t firstAxis(int64_t rank) const { return axis < 0 ? axis + rank : axis; }
  /// `work` if each index picks along one axis, which tile programs can do too.
  OpTraits traitsFor(OpTraits::Work work) const;
  /// How many axes each row of `table` has. 0 if that is not known.
  int64_t rowRank(const SDVariable& table) const;
  /// The shape of the rows that are picked. Checks the indices if they are known.
  Shape infer(const InferContext& c) const;
  /// The indexing and the indices that pick each step's rows from its own table, in a stack of
  /// tables. None if that cannot be said.
  std::optional<std::pair<RowIndexing, SDVariable>> inEachStep(const OverSteps& s) const;
  kernels::RowPicks picks(const Shape& table, const Shape& indices) const;
};

/// A gradient's reach in `rows`, as a tally whose last `rowRank` sizes are 1. Null unless there are
/// such axes, and the mask is known to be the same along them.
SDVariable tallyOfWholeRows(const SDVariable& mask, const SDVariable& rows, int64_t rowRank);

/// What a scatter makes of a row and its update.
enum class Combine : uint8_t { Replace, Add, Sub, Mul, Div, Max, Min };

SDVariable gatherRows(const SDVariable& table, const SDVariable& indices,
                      const RowIndexing& indexing = {});

struct ScatterOptions {
  RowIndexing indexing;
  /// The table is only the identity of Max or Min, and takes no share of the gradient in a tie.
  bool startsEmpty = false;
};

/// FLOAT updates may be added to or multiplied into a DOUBLE table.
SDVariable scatterRows(Combine combine, const SDVariable& table, const SDVariable& indices,
                       const SDVariable& updates, const ScatterOptions& options = {});

/// Rows, and the place of each along axis 0 of a table.
struct PlacedRows {
  SDVariable indices;  ///< A vector.
  SDVariable rows;
};

/// The terms of a table that is nothing but rows added to zeros, as the gradient of gathers is.
std::optional<PlacedRows> termsOfRowSum(const SDVariable& table);

}  // namespace tapeless
