#pragma once

#include <memory>

#include "tapeless/graph/graph.h"

namespace tapeless {

/// Adds nodes to a graph, unless it has added one that does the same to the same inputs.
class NodeTable {
 public:
  explicit NodeTable(Graph& graph);
  ~NodeTable();
  NodeTable(const NodeTable&) = delete;
  NodeTable& operator=(const NodeTable&) = delete;

  /// Replaces each small constant by the first equal one that it has seen.
  void shareConstants(ValueIds& ids);
  ValueIds add(const OpPtr& op, ValueIds inputs, std::vector<TensorType> outputs, ValueId guard);

 private:
  struct Tables;

  ValueId firstEqualConstant(ValueId id);

  Graph& graph_;
  std::unique_ptr<Tables> tables_;
};

}  // namespace tapeless
