#pragma once

#include <functional>
#include <optional>
#include <span>

#include "graph/dependencies.h"
#include "graph/graph_copier.h"
#include "tapeless/ops/sd_variable.h"

namespace tapeless {

/// Throws ValueError if other values cannot stand in for `keys` where `nodes` read them.
void requireSubstitutable(const Graph& graph, const ValueSet& keys, std::span<const NodeId> nodes);

/// Part of a user's graph again, with *stand-ins* for some of its values, the *keys*. All that it
/// adds belongs to the `BuilderCall` around it.
class Substitution {
 public:
  /// The two may be one graph.
  Substitution(const Graph& from, Graph& to);

  /// Throws unless the stand-in has the key's dtype, and may have its shape.
  void bind(ValueId key, const SDVariable& standIn);

  /// Copies what lies between the keys and `outputs`, and shares the rest.
  ValueIds apply(const ValueIds& outputs);
  /// Copies all that `outputs` need, and puts `scope` before the names.
  ValueIds include(const ValueIds& outputs, std::string_view scope);
  /// Copies the `readers` of the keys, which are in order, and has the copies take their place.
  void overwrite(std::span<const NodeId> readers);

 private:
  std::vector<NodeId> nodesFor(const ValueIds& outputs) const;
  ValueSet freshKeysAmong(std::span<const NodeId> nodes, const ValueIds& outputs) const;
  ValueId standInFor(ValueId id);
  ValueId copyLeaf(ValueId id);
  ValueIds copyWithNames(const ValueIds& outputs,
                         const std::function<std::string(const std::string&)>& rename);

  const Graph& from_;
  Graph& to_;
  ValueSet keys_;
  ValueSet copied_;
  std::optional<SDVariable> randomKey_;
  GraphCopier copier_;
};

}  // namespace tapeless
