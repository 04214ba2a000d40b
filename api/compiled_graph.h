#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "graph/scheduler/runner.h"
#include "ops/queries/query.h"
#include "tapeless/api/function.h"

namespace tapeless {

/// What `compile` was asked for, in ids, so that it holds no handle of the graph.
struct CompileRequest {
  struct Link {
    ValueId past;
    ValueId present;
  };

  ValueIds inputs;
  ValueIds outputs;
  std::vector<Link> state;
  std::vector<Shape> shapes;
  Mode mode;
  ExecutionOptions execution;
};

/// The part of a graph that a `Function` and its clones run. It never changes.
///
/// Its program takes the caller's inputs, the states, and then the weights. It gives the caller's
/// outputs, and then the next value of each state that it does not update in place.
struct CompiledGraph {
  struct State {
    Value declared;
    std::optional<size_t> output;  ///< None if it is updated in place.
  };

  CompiledGraph(const Graph& graph, CompileRequest asked);

  /// The graph's present weights, in versions that later changes to the graph leave alone.
  SharedWeights lendWeights(const Graph& graph) const;
  /// Throws ValueError, naming the op, unless a run that starts so never allocates.
  void requireRealtime(const Runner::Start& start) const;

  CompileRequest request;
  uint64_t revision;
  Query query;
  std::shared_ptr<const StagedProgram> program;
  std::shared_ptr<PlanCache> cache = std::make_shared<PlanCache>();
  /// For messages and checks. They hold no data.
  std::vector<Value> inputs;
  std::vector<Value> outputs;
  std::vector<State> states;
  std::vector<size_t> stateOfOutput;  ///< For each output after the caller's.
  std::vector<Shape> plannedShapes;   ///< Of all the program's inputs; they may be partly unknown.
};

/// Throws ValueError unless a function has `given` of `what`.
void requireCount(std::string_view what, size_t given, size_t wanted);

}  // namespace tapeless
