#pragma once

#include <memory>

#include "tapeless/graph/graph.h"

namespace tapeless {

/// While it lives, each node that is added to `graph` is first folded if its inputs are constants,
/// simplified or decomposed by its op's own rules, and merged with an equal node. The nodes that
/// those rules add get the same treatment.
class Rewriter {
 public:
  explicit Rewriter(Graph& graph);
  ~Rewriter();
  Rewriter(const Rewriter&) = delete;
  Rewriter& operator=(const Rewriter&) = delete;

  /// The guard of the nodes that are added from now on.
  ValueId guard = kNoValue;

 private:
  struct Tables;

  ValueIds add(const OpPtr& op, ValueIds inputs);
  std::optional<ValueIds> fold(const OpPtr& op, const ValueIds& inputs,
                               const std::vector<TensorType>& outputs);
  ValueId firstEqualConstant(ValueId id);

  Graph& graph_;
  std::unique_ptr<Tables> tables_;
};

}  // namespace tapeless
