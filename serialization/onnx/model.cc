// A whole model: its inputs and outputs.

#include "serialization/onnx/model.h"

#include <algorithm>
#include <fstream>
#include <set>
#include <utility>

#include "graph/dependencies.h"
#include "ops/control/gradient_blocks.h"
#include "serialization/onnx/interface.h"
#include "serialization/onnx/scope.h"
#include "serialization/raw_bytes.h"
#include "tapeless/ops/feeds.h"

namespace tapeless::onnx {
namespace {

/// What is taken as given, because some op has needed it.
struct Fixed {
  NamedArrays values;  ///< Of the known inputs.
  NamedArrays shapes;
  bool defaults = false;  ///< The inputs' initializers, unless they are weights.
};

/// Ops get a literal in place of a fixed input, whose name only shows what it was.
void addFixedInput(Scope& scope, const std::string& name, const NDArray& array) {
  Graph& graph = scope.graph();
  const Value leaf = Value::constant(array);
  graph.setName(graph.addLeaf(leaf), name);
  graph.annotations["fixed/" + name];
  scope.define(name, {graph, graph.addLeaf(leaf)});
}

NDArray suitedTo(const ValueInfoProto& input, const NDArray& given) {
  requireSuits(Value::placeholder(typeOf(input)), given, "the array for ");
  return given;
}

void addInput(Scope& scope, const ValueInfoProto& input, const Fixed& fixed) {
  const std::string& name = input.name();
  if (fixed.values.contains(name)) {
    addFixedInput(scope, name, suitedTo(input, fixed.values.at(name)).dup());
    return;
  }
  TensorType type = typeOf(input);
  if (fixed.shapes.contains(name)) type.shape = suitedTo(input, fixed.shapes.at(name)).shape();
  Graph& graph = scope.graph();
  const ValueId id = graph.addLeaf(Value::placeholder(type));
  graph.setName(id, name);
  scope.define(name, {graph, id});
}

/// For an input whose initializer is its default.
void addDefault(Scope& scope, const TensorProto& tensor, const Survey& survey, const Fixed& fixed) {
  Graph& graph = scope.graph();
  const Value leaf = scope.leafOf(tensor);
  const bool isWeight = leaf.kind == VariableType::VARIABLE;
  const bool holdsSizes = leaf.type.dtype == DataType::INT64 && survey.settings.contains(&tensor);
  if (holdsSizes || (fixed.defaults && !isWeight)) {
    addFixedInput(scope, tensor.name(), leaf.array);
    return;
  }
  const SDVariable source(graph, graph.addLeaf(leaf));
  graph.setName(source.id(), tensor.name());
  allowFeeding(graph, tensor.name());
  // Nothing may be inferred from a constant that a feed can replace.
  const CallScope call(graph, std::make_shared<const Call>(Call{"Identity"}));
  scope.define(tensor.name(), isWeight ? source : after(source, source));
}

/// The inputs and the initializers.
void addSources(Scope& scope, const Survey& survey, const Fixed& fixed) {
  const GraphProto& body = survey.model.graph();
  std::set<std::string_view> initialized;
  for (const TensorProto& tensor : body.initializer()) initialized.insert(tensor.name());
  std::set<std::string_view> inputs;
  for (const ValueInfoProto& input : body.input()) {
    inputs.insert(input.name());
    if (initialized.contains(input.name()) && !fixed.values.contains(input.name())) continue;
    try {
      addInput(scope, input, fixed);
    } catch (Error& error) {
      error.addContext(message("the input '", input.name(), "'"));
      throw;
    }
  }
  // Earlier models had to list every initializer as an input.
  constexpr int64_t kFirstWithDefaults = 4;
  for (const TensorProto& tensor : initializersOf(body)) {
    const bool isInput = inputs.contains(tensor.name());
    if (isInput && fixed.values.contains(tensor.name())) continue;
    if (isInput && survey.model.ir_version() >= kFirstWithDefaults) {
      addDefault(scope, tensor, survey, fixed);
    } else {
      scope.addInitializer(tensor);
    }
  }
}

void markOutputs(const Scope& scope, const GraphProto& body) {
  Graph& graph = scope.graph();
  for (const ValueInfoProto& output : body.output()) {
    const SDVariable value = scope.at(output.name());
    scope.quantizedValues().requireReadable({}, {value});
    if (output.type().ByteSizeLong() > 0 && typeOf(output).dtype != value.dataType()) {
      throw TypeError("the output ", value, " is declared as ", typeOf(output).dtype);
    }
    if (graph.names().find(output.name()) == kNoValue) {
      const CallScope call(graph, std::make_shared<const Call>(Call{"Constant"}));
      graph.setName(value.sd().identity(value).id(), output.name());
    }
    graph.outputs.push_back(graph.names().at(output.name()));
  }
}

/// Takes out what no named value needs, such as the steps to a result that became a literal.
void retireUnused(Graph& graph) {
  ValueIds named;
  for (ValueId id = 0; id < graph.valueCount(); ++id) {
    if (graph.isNamed(id)) named.push_back(id);
  }
  std::vector<bool> isUsed(graph.valueCount());
  const auto use = [&](ValueId id) {
    isUsed[id] = true;
    return false;
  };
  for (const NodeId id : neededNodes(graph, named, use)) {
    std::ranges::for_each(graph.node(id).outputs(), use);
  }
  for (ValueId id = 0; id < graph.valueCount(); ++id) {
    if (!isUsed[id]) graph.retire(id);
  }
}

std::shared_ptr<Graph> build(const Survey& survey, TensorReader& tensors, const Fixed& fixed) {
  constexpr int64_t kSpareCost = 1 << 17;
  std::shared_ptr<Graph> graph = Graph::make();
  const GraphProto& body = survey.model.graph();
  const int64_t cost = kSpareCost + 4 * survey.cost;
  Import import{survey, tensors, *graph, cost,
                4 * cost + 256 * survey.cost + body.initializer_size()};
  Scope scope(import);
  addSources(scope, survey, fixed);
  scope.addNodes(body.node());
  markOutputs(scope, body);
  retireUnused(*graph);
  keepInterface(survey.model, *graph);
  return graph;
}

/// Adds the known inputs that `needed` depends on to `fixed`. False if there are none.
bool fixInputsOf(V needed, const NamedArrays& known, NamedArrays& fixed) {
  const size_t before = fixed.size();
  neededNodes(needed.graph(), {{needed.id()}}, [&](ValueId id) {
    const Value& value = needed.graph().value(id);
    if (value.kind == VariableType::PLACEHOLDER && value.name && known.contains(*value.name)) {
      fixed.insert(*known.find(*value.name));
    }
    return false;
  });
  return fixed.size() > before;
}

std::shared_ptr<Graph> buildFixingInputs(const Survey& survey, TensorReader& tensors,
                                         const NamedArrays& known) {
  Fixed fixed;
  for (const TensorProto& tensor : survey.model.graph().initializer()) {
    if (known.contains(tensor.name())) fixed.values.insert(*known.find(tensor.name()));
  }
  for (;;) {
    try {
      return build(survey, tensors, fixed);
    } catch (const UnknownValueError& error) {
      if (fixInputsOf(error.variable, known, fixed.values)) continue;
      if (std::exchange(fixed.defaults, true)) throw;
    } catch (const RankError&) {
      if (fixed.shapes.size() == known.size() && std::exchange(fixed.defaults, true)) throw;
      fixed.shapes = known;
    }
  }
}

std::shared_ptr<Graph> readModel(std::istream& in, const std::optional<std::filesystem::path>& path,
                                 const OnnxOptions& options) {
  ModelProto model;
  TensorReader tensors(parseModel(in, path ? sizeOfFile(*path) : std::nullopt, model), path);
  try {
    return buildFixingInputs(Survey(model), tensors, options.knownInputs);
  } catch (const std::exception& error) {
    throw FileError(error.what());
  }
}

}  // namespace
}  // namespace tapeless::onnx

namespace tapeless {

std::shared_ptr<Graph> readOnnx(const std::filesystem::path& path, const OnnxOptions& options) {
  std::ifstream in = openForReading(path);
  return onnx::readModel(in, path, options);
}

std::shared_ptr<Graph> readOnnx(std::istream& in, const OnnxOptions& options) {
  return onnx::readModel(in, std::nullopt, options);
}

}  // namespace tapeless
