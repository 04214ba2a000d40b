#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "graph/program.h"
#include "training/extremes.h"

namespace tapeless {

/// Proves by interval arithmetic that the updates of a step cannot overflow, so that they can be
/// made in place and unchecked. It carries the ranges of weights and state on from step to step,
/// and reads their elements only when those ranges have grown too loose.
///
/// The answer depends on the inputs alone, not on the steps before, so a resumed run gets the same.
class UpdateBounds {
 public:
  /// What the gradients may be in size.
  static constexpr double kLargestGradient = 0x1p40;

  /// What the updates are computed from, beside constants.
  struct Sources {
    ValueIds gradients;
    std::vector<size_t> coefficients;  ///< Inputs: DOUBLE scalars that are new on each step.
    /// The inputs that hold weights and state. Those of one role share a range.
    std::map<size_t, std::string> roles;
    std::map<ValueId, size_t> parts;  ///< Values that are some of the elements of such an input.
  };

  UpdateBounds() = default;
  /// An op that it has no rule for counts as one that may overflow.
  UpdateBounds(const Program& program, std::span<const Program::Update> updates,
               const Sources& sources);

  /// Whether every value in the updates is finite, for any gradients up to `kLargestGradient`.
  bool holdFor(std::span<const NDArray> inputs);
  /// To be called once the updates that it vouched for have been made.
  void advance();
  /// To be called when weights or state have changed in any other way.
  void forget() { isMeasured_ = false; }

 private:
  enum class Rule : uint8_t {
    Given,
    Unknown,
    Add,
    Sub,
    Mul,
    Square,
    Div,
    Maximum,
    Minimum,
    Sqrt,
    Abs,
    Neg,
    Sign,
    Flush,
    Cast
  };

  using Range = Extremes;

  /// Stands for all the values that are computed alike, so the variables share a few terms.
  struct Term {
    Rule rule;
    DataType dtype;
    size_t a = 0;
    size_t b = 0;
    Range range = {};
  };

  /// A term, and the input that it is read from or the term that it becomes.
  using Links = std::vector<std::pair<size_t, size_t>>;

  static Rule ruleOf(const Node& node);
  Range apply(const Term& term) const;
  bool evaluate();
  void measure(std::span<const NDArray> inputs);

  std::vector<Term> terms_;  ///< Each after those that it reads.
  Links coefficients_;
  Links stored_;
  Links successors_;
  std::vector<Range> next_;
  bool isMeasured_ = false;
};

}  // namespace tapeless
