#pragma once

#include <functional>
#include <list>
#include <vector>

#include "graph/control/value_liveness.h"
#include "graph/program.h"
#include "tapeless/ops/sd_variable.h"

namespace tapeless {

/// Builds a subgraph from the user's code. That code adds nodes to the user's graph as any other
/// does, so it can use outer variables; they are then moved out.
class SubgraphTracer {
 public:
  struct Traced {
    std::vector<Subgraph> subgraphs;  ///< Their inputs are the parameters, then the captures.
    Vars captures;
  };

  explicit SubgraphTracer(Graph& graph);
  /// Retires the parameters, and all nodes that were added since it was made.
  ~SubgraphTracer();
  SubgraphTracer(const SubgraphTracer&) = delete;
  SubgraphTracer& operator=(const SubgraphTracer&) = delete;

  /// A stand-in for an input of the subgraph, which gets its values from `like` if there is one.
  /// Messages call it by that name.
  SDVariable addParameter(const TensorType& type, const SDVariable& like = {});
  /// Makes random ops draw other numbers for each value of `index`, an INT64 parameter.
  void varyRandomNumbersWith(const SDVariable& index) { randomIndex_ = index; }

  /// Gives a subgraph for each list of results. With `hoist`, work that depends on no parameter
  /// and cannot fail stays outside, and is captured. Nodes that are added later are ordinary.
  Traced finish(const std::vector<Vars>& results, bool hoist);

 private:
  class Extraction;

  void leave();
  /// Whether the user's code made it, and it is no variable, constant or placeholder with a name.
  bool isOwn(ValueId id) const;

  Graph& graph_;
  ValueId firstValue_;
  ValueId endValue_ = kNoValue;
  Graph::Interceptor outerInterceptor_;
  ValueIds parameters_;
  SDVariable randomIndex_;
  std::list<ValueLiveness::Premise> premises_;
};

/// Counts among the graph's `openBodies` while it lives.
class OpenBody {
 public:
  explicit OpenBody(Graph& graph) : graph_(graph) { ++graph.openBodies; }
  ~OpenBody() { --graph_.openBodies; }
  OpenBody(const OpenBody&) = delete;
  OpenBody& operator=(const OpenBody&) = delete;

 private:
  Graph& graph_;
};

/// Calls the user's code, inside which builders are the user's calls and not those of a builder.
template <class Code>
auto callUserCode(Graph& graph, const Code& code) {
  const CallScope none(graph, nullptr);
  const OpenBody body(graph);
  return code();
}

/// Adds the nodes of `subgraph` to `graph`, with `arguments` for its inputs.
Vars inlineSubgraph(Graph& graph, const Program& subgraph, const Vars& arguments);

}  // namespace tapeless
