#pragma once

#include <memory>
#include <optional>
#include <span>

#include "graph/control/loop.h"
#include "graph/passes/node_table.h"
#include "graph/passes/passes.h"

namespace tapeless {

/// Gives what replaces the outputs of a loop all of whose sizes are known, or none to leave it.
using LoopRule = std::optional<ValueIds> (*)(const Loop& loop, const Loop::Site& site);

/// While it lives, each node that is added to `graph` is first folded if its inputs are constants,
/// simplified or lowered by its op's own rules, and merged with an equal node. The nodes that
/// those rules add get the same treatment.
class Rewriter {
 public:
  /// `loopRule` is not applied to the loops that it adds itself.
  Rewriter(Graph& graph, LoopRule loopRule);
  ~Rewriter();
  Rewriter(const Rewriter&) = delete;
  Rewriter& operator=(const Rewriter&) = delete;

  /// The guard of the nodes that are added from now on.
  ValueId guard = kNoValue;

 private:
  ValueIds add(const OpPtr& op, ValueIds inputs);
  std::optional<ValueIds> fold(const OpPtr& op, const ValueIds& inputs,
                               const std::vector<TensorType>& outputs);
  std::optional<ValueIds> applyLoopRule(const Op& op, const Loop::Site& site);

  Graph& graph_;
  LoopRule loopRule_;
  NodeTable nodes_;
};

/// Puts each node of a normalised program through a `Rewriter`, for these inputs.
Specialized rewrite(const Program& program, std::span<const KnownInput> inputs, LoopRule loopRule);

}  // namespace tapeless
