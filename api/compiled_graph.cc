#include "api/compiled_graph.h"

#include <algorithm>
#include <unordered_set>

#include "graph/weights.h"

namespace tapeless {
namespace {

Value describedAs(const Value& value) { return {.type = value.type, .name = value.name}; }

void requireValidInputs(const Graph& graph, const CompileRequest& request) {
  std::unordered_set<ValueId> seen;
  const auto requireNew = [&](std::string_view role, ValueId id) {
    if (seen.insert(id).second) return;
    throw ValueError("the ", role, " ", graph.value(id).describe(), " must be listed once");
  };
  for (const ValueId id : request.inputs) requireNew("input", id);
  for (const auto& [past, present] : request.state) {
    requireNew("state", past);
    const Value& from = graph.value(past);
    if (from.kind != VariableType::PLACEHOLDER) {
      throw ValueError("the state ", from.describe(), " must be a placeholder");
    }
    const Value& to = graph.value(present);
    const std::string problem =
        message("the state ", from.describe(), " cannot become ", to.describe());
    if (from.type.dtype != to.type.dtype) throw TypeError(problem);
    if (!from.type.shape.isCompatibleWith(to.type.shape)) throw ShapeError(problem);
  }
}

Shape plannedShape(const Value& input, const CompileRequest& request, size_t i) {
  if (request.shapes.empty()) return input.type.shape;
  if (std::optional<Shape> shape = unifyShapes(input.type.shape, request.shapes[i])) return *shape;
  throw ShapeError("the input ", input.describe(), " cannot have the shape ", request.shapes[i]);
}

bool isWeightOf(const Graph& graph, ValueId source) {
  return source != kNoValue && !needsFeed(graph.value(source));
}

}  // namespace

void requireCount(std::string_view what, size_t given, size_t wanted) {
  if (given != wanted) throw ValueError("the function has ", wanted, " ", what, ", not ", given);
}

CompiledGraph::CompiledGraph(const Graph& graph, CompileRequest asked)
    : request(std::move(asked)), revision(graph.revision()) {
  const bool realtime = request.execution.realtime;
  if (realtime && !request.execution.optimize) {
    throw ValueError("it cannot run in real time after setOptimize(false), which allocates");
  }
  if (!request.shapes.empty()) {
    requireCount("input shapes", request.shapes.size(), request.inputs.size());
  }
  requireValidInputs(graph, request);

  QueryBuilder builder(graph, request.mode);
  ValueIds fed = request.inputs;
  std::erase_if(fed, [&](ValueId id) { return graph.value(id).kind == VariableType::PLACEHOLDER; });
  ValueIds roots = request.outputs;
  for (const CompileRequest::Link& link : request.state) roots.push_back(link.present);
  builder.feed(fed, roots);
  // A size that follows from a constant must be known ahead.
  if (realtime) builder.keepConstants(QueryBuilder::KeptConstants::AllButNarrow);
  for (const ValueId id : request.inputs) {
    Value& input = inputs.emplace_back(describedAs(graph.value(id)));
    plannedShapes.push_back(plannedShape(input, request, inputs.size() - 1));
    if (realtime) input.type.shape = plannedShapes.back();
    builder.addInput(input.type, id);
  }
  for (const CompileRequest::Link& link : request.state) {
    states.push_back({describedAs(graph.value(link.past))});
    plannedShapes.push_back(builder.addInput(graph.type(link.past), link.past).getShape());
  }
  for (const ValueId id : request.outputs) outputs.push_back(describedAs(graph.value(id)));

  Vars results = builder.copy(request.outputs);
  Program& built = builder.program();
  std::vector<StagedProgram::Feedback> feedback;
  for (size_t i = 0; i < states.size(); ++i) {
    const SDVariable present = builder.copy({request.state[i].present})[0];
    const auto& [dtype, shape] = states[i].declared.type;
    if (request.execution.optimize && !shape.hasUnknownDimension() && dtype != DataType::UTF8) {
      built.updates.push_back({inputs.size() + i, present.id()});
      continue;
    }
    states[i].output = results.size();
    stateOfOutput.push_back(i);
    feedback.push_back({inputs.size() + i, results.size()});
    results.push_back(present);
  }
  // Behind a gate, the updates wait until nothing can fail any more.
  if (!built.updates.empty()) {
    built.gate = built.graph->addLeaf(Value::constant(NDArray::scalarOf(true)));
  }

  std::vector<bool> isWeight(plannedShapes.size());
  for (size_t i = plannedShapes.size(); i < built.inputs.size(); ++i) {
    const ValueId source = builder.sources()[i];
    if (source != kNoValue && !isWeightOf(graph, source)) {
      throw ValueError("the outputs need the placeholder ", graph.value(source).describe(),
                       ", which is not among the inputs");
    }
    isWeight.push_back(source != kNoValue);
    plannedShapes.push_back(built.graph->type(built.inputs[i]).shape);
  }
  query = std::move(builder).finish(results);
  query.weights.clear();  // Each function has its own versions.
  program = std::make_shared<const StagedProgram>(query.program, std::move(isWeight), feedback);
}

SharedWeights CompiledGraph::lendWeights(const Graph& graph) const {
  SharedWeights weights(query.sources.size());
  for (size_t i = inputs.size(); i < weights.size(); ++i) {
    const ValueId source = query.sources[i];
    if (isWeightOf(graph, source)) weights[i] = graph.weights().lend(source, graph.dataOf(source));
  }
  return weights;
}

void CompiledGraph::requireRealtime(const Runner::Start& start) const {
  const auto refuse = [](const std::shared_ptr<const Call>& call, std::string_view cause) {
    ValueError error("it cannot run in real time, because ", cause);
    if (call) call->explain(error);
    return error;
  };
  if (const Node* alone = start.stage.alone) throw refuse(alone->call, "its shape depends on data");
  for (const Plan::Step& step : start.plan.steps) {
    if (step.allocates) throw refuse(step.call, "its kernel allocates");
  }
  const Program& source = *query.program;
  for (const ValueIds* ids : {&source.inputs, &source.outputs}) {
    for (const ValueId id : *ids) {
      const Value& value = source.graph->value(id);
      if (value.type.dtype == DataType::UTF8) throw refuse(nullptr, value.describe() + " is text");
    }
  }
}

}  // namespace tapeless
