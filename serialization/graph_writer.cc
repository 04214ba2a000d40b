#include <map>
#include <ostream>
#include <variant>

#include <absl/strings/escaping.h>

#include "graph/program.h"
#include "graph/weights.h"
#include "serialization/graph_file.h"
#include "serialization/records.h"
#include "tapeless/ops/primitive.h"

namespace tapeless {
namespace {

template <class T>
using Repeated = google::protobuf::RepeatedPtrField<T>;
using Numbers = google::protobuf::RepeatedField<int32_t>;

std::string textOf(const SharedName& name) { return name ? *name : ""; }

class GraphWriter {
 public:
  explicit GraphWriter(const GraphFile& content) : content_(content) {
    const Graph& graph = *content.graph;
    const ValueIds numbers = writeGraph(graph, {}, graph.outputs);
    file::Graph& written = *records_.structure.mutable_graphs()->rbegin();
    writeAnnotations(graph, written);
    file::RandomState& random = *written.mutable_random();
    random.set_seed(graph.random->seed);
    random.set_initializations(graph.random->initializations);
    random.set_streams(graph.random->streams);
    random.set_runs(graph.random->runs);
    for (const TrainingState& trainer : content.trainers) writeTrainer(trainer, numbers);
    requireBoundedSize(records_.structure);
  }

  const Records& records() const { return records_; }

 private:
  static void writeList(const ValueIds& ids, const ValueIds& numbers, Numbers& out) {
    for (const ValueId id : ids) out.Add(numbers[id]);
  }

  static void writeAnnotations(const Graph& graph, file::Graph& out) {
    for (const auto& [key, text] : graph.annotations) {
      if (!isValidUtf8(key) || !isValidUtf8(text)) {
        throw ValueError("the annotation '", absl::CHexEscape(key), "' is not valid UTF-8");
      }
      file::Annotation& annotation = *out.add_annotations();
      annotation.set_key(key);
      annotation.set_text(text);
    }
  }

  uint32_t addTensor(const NDArray& array) {
    records_.tensors.push_back(array);
    return static_cast<uint32_t>(records_.tensors.size() - 1);
  }

  uint32_t addSubgraph(const Program& program) {
    if (!subgraphs_.contains(&program)) {
      writeGraph(*program.graph, program.inputs, program.outputs);
      subgraphs_[&program] = records_.structure.graphs_size() - 1;
    }
    return subgraphs_[&program];
  }

  void writeAttributes(const Attributes& attributes, Repeated<file::Attribute>& list) {
    for (const auto& [name, value] : attributes) {
      file::Attribute& out = *list.Add();
      out.set_name(name);
      if (const auto* flag = std::get_if<bool>(&value)) out.set_flag(*flag);
      if (const auto* integer = std::get_if<int64_t>(&value)) out.set_integer(*integer);
      if (const auto* real = std::get_if<double>(&value)) out.set_real(*real);
      if (const auto* text = std::get_if<std::string>(&value)) out.set_text(*text);
      if (const auto* body = std::get_if<Subgraph>(&value)) out.set_subgraph(addSubgraph(**body));
      if (const auto* integers = std::get_if<std::vector<int64_t>>(&value)) {
        out.mutable_integers()->mutable_values()->Add(integers->begin(), integers->end());
      }
    }
  }

  void writeVariable(const Graph& graph, ValueId id, file::Leaf& out) {
    if (const auto given = content_.weights.find(id); given != content_.weights.end()) {
      out.set_variable(addTensor(given->second));
      return;
    }
    const NDArray& array = graph.dataOf(id);
    out.set_variable(addTensor(array));
    const auto master = graph.weights().masters().find(id);
    if (content_.withMasters && master != graph.weights().masters().end() &&
        master->second != array.castTo(DataType::FLOAT) &&
        master->second.castTo(array.dataType()) == array) {
      out.set_master(addTensor(master->second));
    }
  }

  void writeLeaf(const Graph& graph, ValueId id, file::Leaf& out) {
    const Value& value = graph.value(id);
    if (value.kind == VariableType::VARIABLE) {
      writeVariable(graph, id, out);
    } else if (value.kind == VariableType::CONSTANT) {
      out.set_constant(addTensor(value.array));
    } else {
      const auto& [dtype, shape] = value.type;
      file::Placeholder& placeholder = *out.mutable_placeholder();
      placeholder.set_dtype(message(dtype));
      placeholder.set_unknown_rank(shape.isUnknown());
      for (int64_t axis = 0; axis < shape.rank(); ++axis) placeholder.add_shape(shape[axis]);
    }
  }

  static void writeCall(const Call& call, file::Call& out) {
    out.set_builder(call.builder);
    out.set_result(textOf(call.result));
    for (const SharedName& argument : call.arguments) out.add_arguments(*argument);
  }

  /// Gives the number that each value has in the file.
  ValueIds writeGraph(const Graph& graph, const ValueIds& inputs, const ValueIds& outputs) {
    // A subgraph's names are for messages alone. In the user's graph such names are left out.
    const auto nameOf = [&](ValueId id) {
      return !graph.host || graph.isNamed(id) ? textOf(graph.value(id).name) : "";
    };
    auto& out = records_.messages.make<file::Graph>();
    ValueIds numbers(graph.valueCount(), kNoValue);
    int32_t next = 0;
    for (ValueId id = 0; id < graph.valueCount(); ++id) {
      if (graph.value(id).retired || graph.value(id).node != kNoNode) continue;
      numbers[id] = next++;
      file::Leaf& leaf = *out.add_leaves();
      leaf.set_name(nameOf(id));
      writeLeaf(graph, id, leaf);
    }
    std::map<const Call*, uint32_t> calls;
    for (NodeId id = 0; id < graph.nodeCount(); ++id) {
      const Node& node = graph.node(id);
      if (graph.value(node.firstOutput).retired) continue;
      if (!opRegistry().has(node.op->name())) {
        throw ValueError("the op '", node.op->name(),
                         "' could not be loaded again. Call registerOp");
      }
      file::Node& written = *out.add_nodes();
      written.set_op(std::string(node.op->name()));
      writeList(node.inputs, numbers, *written.mutable_inputs());
      writeAttributes(node.op->attributes(), *written.mutable_attributes());
      for (const ValueId output : node.outputs()) {
        numbers[output] = next++;
        written.add_outputs(nameOf(output));
      }
      if (!node.call) continue;
      const auto [entry, isNew] = calls.emplace(node.call.get(), out.calls_size());
      if (isNew) writeCall(*node.call, *out.add_calls());
      written.set_call(entry->second);
    }
    writeList(inputs, numbers, *out.mutable_inputs());
    writeList(outputs, numbers, *out.mutable_outputs());
    writeList(graph.losses, numbers, *out.mutable_losses());
    records_.structure.mutable_graphs()->AddAllocated(&out);
    return numbers;
  }

  void writeTrainer(const TrainingState& trainer, const ValueIds& numbers) {
    file::TrainerState& out = *records_.structure.add_trainers();
    out.set_name(trainer.name);
    writeAttributes(trainer.attributes, *out.mutable_attributes());
    for (const auto& [name, ids] : trainer.lists) {
      file::VariableList& list = *out.add_lists();
      list.set_name(name);
      writeList(ids, numbers, *list.mutable_values());
    }
    for (const auto& [key, array] : trainer.slots) {
      writeSlot(numbers[key.first], key.second, array, *out.add_slots());
    }
    for (const auto& [name, state] : trainer.listeners) {
      requireValidName(name);
      file::ListenerState& listener = *out.add_listeners();
      listener.set_name(name);
      for (const auto& [key, array] : state.arrays) {
        requireValidName(key);
        writeSlot(0, key, array.contiguous(), *listener.add_arrays());
      }
      for (const auto& [id, array] : state.bestWeights) {
        writeSlot(numbers[id], "", array, *listener.add_best_weights());
      }
    }
  }

  void writeSlot(int32_t variable, const std::string& name, const NDArray& array, file::Slot& out) {
    out.set_variable(variable);
    out.set_name(name);
    out.set_tensor(addTensor(array));
  }

  const GraphFile& content_;
  Records records_;
  std::map<const Program*, uint32_t> subgraphs_;
};

}  // namespace

void writeGraphFile(const GraphFile& content, const std::filesystem::path& path) {
  writeFileAtomically(
      path, [&](const ByteSink& sink) { writeRecords(GraphWriter(content).records(), sink); });
}

void writeGraphFile(const GraphFile& content, std::ostream& out) {
  writeRecords(GraphWriter(content).records(), [&](std::string_view bytes) {
    out.write(bytes.data(), static_cast<std::streamsize>(bytes.size()));
  });
  if (!out.flush()) throw FileError("cannot write the graph: the stream failed");
}

}  // namespace tapeless
