#pragma once

#include <optional>

#include "ops/indexing/rows.h"
#include "tapeless/training/optimizers/updaters.h"

/// Updating only the rows of a table that a step has read.
namespace tapeless {

/// Whether a gradient of 0 leaves a weight and its state as they are.
bool restsWithoutGradient(const Updater& updater);

/// The gradient of a table as some of its rows, if all others are 0 and that saves work. A row is
/// listed once with its whole gradient, but may be listed before that with zeros.
std::optional<PlacedRows> nonZeroRowsOf(const SDVariable& gradient);

/// A mask that broadcasts to the gradient: the rows that were gathered if it is of gathers alone,
/// and else those that are not all 0.
SDVariable maskOfRowsRead(const SDVariable& gradient);

/// `table` with the rows that `nonZeroRowsOf` listed replaced. It cannot fail, so a step's update
/// makes it in place.
SDVariable withRowsReplaced(const SDVariable& table, const PlacedRows& replacement);

}  // namespace tapeless
