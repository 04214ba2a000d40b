#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "tapeless/graph/block_list.h"
#include "tapeless/graph/contexts.h"
#include "tapeless/graph/name_table.h"
#include "tapeless/graph/random_state.h"
#include "tapeless/graph/value.h"

namespace [[gnu::visibility("default")]] tapeless {

class ValueLiveness;
class GraphHost;
class Weights;

/// A number that no other call in this process returns.
uint64_t uniqueId();

/// Values and the nodes that compute them. The nodes are in an order that they can run in. Ids and
/// references stay valid as both are appended. Only `supersede` moves nodes, and it moves no value.
class Graph : public std::enable_shared_from_this<Graph> {
 public:
  /// Takes the place of `addNode`, to rewrite nodes as they arrive.
  using Interceptor = std::function<ValueIds(const OpPtr&, ValueIds)>;

  /// Each level of subgraphs is planned twice for the one around it, and runs on the C++ stack.
  static constexpr int kMaxNesting = 16;

  static std::shared_ptr<Graph> make() { return std::make_shared<Graph>(); }
  Graph();
  ~Graph();
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  ValueId valueCount() const { return static_cast<ValueId>(values_.size()); }
  NodeId nodeCount() const { return static_cast<NodeId>(nodes_.size()); }
  const Value& value(ValueId id) const { return values_[id]; }
  const TensorType& type(ValueId id) const { return values_[id].type; }
  const Node& node(NodeId id) const { return nodes_[id]; }
  /// Null for a variable, constant or placeholder.
  const Node* producer(ValueId id) const;
  bool hasNode(bool (*isWanted)(const OpTraits&)) const;
  /// The named results of nodes that no other node reads.
  ValueIds sinks() const;
  /// No value with a lower id than this depends on `id`.
  ValueId firstPossibleReader(ValueId id) const { return id < endOfEdits_ ? 0 : id; }
  /// The results of the nodes that watch their inputs, retired ones included.
  const ValueIds& watchers() const { return watchers_; }
  /// The value that an output of a switch stands for; any other value itself.
  ValueId behindSwitches(ValueId id) const;
  /// It sees through switches, so that a branch knows as much as the code around it.
  InferContext inferContext(std::span<const ValueId> inputs) const;

  /// Adds a variable, constant or placeholder. A name that it has is shown in messages only.
  /// A variable's array goes to the `weights`.
  ValueId addLeaf(Value leaf);
  /// Infers the outputs, adds the node and returns them. If `infer` throws, nothing is added.
  ValueIds addNode(const OpPtr& op, ValueIds inputs);
  /// Adds the node as it is, whatever the interceptor would do.
  ValueIds appendNode(const OpPtr& op, ValueIds inputs, std::vector<TensorType> types,
                      ValueId guard = kNoValue);
  Interceptor exchangeInterceptor(Interceptor next) {
    return std::exchange(interceptor_, std::move(next));
  }
  /// How deeply the subgraphs of its nodes nest.
  int nesting() const { return nesting_; }

  NameTable& names() { return names_; }
  const NameTable& names() const { return names_; }
  /// Whether the value can be found by its name, and does not merely show one in messages.
  bool isNamed(ValueId id) const {
    return values_[id].name && names_.find(*values_[id].name) == id;
  }
  /// Names or renames a value. Throws ValueError if another has the name.
  void setName(ValueId id, const std::string& name);
  /// Gives an unnamed value a name for messages only.
  void setLabel(ValueId id, const SharedName& name);

  /// Takes a value out of the graph and frees its name.
  void retire(ValueId id);
  /// Throws ValueError if the value is retired.
  void requireLive(ValueId id) const;

  /// Changes the kind or the data of a variable or constant. Throws ValueError if the shapes
  /// that were inferred from a constant would no longer hold.
  void replaceLeaf(ValueId id, VariableType kind, NDArray array);
  /// Ends an edit. The newest values, one for each of `originals`, are the results of copies of
  /// their nodes. Those nodes take the place of the old ones, and give the `originals` from now on.
  void supersede(const ValueIds& originals);
  /// Takes the dtypes, data and ops of `twin`, in which each value that is not retired has a
  /// counterpart.
  void takeDataTypesOf(const Graph& twin, const ValueIds& counterparts);
  /// Differs between graphs, and changes with each edit that makes existing plans wrong.
  uint64_t revision() const { return revision_; }

  /// The owner of the variables' data.
  Weights& weights() const { return *weights_; }
  /// The data of a variable or constant, to be read. It is empty for any other value.
  const NDArray& dataOf(ValueId id) const;

  /// The call that new nodes are put down to.
  std::shared_ptr<const Call> currentCall;
  std::string lastLine;  ///< Of the user's code, as "model.cc:42": the last that a call has noted.
  int openBodies = 0;    ///< How many of the user's bodies of loops and branches are being built.
  ValueIds losses;
  ValueIds outputs;  ///< What the user has marked as the graph's results.
  /// Free text about the graph, such as an imported model's metadata. Saving needs it in UTF-8.
  std::map<std::string, std::string> annotations;
  /// A `Function` goes on drawing from it after the graph has gone.
  const std::shared_ptr<RandomState> random = std::make_shared<RandomState>();
  std::shared_ptr<GraphHost> host;
  std::shared_ptr<ValueLiveness> liveness;  ///< See `ValueLiveness::keptBy`.

 private:
  void requireShapesUnchanged(ValueId edited) const;

  std::unique_ptr<Weights> weights_;  ///< First, so that the constants have gone when it goes.
  BlockList<Value> values_;
  BlockList<Node> nodes_;
  NameTable names_;
  Interceptor interceptor_;
  ValueIds watchers_;
  ValueId endOfEdits_ = 0;  ///< The count of values after the last `supersede`.
  int nesting_ = 0;
  uint64_t revision_ = uniqueId();
};

/// While it lives, new nodes of a graph are put down to `call`.
class CallScope {
 public:
  CallScope(Graph& graph, std::shared_ptr<const Call> call)
      : graph_(graph), outer_(std::exchange(graph.currentCall, std::move(call))) {}
  ~CallScope() { graph_.currentCall = std::move(outer_); }
  CallScope(const CallScope&) = delete;
  CallScope& operator=(const CallScope&) = delete;

 private:
  Graph& graph_;
  std::shared_ptr<const Call> outer_;
};

}  // namespace tapeless
