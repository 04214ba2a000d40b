#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "graph/control/liveness.h"
#include "tapeless/graph/graph.h"

namespace tapeless {

/// When each value of a graph with switches and merges is alive.
class ValueLiveness {
 public:
  /// The value of a predicate, if it is the same on every run.
  using Decided = std::function<std::optional<bool>(ValueId predicate)>;

  /// `nodes` are in order, and include all that they depend on.
  ValueLiveness(const Graph& graph, std::span<const NodeId> nodes, const Decided& decided = {});
  /// That of all the values of a graph that is being built. The graph keeps it, so a call costs
  /// only the nodes that have been added since the last.
  static ValueLiveness& keptBy(Graph& graph);

  /// While it lives, it says that what is being built runs only if `id` is alive, and if there is a
  /// `side`, only if `id` has that value.
  class Premise {
   public:
    Premise(Graph& graph, ValueId id, std::optional<bool> side = {});
    ~Premise() { owner_.premises_.pop_back(); }
    Premise(const Premise&) = delete;
    Premise& operator=(const Premise&) = delete;

   private:
    ValueLiveness& owner_;
  };
  /// When all the premises of `graph` hold.
  Liveness::Id ofPremises(const Graph& graph);

  Liveness::Id of(ValueId id) const {
    return std::cmp_less(id, alive_.size()) ? alive_[id] : Liveness::kAlways;
  }
  /// When all of `ids` are alive.
  Liveness::Id ofAll(std::span<const ValueId> ids);
  /// Whether `id` is alive whenever `condition` holds.
  bool follows(ValueId id, Liveness::Id condition) {
    return liveness_.both(condition, of(id)) == condition;
  }
  /// What a condition other than `kNever` consists of. A test whose predicate is negative asks
  /// whether the merge with the result `mergeOf(test)` is alive.
  const std::vector<Liveness::Test>& tests(Liveness::Id id) const { return liveness_.tests(id); }
  static ValueId mergeOf(const Liveness::Test& test) { return -1 - test.predicate; }
  Liveness::Id both(Liveness::Id a, Liveness::Id b) { return liveness_.both(a, b); }

 private:
  static ValueLiveness& storedIn(Graph& graph);
  void add(const Graph& graph, const Node& node, const Decided& decided);
  Liveness::Id when(ValueId predicate, bool side, const Decided& decided);

  NodeId firstUnseen_ = 0;  ///< For `keptBy`.
  std::vector<std::pair<ValueId, std::optional<bool>>> premises_;
  Liveness liveness_;
  std::vector<Liveness::Id> alive_;  ///< Empty if there is no switch.
};

}  // namespace tapeless
