#pragma once

#include <span>
#include <vector>

#include "autodiff/gradient_sum.h"
#include "graph/control/value_liveness.h"

namespace tapeless {

/// Reverse mode through switches and merges. It keeps each gradient alive exactly when its value
/// is, so that adding two of them never makes a live gradient dead.
class BranchGradients {
 public:
  /// `nodes` are all that the outputs depend on, in order.
  BranchGradients(Graph& graph, std::span<const NodeId> nodes)
      : graph_(graph), alive_(graph, nodes) {}

  /// The gradient rules. A switch takes the gradients of its two outputs as they stand.
  static void ofSwitch(GradContext& g, const GradientSum& ifFalse, const GradientSum& ifTrue);
  static void ofMerge(GradContext& g);

  /// Adds what the rule of `node` gave for an input to `sum`, as nothing while the node is dead.
  void addWhileAlive(const Node& node, const GradContext::Contribution& given, GradientSum& sum);

  /// Whether `node` gives this input a live gradient whenever the input itself is alive.
  bool runsWheneverAlive(const Node& node, size_t input);

 private:
  Graph& graph_;
  ValueLiveness alive_;
};

}  // namespace tapeless
