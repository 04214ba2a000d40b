#include "tapeless/serialization/onnx/export/export.h"

#include "tapeless/ops/query.h"
#include "tapeless/serialization/onnx/export/site_internal.h"

namespace tapeless::onnx::writing {
namespace {

constexpr int64_t kIrVersion = 9;
constexpr int64_t kWrittenOpset = 20;

std::string nameIn(const Graph& graph, ValueId id) {
  const SharedName& name = graph.value(id).name;
  if (!name) throw ValueError(graph.value(id).describe(), " needs a name");
  return *name;
}

/// Each open size of an input gets a name, by which runtimes let it be set.
void declareInput(const Graph& graph, ValueId id, ValueInfoProto& out) {
  declare(nameIn(graph, id), graph.type(id), out);
  const Shape& shape = graph.type(id).shape;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] != Shape::kUnknown) continue;
    out.mutable_type()->mutable_tensor_type()->mutable_shape()->mutable_dim(axis)->set_dim_param(
        message(out.name(), "_", axis));
  }
}

/// Placeholders become inputs and variables initializers, in the order that they were made in.
Wires writeSources(const Graph& graph, const Query& query, Emitter& emitter, GraphProto& main) {
  Wires wires(query.sources.size(), emitter.constant(NDArray::zeros({}, DataType::UINT64)));
  std::map<ValueId, size_t> positions;
  for (size_t i = 0; i < query.sources.size(); ++i) positions[query.sources[i]] = i;
  positions.erase(kNoValue);
  for (const auto& [id, position] : positions) {
    const std::string name = nameIn(graph, id);
    emitter.reserve(name);
    wires[position] = {&emitter, name, graph.type(id).dtype};
    if (graph.value(id).kind == VariableType::PLACEHOLDER) {
      declareInput(graph, id, *main.add_input());
    } else {
      TensorProto& tensor = *main.add_initializer();
      tensor.set_name(name);
      writeTensor(graph.value(id).array, tensor);
    }
  }
  return wires;
}

void writeGraph(const Graph& graph, const ValueIds& outputs, GraphProto& main) {
  if (outputs.empty()) throw ValueError("there must be an output");
  QueryBuilder builder(graph, Mode::Inference);
  const Vars copies = builder.copy(outputs);
  const Query query = std::move(builder).finish(copies);

  main.set_name("main");
  Emitter emitter(main);
  for (const ValueId id : outputs) emitter.reserve(nameIn(graph, id));
  Refusals refusals;
  const Wires results =
      writeProgram(*query.program, writeSources(graph, query, emitter, main), emitter, refusals);
  std::string list;
  for (const std::string& refusal : refusals) list += message(list.empty() ? "" : "; ", refusal);
  if (!list.empty()) throw ValueError("these ops cannot be written as ONNX: ", list);

  std::set<ValueId> written;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!written.insert(outputs[i]).second) continue;
    const Wire named{&emitter, nameIn(graph, outputs[i])};
    if (results[i].name != named.name) emitter.addNode("Identity", {results[i]}, {named});
    declare(named.name, graph.type(outputs[i]), *main.add_output());
  }
}

}  // namespace
}  // namespace tapeless::onnx::writing

std::string tapeless::writeOnnx(const Graph& graph, const ValueIds& outputs) {
  onnx::ModelProto model;
  model.set_ir_version(onnx::writing::kIrVersion);
  model.set_producer_name("tapeless");
  model.add_opset_import()->set_version(onnx::writing::kWrittenOpset);
  onnx::writing::writeGraph(graph, outputs, *model.mutable_graph());
  if (model.ByteSizeLong() > INT32_MAX) throw ValueError("a model of over 2 GiB cannot be written");
  return model.SerializeAsString();
}
