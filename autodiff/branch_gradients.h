#pragma once

#include "autodiff/gradient_sum.h"
#include "graph/control/value_liveness.h"

namespace tapeless {

/// Reverse mode through switches and merges. It keeps each gradient alive exactly when its value
/// is, so that adding two of them never makes a live gradient dead.
class BranchGradients {
 public:
  /// It serves the nodes that the graph has by now.
  explicit BranchGradients(Graph& graph) : graph_(graph), alive_(ValueLiveness::keptBy(graph)) {}

  /// The gradient rules. A switch takes the gradients of its two outputs as they stand.
  static void ofSwitch(GradContext& g, const GradientSum& ifFalse, const GradientSum& ifTrue);
  static void ofMerge(GradContext& g);

  /// Adds what the rule of `node` gave for an input to `sum`, as nothing while the node is dead.
  void addWhileAlive(const Node& node, const GradContext::Contribution& given, GradientSum& sum);

  /// Whether `node` gives this input a live gradient whenever the input itself is alive.
  bool runsWheneverAlive(const Node& node, size_t input);

 private:
  Graph& graph_;
  ValueLiveness& alive_;
};

}  // namespace tapeless
