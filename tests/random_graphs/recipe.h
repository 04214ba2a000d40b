#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "tapeless/api/same_diff.h"

namespace tapeless::testing {

/// A graph as a list of steps, so that it can be built more than once. Step i makes value i.
struct Recipe {
  using Build = std::function<SDVariable(const SameDiff& sd, const Vars& operands)>;

  struct Step {
    std::string description;
    std::vector<size_t> operands;
    Build build;  ///< Null for a leaf.
    NDArray data;
    VariableType kind = VariableType::ARRAY;
    Shape declared;    ///< A placeholder's shape, with some sizes unknown.
    double bound = 0;  ///< On the magnitude of floating elements.
    /// Whether it has the same bits in whatever order sums are taken. Only such a value may go
    /// into an op with a jump or a kink, which would blow up a rounding error.
    bool isExact = true;
  };

  DataType dtype{};
  std::vector<Step> steps;
  std::vector<size_t> outputs;
  int64_t mostElements = 0;
  bool isDifferentiable = false;
};

/// A line for each step.
std::string toString(const Recipe& recipe);

Recipe randomRecipe(uint64_t seed);

/// A recipe, followed.
struct BuiltGraph {
  /// Gives what later steps are to see of a step's value.
  using Change =
      std::function<SDVariable(const SameDiff& sd, size_t step, const SDVariable& value)>;

  BuiltGraph(const Recipe& recipe, bool hidesSizes, const Change& change = {});

  SameDiff sd;
  Feeds feeds;
  Vars outputs;
  Vars floatingLeaves;
};

}  // namespace tapeless::testing
