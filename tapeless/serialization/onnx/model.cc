// A whole model: its inputs and outputs.

#include <algorithm>

#include "tapeless/graph/dependencies.h"
#include "tapeless/ops/feeds.h"
#include "tapeless/serialization/onnx/onnx.h"
#include "tapeless/serialization/onnx/scope_internal.h"

namespace tapeless::onnx {
namespace {

/// What is taken of the known inputs, because some op has needed it.
struct Fixed {
  NamedArrays values;
  NamedArrays shapes;
};

void addInputs(Scope& scope, const GraphProto& body, const Fixed& fixed) {
  std::set<std::string_view> initialized;
  for (const TensorProto& tensor : body.initializer()) initialized.insert(tensor.name());
  Graph& graph = scope.graph();
  for (const ValueInfoProto& input : body.input()) {
    if (initialized.contains(input.name())) continue;
    try {
      Value leaf = Value::placeholder(typeOf(input));
      const bool isConstant = fixed.values.contains(input.name());
      if (isConstant || fixed.shapes.contains(input.name())) {
        const NDArray& given = (isConstant ? fixed.values : fixed.shapes).at(input.name());
        requireSuits(leaf, given, "the array for ");
        leaf = isConstant ? Value::constant(given.dup())
                          : Value::placeholder({given.dataType(), given.shape()});
      }
      // Ops get a literal in place of a fixed input, whose name only shows what it was.
      const ValueId named = graph.addLeaf(leaf);
      graph.setName(named, input.name());
      scope.define(input.name(), {graph, isConstant ? graph.addLeaf(leaf) : named});
    } catch (Error& error) {
      error.addContext(message("the input '", input.name(), "'"));
      throw;
    }
  }
}

void markOutputs(const Scope& scope, const GraphProto& body) {
  Graph& graph = scope.graph();
  for (const ValueInfoProto& output : body.output()) {
    const SDVariable value = scope.at(output.name());
    if (output.has_type() && typeOf(output).dtype != value.dataType()) {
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
  addInputs(scope, body, fixed);
  scope.addInitializers(body);
  scope.addNodes(body.node());
  markOutputs(scope, body);
  retireUnused(*graph);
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
  for (Fixed fixed;;) {
    try {
      return build(survey, tensors, fixed);
    } catch (const UnknownValueError& error) {
      if (!fixInputsOf(error.variable, known, fixed.values)) throw;
    } catch (const RankError&) {
      if (fixed.shapes.size() == known.size()) throw;
      fixed.shapes = known;
    }
  }
}

}  // namespace
}  // namespace tapeless::onnx

std::shared_ptr<tapeless::Graph> tapeless::readOnnx(
    std::string bytes, const std::optional<std::filesystem::path>& folder,
    const OnnxOptions& options) {
  onnx::ModelProto model;
  if (bytes.size() > kLargestOnnxFile || !model.ParseFromString(std::exchange(bytes, {})) ||
      !model.has_graph() || model.opset_import().empty()) {
    throw FileError("it is cut or damaged, or is not an ONNX model");
  }
  try {
    onnx::TensorReader tensors(folder);
    return onnx::buildFixingInputs(onnx::Survey(model), tensors, options.knownInputs);
  } catch (const std::exception& error) {
    throw FileError(error.what());
  }
}
