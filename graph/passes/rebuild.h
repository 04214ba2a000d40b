#pragma once

#include <functional>
#include <span>
#include <vector>

#include "graph/program.h"
#include "graph/value_map.h"

namespace tapeless {

/// Makes a new program from an old one, node by node. Graphs only grow, so every pass does that.
/// It carries over the inputs in order, the calls and names that errors show, and the outputs,
/// checks, gate and updates. Its cost follows the nodes that it visits, not the whole graph.
class Rebuilder {
 public:
  /// Adds what replaces a node, and gives a value for each of its outputs. `kNoValue` stands for
  /// one that no run computes.
  using Visitor = std::function<ValueIds(Rebuilder&, const Node&)>;

  /// `inputTypes`, if given, replace those of the source.
  explicit Rebuilder(const Program& source, std::span<const TensorType> inputTypes = {});

  const Graph& from() const { return *source_.graph; }
  Graph& to() const { return *result_.graph; }

  /// The nodes that a run needs, in order.
  std::vector<NodeId> neededNodes() const;
  /// What stands for a constant, an input or a result of a node that has been visited.
  ValueId copyOf(ValueId original);
  ValueIds copiesOf(ValueIds originals);
  void map(ValueId original, ValueId copy) { copies_[original] = copy; }

  /// Adds the node with the types that it has, under its own guard or under a new one.
  ValueIds keep(const Node& node) { return keep(node, copyOf(node.guard)); }
  ValueIds keep(const Node& node, ValueId guard);
  /// Adds a BOOL scalar constant.
  ValueId addBool(bool value) const {
    return to().addLeaf(Value::constant(NDArray::scalarOf(value)));
  }
  /// Has every run throw `error` if `guard` holds.
  void raiseUnder(ValueId guard, const Error& error);
  /// Has every run compute `check`, though nothing reads it.
  void addCheck(ValueId check) { result_.checks.push_back(check); }

  void visit(std::span<const NodeId> nodes, const Visitor& visitor);
  /// An output that no run computes becomes a scalar 0, and such an update is left out.
  Program finish();

 private:
  const Program& source_;
  Program result_;
  ValueMap<ValueId> copies_;
};

/// Visits all the nodes that a run needs.
Program rebuild(const Program& program, const Rebuilder::Visitor& visitor);

}  // namespace tapeless
