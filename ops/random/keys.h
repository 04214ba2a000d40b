#pragma once

#include "tapeless/ops/sd_variable.h"

/// What a run is given beside its feeds: its mode, and the key that its random numbers follow from.
namespace tapeless {

/// A BOOL scalar, which is a constant by the time that a plan is made.
SDVariable isTraining(Graph& graph);

/// The same, but true only if the run trains a variable that one of `weights` is or depends on.
SDVariable isBeingTrained(const Vars& weights);

/// A UINT64 scalar, which is new in each run and in each iteration of the loops around it.
SDVariable randomKey(Graph& graph);

/// A key for each value of the INT64 scalar `number`, unrelated to the others.
SDVariable branchKey(const SDVariable& key, const SDVariable& number);

}  // namespace tapeless
