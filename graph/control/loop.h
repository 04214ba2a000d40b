#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "graph/program.h"

namespace tapeless {

/// Runs a subgraph over and over. It is planned once, and never unrolled.
///
/// Inputs: the most iterations (an INT64 scalar), the carries' first values, the tensors that are
/// sliced along axis 0, and the invariants. The body takes the same but for the first, and gives
/// the next carries and then the values to stack.
/// Outputs: the last carries, the stacked values, the `extras`, and the number of iterations.
struct Loop {
  /// Where a pass meets one.
  struct Site {
    Graph& graph;
    std::span<const ValueId> inputs;
    std::span<const TensorType> outputs;
  };

  /// A while loop also has a `condition`, with the body's inputs, and neither slices nor stacks.
  bool isWhile = false;
  Subgraph body;
  Subgraph condition;
  int64_t carries = 0;
  int64_t slices = 0;
  bool reverse = false;  ///< Slices and stacks are taken from the last to the first.
  /// More values of the body to stack, by `stableNumbers`. A gradient asks for what it needs with
  /// a node of its own, and `joinLoops` joins all that have one body and the same inputs.
  std::vector<int64_t> extras;

  std::string_view name() const { return isWhile ? "while" : "scan"; }
  void fields(FieldVisitor& v);
  static OpTraits traits() {
    return {.work = OpTraits::Work::Loop, .canFail = true, .isUnbounded = true};
  }
  // These two compile the body, so they are defined with the passes and with the scheduler.
  std::vector<TensorType> infer(const InferContext& c) const;
  Kernel bind(const BindContext& c) const;

  // These two rules need builders, so they are in `ops/control/`.
  struct Replacement {
    operator std::optional<ValueIds>() && { return std::move(ids); }
    std::optional<ValueIds> ids;
  };
  /// One scan, each of whose iterations does all the steps.
  Replacement overSteps(const StepsSite& site) const;
  /// A scan without carries that never change, and with the components of a stacked state apart.
  Replacement simplify(const Site& site) const;

  /// Throws unless the subgraphs suit the counts above, and the node's inputs suit the subgraphs.
  void requireWellFormed(const InferContext& c) const;
  /// The number of iterations of a scan, if it is known.
  int64_t length(const InferContext& c) const;
  Shape shapeInBody(const InferContext& c, size_t bodyInput) const;
  /// The body, with the extras among its outputs.
  Program wholeBody() const;
  bool isSliced(size_t bodyInput) const {
    return std::cmp_greater_equal(bodyInput, carries) && std::cmp_less(bodyInput, carries + slices);
  }
};

/// The inputs of a subgraph and then its nodes' outputs, whose order survives saving and loading.
ValueIds stableNumbers(const Program& subgraph);

bool hasLoop(const Graph& graph);

}  // namespace tapeless
