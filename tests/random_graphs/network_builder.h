#pragma once

#include <cstdint>
#include <string>

#include "tests/random_graphs/dice.h"
#include "tests/random_graphs/network.h"

namespace tapeless::testing {

/// Fills a `Network` with random moves, each of which keeps the width of the rows.
class NetworkBuilder {
 public:
  NetworkBuilder(Network& network, uint64_t seed)
      : net_(network), sd_(network.sd), dice_(seed), data_(dice_.below(INT64_MAX)) {}

  void build(NetworkKind kind);

 private:
  /// The keys are never rounded, so both runs take the same decisions by them.
  struct Rows {
    SDVariable values;  ///< [rows, width]
    SDVariable keys;    ///< [rows]
  };
  struct Place {
    int depth = 0;  ///< How many more branches and loops may nest here.
    bool mayDropRows = false;
  };

  Rows block(Rows rows, Place place);
  Rows move(const Rows& rows, Place place);
  Rows residualStack(Rows rows);
  SDVariable sideOutput(const Rows& rows);

  // In layer_moves.cc
  SDVariable weight(const Shape& shape);
  SDVariable newWeight(const Shape& shape, DataType dtype, bool isConstant);
  /// A weight, or something that follows from weights alone.
  SDVariable matrix(int64_t rows, int64_t columns);
  SDVariable product(const SDVariable& x, int64_t from, int64_t to);
  SDVariable biased(const SDVariable& x, int64_t columns);
  SDVariable activated(const SDVariable& x);
  SDVariable dense(const SDVariable& x);
  SDVariable feedForward(const SDVariable& x);
  SDVariable normalized(const SDVariable& x);
  /// Like the mean over axis 0, but finite for no rows.
  SDVariable averageRow(const SDVariable& x) const;

  // In control_moves.cc
  SDVariable predicate(const Rows& rows);
  SDVariable mask(const Rows& rows);
  Rows conditional(const Rows& rows, Place inside);
  Rows guardedFailure(const Rows& rows, Place inside);
  Rows scanOverRows(const Rows& rows, Place inside);
  Rows scanOverWeights(const Rows& rows, Place inside);
  Rows whileLoop(const Rows& rows, Place inside);
  Rows filtered(Rows rows);
  Rows summaryOfSome(const Rows& rows, Place inside);
  Rows maskedMean(const Rows& rows);

  const SDVariable& choice() const { return net_.inputs[2]; }
  /// In DOUBLE, no computed value comes within a rounding error of a threshold or a kink.
  bool isPrecise() const { return net_.dtype == DataType::DOUBLE; }
  void note(const std::string& text) { net_.description += " " + text; }

  Network& net_;
  const SameDiff& sd_;
  Dice dice_;  ///< Chooses the structure, and is wound back to repeat it.
  Dice data_;  ///< Chooses the weights.
  int64_t constantRarity_ = 1;
};

}  // namespace tapeless::testing
