#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "tapeless/ops/feeds.h"
#include "tapeless/training/optimizers/updaters.h"

namespace [[gnu::visibility("default")]] tapeless {

// A number or a schedule converts to each of these.

/// Adds coefficient * sign(w) to the gradient.
struct L1Regularization {
  L1Regularization(double c = 0) : coefficient(c) {}
  L1Regularization(Schedule c) : coefficient(std::move(c)) {}

  Schedule coefficient;
};

/// Adds coefficient * w to the gradient.
struct L2Regularization {
  L2Regularization(double c = 0) : coefficient(c) {}
  L2Regularization(Schedule c) : coefficient(std::move(c)) {}

  Schedule coefficient;
};

/// Adds coefficient * w to the step; times the learning rate, as in AdamW, if `applyLR`.
struct WeightDecay {
  WeightDecay(double c = 0, bool timesRate = true) : coefficient(c), applyLR(timesRate) {}
  WeightDecay(Schedule c, bool timesRate = true) : coefficient(std::move(c)), applyLR(timesRate) {}

  Schedule coefficient;
  bool applyLR;
};

/// Variables that are trained in a way of their own. What it leaves out is the config's.
struct VariableGroup {
  Names variables;
  double rateScale = 1;  ///< Multiplies the updater's learning rate.
  std::optional<Updater> updater = {};
  std::optional<WeightDecay> weightDecay = {};
};

/// How to train. A step clips the gradients, adds the l1 and l2 terms, runs the updater and then
/// adds the weight decay. A number that is 0 turns its part off.
struct TrainingConfig {
  Updater updater = {};  ///< `Sgd()`.
  Names losses = {};     ///< By default, those that are marked.
  /// By default, all that the losses have a gradient for. Any others are frozen. For this and
  /// `losses`, a vector that is empty is an error, not the default.
  Names variables = {};
  L1Regularization l1 = {};
  L2Regularization l2 = {};
  WeightDecay weightDecay = {};
  Names noDecay = {};       ///< The variables that the three above leave alone.
  Schedule clipValue = {};  ///< Bounds the size of each element of a gradient.
  Schedule clipNorm = {};   ///< Bounds the 2-norm of all the gradients together.
  /// A step changes nothing if its loss or gradients are not finite, or if a weight or the
  /// updater's state would not be. It throws NonFiniteError too, unless this is set.
  bool skipNonFinite = false;
  /// Their variables are trained even if `variables` leaves them out. None can be in two.
  std::vector<VariableGroup> groups = {};
  /// Only every so many steps update, by the mean of their gradients.
  int64_t accumulate = 1;
};

}  // namespace tapeless
