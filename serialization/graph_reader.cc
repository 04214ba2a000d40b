// Loading builds the graph anew, so a file gets every check that building does.

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <map>
#include <system_error>
#include <utility>

#include "graph/program.h"
#include "graph/weights.h"
#include "serialization/graph_file.h"
#include "serialization/migrations.h"
#include "serialization/records.h"
#include "tapeless/ops/feeds.h"
#include "tapeless/ops/primitive.h"

namespace tapeless {
namespace {

template <class T>
using Repeated = google::protobuf::RepeatedPtrField<T>;
using Numbers = google::protobuf::RepeatedField<int32_t>;

class GraphReader {
 public:
  explicit GraphReader(const Records& records)
      : version_(records.version),
        structure_(records.structure),
        tensors_(records.tensors.begin(), records.tensors.end()) {}

  GraphFile read() {
    if (structure_.graphs().empty()) throw ValueError("it holds no graph");
    for (const file::Graph& graph : structure_.graphs()) {
      const bool isMain = &graph == &*structure_.graphs().rbegin();
      subgraphs_.push_back(std::make_shared<const Program>(readGraph(graph, isMain)));
    }
    GraphFile content{subgraphs_.back()->graph};
    Graph& graph = *content.graph;
    graph.outputs = subgraphs_.back()->outputs;
    const file::Graph& stored = *structure_.graphs().rbegin();
    for (const file::Annotation& annotation : stored.annotations()) {
      if (graph.annotations.emplace(annotation.key(), annotation.text()).second) continue;
      throw ValueError("there are two annotations '", annotation.key(), "'");
    }
    const file::RandomState& random = stored.random();
    graph.random->seed = random.seed();
    graph.random->initializations = random.initializations();
    graph.random->streams = random.streams();
    graph.random->runs = random.runs();
    for (const file::TrainerState& trainer : structure_.trainers()) {
      content.trainers.push_back(readTrainer(trainer, graph));
    }
    return content;
  }

 private:
  static ValueId checkedId(int32_t number, const Graph& graph) {
    if (number >= 0 && number < graph.valueCount()) return number;
    throw ValueError("it refers to value ", number, ", which does not come before it");
  }

  static ValueIds readList(const Numbers& numbers, const Graph& graph) {
    ValueIds ids;
    for (const int32_t number : numbers) ids.push_back(checkedId(number, graph));
    return ids;
  }

  /// Each has one owner, or training one variable would change another.
  NDArray takeTensor(uint32_t index) {
    std::optional<NDArray> tensor =
        index < tensors_.size() ? std::exchange(tensors_[index], {}) : std::nullopt;
    if (!tensor) throw ValueError("tensor ", index, " is missing, or is used twice");
    return *std::move(tensor);
  }

  Attribute::Value readValue(const file::Attribute& in) const {
    if (in.has_flag()) return in.flag();
    if (in.has_integer()) return int64_t{in.integer()};
    if (in.has_real()) return in.real();
    if (in.has_text()) return std::string(in.text());
    if (in.has_integers()) {
      return std::vector<int64_t>(in.integers().values().begin(), in.integers().values().end());
    }
    if (in.has_subgraph() && in.subgraph() < subgraphs_.size()) return subgraphs_[in.subgraph()];
    throw ValueError("the attribute '", in.name(), "' has no valid value");
  }

  Attributes readAttributes(const Repeated<file::Attribute>& list) const {
    Attributes attributes;
    for (const file::Attribute& in : list) attributes.push_back({in.name(), readValue(in)});
    return attributes;
  }

  Value readLeaf(const file::Leaf& in) {
    if (in.has_constant()) return Value::constant(takeTensor(in.constant()));
    if (in.has_variable()) {
      Value variable = Value::constant(takeTensor(in.variable()));
      variable.kind = VariableType::VARIABLE;
      requireType(variable, kFloating);
      return variable;
    }
    const file::Placeholder& placeholder = in.placeholder();
    const std::vector<int64_t> sizes(placeholder.shape().begin(), placeholder.shape().end());
    return Value::placeholder({parseDataType(placeholder.dtype()),
                               placeholder.unknown_rank() ? Shape::unknown() : Shape(sizes)});
  }

  static void setMaster(Graph& graph, ValueId id, const NDArray& master) {
    const Value& value = graph.value(id);
    const DataType dtype = value.type.dtype;
    if (value.kind != VariableType::VARIABLE || computeType(dtype) == dtype ||
        master.dataType() != DataType::FLOAT || master.castTo(dtype) != graph.dataOf(id)) {
      throw ValueError("the master copy of ", value.describe(), " does not round to it");
    }
    graph.weights().assign(id, master);
  }

  /// One shared name for each text, so that calls follow a later rename of their variables.
  SharedName shared(const std::string& text) {
    if (text.empty()) return nullptr;
    SharedName& name = names_[text];
    if (!name) name = std::make_shared<std::string>(text);
    return name;
  }

  void nameValue(Graph& graph, ValueId id, const std::string& text, bool isMain) {
    if (text.empty()) return;
    graph.setLabel(id, shared(text));
    if (!isMain) return;
    graph.names().requireFree(text);
    graph.names().insert(text, id);
  }

  std::shared_ptr<const Call> readCall(const file::Call& in) {
    Call call{in.builder(), shared(in.result())};
    for (const std::string& argument : in.arguments()) {
      if (!argument.empty()) call.arguments.push_back(shared(argument));
    }
    return std::make_shared<const Call>(std::move(call));
  }

  Program readGraph(const file::Graph& in, bool isMain) {
    Program program;
    Graph& graph = *program.graph;
    for (const file::Leaf& leaf : in.leaves()) {
      const ValueId id = graph.addLeaf(readLeaf(leaf));
      nameValue(graph, id, leaf.name(), isMain);
      if (leaf.has_master()) setMaster(graph, id, takeTensor(leaf.master()));
    }
    std::vector<std::shared_ptr<const Call>> calls;
    for (const file::Call& call : in.calls()) calls.push_back(readCall(call));
    for (const file::Node& node : in.nodes()) {
      const bool hasCall = node.has_call() && node.call() < calls.size();
      const CallScope scope(
          graph, hasCall ? calls[node.call()] : std::make_shared<const Call>(Call{node.op()}));
      try {
        const ValueIds inputs = readList(node.inputs(), graph);
        const OpPtr op = opRegistry().make(migratedOp(version_, node.op(), graph, inputs),
                                           readAttributes(node.attributes()));
        const ValueIds outputs = graph.addNode(op, inputs);
        if (std::ssize(outputs) != node.outputs_size()) {
          throw ValueError("it has ", outputs.size(), " outputs, not ", node.outputs_size());
        }
        for (int i = 0; i < node.outputs_size(); ++i) {
          nameValue(graph, outputs[i], node.outputs(i), isMain);
        }
      } catch (Error& error) {
        graph.currentCall->explain(error);
        throw;
      }
    }
    program.inputs = readList(in.inputs(), graph);
    program.outputs = readList(in.outputs(), graph);
    graph.losses = readList(in.losses(), graph);
    for (const ValueId loss : graph.losses) requireType(graph.value(loss), kFloating);
    if (!isMain) requireClosed(program);
    return program;
  }

  /// A subgraph's leaves are constants, and its inputs once each.
  static void requireClosed(const Program& program) {
    ValueIds open;
    for (ValueId id = 0; id < program.graph->valueCount(); ++id) {
      const VariableType kind = program.graph->value(id).kind;
      if (kind == VariableType::VARIABLE) throw ValueError("a subgraph has a variable of its own");
      if (kind == VariableType::PLACEHOLDER) open.push_back(id);
    }
    ValueIds inputs = program.inputs;
    std::ranges::sort(inputs);
    if (inputs != open) throw ValueError("a subgraph's inputs are not its placeholders");
  }

  TrainingState readTrainer(const file::TrainerState& in, const Graph& graph) {
    TrainingState trainer{in.name(), readAttributes(in.attributes())};
    for (const file::VariableList& list : in.lists()) {
      trainer.lists[list.name()] = readList(list.values(), graph);
    }
    for (const file::Slot& slot : in.slots()) {
      trainer.slots[{checkedId(slot.variable(), graph), slot.name()}] = takeTensor(slot.tensor());
    }
    for (const file::ListenerState& listener : in.listeners()) {
      trainer.listeners[listener.name()] = readListener(listener, graph);
    }
    return trainer;
  }

  ListenerState readListener(const file::ListenerState& in, const Graph& graph) {
    ListenerState state;
    for (const file::Slot& slot : in.arrays()) {
      state.arrays[slot.name()] = takeTensor(slot.tensor());
    }
    for (const file::Slot& slot : in.best_weights()) {
      const ValueId id = checkedId(slot.variable(), graph);
      requireSuits(graph.value(id), state.bestWeights[id] = takeTensor(slot.tensor()),
                   "the best value of ");
    }
    return state;
  }

  uint32_t version_;
  const file::File& structure_;
  std::vector<std::optional<NDArray>> tensors_;
  std::vector<Subgraph> subgraphs_;
  std::map<std::string, SharedName> names_;
};

GraphFile build(const Records& records) {
  requireBoundedSize(records.structure);
  try {
    return GraphReader(records).read();
  } catch (const Error& error) {
    throw FileError("the graph in it cannot be built: ", error.what());
  }
}

}  // namespace

GraphFile readGraphFile(std::istream& in) {
  try {
    return build(readRecords(in));
  } catch (Error& error) {
    error.addContext("cannot load a graph from the stream");
    throw;
  }
}

GraphFile readGraphFile(const std::filesystem::path& path) {
  try {
    std::error_code ignored;
    if (std::filesystem::is_directory(path, ignored)) throw FileError("it is a folder");
    std::ifstream in(path, std::ios::binary);
    if (!in) throw FileError(std::generic_category().message(errno));
    const Records records = readRecords(in);
    if (in.peek() != std::istream::traits_type::eof()) {
      throw FileError("the file is damaged: there are bytes after its end");
    }
    return build(records);
  } catch (Error& error) {
    error.addContext(message("cannot load '", path.string(), "'"));
    throw;
  }
}

}  // namespace tapeless
