#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "tapeless/graph/graph.h"

namespace tapeless {

/// A self-contained computation: values of a private graph that depend on constants and `inputs`.
/// It is what the scheduler runs, and what a loop holds as its body.
struct Program {
  /// After the run, the memory of an input holds a new value of the same type.
  struct Update {
    size_t input;
    ValueId value;
  };

  std::shared_ptr<Graph> graph = Graph::make();
  ValueIds inputs;
  ValueIds outputs;
  std::vector<Update> updates;
  /// A BOOL scalar. If there is one, updates start only once it, the outputs and the checks are
  /// done, and only if it is true.
  ValueId gate = kNoValue;
  /// Values that are computed for the errors that they may throw.
  ValueIds checks;
  /// Stands for it in the text of an op that holds it as a subgraph. See `textOf`.
  uint64_t id = uniqueId();

  ValueId addInput(TensorType type, SharedName name = {});
  /// The outputs, the checks and the gate.
  ValueIds rootsBeforeUpdates() const;
  /// Every value that a run must compute.
  ValueIds roots() const;
  /// An estimate of the memory that it holds on to, without constants that it merely shares.
  size_t bytes() const;
};

}  // namespace tapeless
