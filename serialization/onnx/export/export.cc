#include "serialization/onnx/export/export.h"

#include <algorithm>
#include <map>
#include <set>

#include "graph/dependencies.h"
#include "ops/queries/query.h"
#include "serialization/onnx/export/site.h"
#include "serialization/onnx/interface.h"

namespace tapeless::onnx::writing {
namespace {

struct Versions {
  int64_t format, opset;
};

constexpr Versions kUsualVersions = {9, 20};
constexpr Versions kVersionsWithBlocks = {10, 21};

std::string nameIn(const Graph& graph, ValueId id) {
  const SharedName& name = graph.value(id).name;
  if (!name) throw ValueError(graph.value(id).describe(), " needs a name");
  return *name;
}

using Declarations = google::protobuf::RepeatedPtrField<ValueInfoProto>;

/// The inputs or the outputs that an imported model had.
class Originals {
 public:
  Originals(const Graph& graph, Declarations& taken) {
    for (ValueInfoProto& value : taken) {
      const ValueId id = graph.names().find(value.name());
      if (id != kNoValue && byId_.emplace(id, std::move(value)).second) ids.push_back(id);
    }
    taken.Clear();
  }

  /// Null if there is none.
  const ValueInfoProto* find(ValueId id) const {
    const auto found = byId_.find(id);
    return found == byId_.end() ? nullptr : &found->second;
  }

  ValueIds ids;

 private:
  std::map<ValueId, ValueInfoProto> byId_;
};

/// Declares an input or output as `original` did, if there is one, as far as that still holds.
void declareOuter(const Graph& graph, ValueId id, const ValueInfoProto* original,
                  ValueInfoProto& out) {
  if (original != nullptr) out = *original;
  const auto& [dtype, shape] = graph.type(id);
  out.set_name(nameIn(graph, id));
  TensorTypeProto& type = *out.mutable_type()->mutable_tensor_type();
  type.set_elem_type(codeOfDataType(dtype));
  if (shape.isUnknown()) {
    if (type.has_shape()) return;
    throw ValueError("ONNX needs the rank of each input and output, and that of ",
                     graph.value(id).describe(), " is not known. Give it a shape, or reshape it");
  }
  const bool isNew = !type.has_shape() || type.shape().dim_size() != shape.rank();
  if (isNew) type.mutable_shape()->clear_dim();
  const bool isPlaceholder = graph.value(id).kind == VariableType::PLACEHOLDER;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    DimensionProto& size =
        isNew ? *type.mutable_shape()->add_dim() : *type.mutable_shape()->mutable_dim(axis);
    if (shape[axis] == Shape::kUnknown) {
      // Runtimes let an open size be set by its name.
      if (isNew && isPlaceholder) size.set_dim_param(message(out.name(), "_", axis));
    } else if (isNew || isPlaceholder || size.has_dim_value()) {
      size.clear_dim_param();
      size.set_dim_value(shape[axis]);
    }
  }
}

bool isInput(const Graph& graph, ValueId id) {
  const Value& value = graph.value(id);
  return value.kind == VariableType::PLACEHOLDER || allowsFeeding(graph, nameIn(graph, id));
}

ValueIds constantsToFeed(const Graph& graph) {
  ValueIds ids;
  for (ValueId id = 0; id < graph.valueCount(); ++id) {
    if (graph.isNamed(id) && graph.value(id).kind == VariableType::CONSTANT && isInput(graph, id)) {
      ids.push_back(id);
    }
  }
  return ids;
}

/// The original inputs that are to stay: all if `keepsAll`, and else those that `outputs` need.
ValueIds inputsToKeep(const Graph& graph, const Originals& inputs, const ValueIds& outputs,
                      bool keepsAll) {
  std::vector<bool> isKept(graph.valueCount(), keepsAll);
  neededNodes(graph, outputs, [&](ValueId id) {
    isKept[id] = true;
    return false;
  });
  ValueIds kept = inputs.ids;
  std::erase_if(kept, [&](ValueId id) { return !isKept[id] || !isInput(graph, id); });
  return kept;
}

/// Placeholders become inputs and variables initializers: `first`, and then the others in the order
/// that they were made in.
void writeSources(const Graph& graph, const ValueIds& first, const ValueIds& sources,
                  const Originals& originals, GraphProto& main, NamedTensors& initializers) {
  std::set<ValueId> others(sources.begin(), sources.end());
  others.erase(kNoValue);
  for (const ValueId id : first) others.erase(id);
  ValueIds ids = first;
  ids.insert(ids.end(), others.begin(), others.end());
  for (const ValueId id : ids) {
    if (isInput(graph, id)) declareOuter(graph, id, originals.find(id), *main.add_input());
    if (graph.value(id).kind == VariableType::PLACEHOLDER) continue;
    initializers.emplace_back(nameIn(graph, id), graph.dataOf(id));
  }
}

/// `model` comes with the interface of an imported one, or empty.
LargeTensors writeGraph(const Graph& graph, const ValueIds& outputs, ModelProto& model) {
  GraphProto& main = *model.mutable_graph();
  if (outputs.empty()) throw ValueError("there must be an output");
  const Originals oldInputs(graph, *main.mutable_input());
  const Originals oldOutputs(graph, *main.mutable_output());
  // Whoever ran the original feeds even the inputs that it never reads.
  const bool isWhole = std::ranges::all_of(
      oldOutputs.ids, [&](ValueId id) { return std::ranges::find(outputs, id) != outputs.end(); });
  const ValueIds kept = inputsToKeep(graph, oldInputs, outputs, isWhole);

  QueryBuilder builder(graph, Mode::Inference);
  builder.keepConstants();
  builder.feed(constantsToFeed(graph), outputs);
  for (const ValueId id : kept) builder.addInput(graph.type(id), id);
  const Vars copies = builder.copy(outputs);
  const Query query = std::move(builder).finish(copies);

  if (main.name().empty()) main.set_name("main");
  LargeTensors tensors;
  Emitter emitter(main, tensors);
  for (const ValueIds& ids : {kept, outputs}) {
    for (const ValueId id : ids) emitter.reserve(nameIn(graph, id));
  }
  Wires sources;
  for (const ValueId id : query.sources) {
    sources.push_back(id == kNoValue ? emitter.constant(NDArray::zeros({}, DataType::UINT64))
                                     : Wire{&emitter, nameIn(graph, id), graph.type(id).dtype});
    emitter.reserve(sources.back().name);
  }
  Refusals refusals;
  const Wires results = writeProgram(*query.program, sources, emitter, refusals);
  std::string list;
  for (const std::string& refusal : refusals) list += message(list.empty() ? "" : "; ", refusal);
  if (!list.empty()) throw ValueError("these ops cannot be written as ONNX: ", list);

  writeSources(graph, kept, query.sources, oldInputs, main, tensors.initializers);
  std::set<ValueId> written;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!written.insert(outputs[i]).second) continue;
    const Wire named{&emitter, nameIn(graph, outputs[i])};
    if (results[i].name != named.name) emitter.addNode("Identity", {results[i]}, {named});
    declareOuter(graph, outputs[i], oldOutputs.find(outputs[i]), *main.add_output());
  }
  const Versions versions = emitter.needsBlocks ? kVersionsWithBlocks : kUsualVersions;
  model.set_ir_version(versions.format);
  model.add_opset_import()->set_version(versions.opset);
  return tensors;
}

}  // namespace
}  // namespace tapeless::onnx::writing

void tapeless::writeOnnx(const Graph& graph, const ValueIds& outputs, const ByteSink& sink) {
  onnx::ModelProto model = onnx::interfaceOf(graph);
  model.set_producer_name("tapeless");
  const auto tensors = onnx::writing::writeGraph(graph, outputs, model);
  onnx::writing::writeModel(std::move(model), tensors, sink);
}
