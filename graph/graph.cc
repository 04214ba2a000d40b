#include "tapeless/graph/graph.h"

#include <algorithm>
#include <atomic>
#include <new>

#include "graph/calls.h"
#include "graph/dependencies.h"
#include "graph/program.h"
#include "graph/weights.h"

namespace tapeless {

namespace {

void requireRoomFor(size_t values) {
  constexpr size_t kMostValues = size_t{1} << 30;
  if (values > kMostValues) throw ValueError("a graph can have at most ", kMostValues, " values");
}

}  // namespace

uint64_t uniqueId() {
  static std::atomic<uint64_t> next{1};
  return next++;
}

Graph::Graph() : weights_(std::make_unique<Weights>()) {}
Graph::~Graph() = default;

bool Graph::hasNode(bool (*isWanted)(const OpTraits&)) const {
  for (NodeId id = 0; id < nodeCount(); ++id) {
    if (isWanted(nodes_[id].op->traits())) return true;
  }
  return false;
}

const Node* Graph::producer(ValueId id) const {
  return values_[id].node == kNoNode ? nullptr : &nodes_[values_[id].node];
}

ValueIds Graph::sinks() const {
  std::vector<bool> isRead(values_.size());
  for (NodeId readerId = 0; readerId < nodeCount(); ++readerId) {
    const Node& reader = nodes_[readerId];
    if (value(reader.firstOutput).retired) continue;
    if (reader.op->traits().watchesInput) {
      isRead[reader.firstOutput] = true;
    } else {
      for (const ValueId input : reader.inputs) isRead[behindWatchers(*this, input)] = true;
    }
  }
  ValueIds unread;
  for (ValueId id = 0; id < valueCount(); ++id) {
    if (!isRead[id] && isNamed(id) && producer(id) != nullptr) {
      unread.push_back(id);
    }
  }
  return unread;
}

ValueId Graph::behindSwitches(ValueId id) const {
  return values_[id].switched == kNoValue ? id : values_[id].switched;
}

InferContext Graph::inferContext(std::span<const ValueId> inputs) const {
  std::vector<const Value*> values;
  values.reserve(inputs.size());
  for (const ValueId id : inputs) values.push_back(&values_[behindSwitches(id)]);
  return InferContext(std::move(values));
}

ValueId Graph::addLeaf(Value leaf) {
  requireRoomFor(values_.size() + 1);
  if (leaf.kind == VariableType::VARIABLE) {
    weights_->set(valueCount(), std::exchange(leaf.array, {}));
  }
  values_.add(std::move(leaf));
  return valueCount() - 1;
}

ValueIds Graph::addNode(const OpPtr& op, ValueIds inputs) {
  for (const ValueId id : inputs) requireLive(id);
  if (interceptor_) return interceptor_(op, std::move(inputs));
  std::vector<TensorType> types = op->infer(inferContext(inputs));
  return appendNode(op, std::move(inputs), std::move(types));
}

ValueIds Graph::appendNode(const OpPtr& op, ValueIds inputs, std::vector<TensorType> types,
                           ValueId guard) {
  for (const Attribute& attribute : op->attributes()) {
    const auto* subgraph = std::get_if<Subgraph>(&attribute.value);
    if (subgraph == nullptr) continue;
    const int depth = (*subgraph)->graph->nesting() + 1;
    if (depth > kMaxNesting) throw ValueError("loops cannot nest more than ", kMaxNesting, " deep");
    nesting_ = std::max(nesting_, depth);
  }
  requireRoomFor(values_.size() + types.size());
  constexpr int64_t kLongestKnownList = 1024;
  std::shared_ptr<const KnownInts> known;
  if (types.size() == 1 && types[0].dtype == DataType::INT64 &&
      !types[0].shape.hasUnknownDimension() && types[0].shape.rank() <= 1 &&
      types[0].shape.size() <= kLongestKnownList) {
    std::optional<KnownInts> list = op->knownInts(inferContext(inputs));
    if (list) known = std::make_shared<const KnownInts>(std::move(*list));
  }
  const bool isSwitch = types.size() == 2 && op->traits().kind == OpTraits::Kind::Switch;
  const ValueId switched = isSwitch ? behindSwitches(inputs[0]) : kNoValue;
  const bool watches = inputs.size() == 1 && op->traits().watchesInput;
  nodes_.add({op, std::move(inputs), valueCount(), static_cast<int32_t>(types.size()), currentCall,
              guard});
  try {
    for (TensorType& type : types) {
      values_.add(
          {.type = std::move(type), .node = nodeCount() - 1, .known = known, .switched = switched});
    }
    if (watches) watchers_.push_back(valueCount() - 1);
  } catch (const std::bad_alloc&) {
    while (valueCount() > nodes_[nodes_.size() - 1].firstOutput) values_.removeLast();
    nodes_.removeLast();
    throw;
  }
  return nodes_[nodes_.size() - 1].outputs();
}

void Graph::setName(ValueId id, const std::string& name) {
  requireLive(id);
  if (names_.find(name) == id) return;
  names_.requireFree(name);
  SharedName& current = values_[id].name;
  SharedName next = std::make_shared<std::string>(name);
  const bool wasNamed = isNamed(id);
  names_.insert(name, id);  // The last step that can fail.
  if (wasNamed) {
    names_.erase(*current);
    current->swap(*next);
  } else {
    current = std::move(next);
  }
}

void Graph::setLabel(ValueId id, const SharedName& name) {
  if (!values_[id].name) values_[id].name = name;
}

void Graph::retire(ValueId id) {
  Value& value = values_[id];
  value.retired = true;
  if (isNamed(id)) names_.erase(*value.name);
  std::erase(losses, id);
  std::erase(outputs, id);
}

void Graph::requireLive(ValueId id) const {
  if (!values_[id].retired) return;
  if (id < endOfEdits_ && isDerivative(*this, id)) {
    throw ValueError(values_[id].describe(),
                     " is a derivative from before an edit, or from inside a body. Build it again");
  }
  throw ValueError(values_[id].describe(),
                   " was made inside a loop's body or a call that failed, and does not exist "
                   "outside it. Return it from the body");
}

const NDArray& Graph::dataOf(ValueId id) const {
  return values_[id].kind == VariableType::VARIABLE ? weights_->at(id) : values_[id].array;
}

void Graph::replaceLeaf(ValueId id, VariableType kind, NDArray array) {
  const Value before = values_[id];
  const bool isVariable = kind == VariableType::VARIABLE;
  values_[id].kind = kind;
  values_[id].array = isVariable ? NDArray() : array;
  try {
    if (before.kind == VariableType::CONSTANT) requireShapesUnchanged(id);
    if (isVariable) weights_->set(id, std::move(array));
  } catch (...) {
    values_[id] = before;
    throw;
  }
  if (!isVariable) weights_->erase(id);
  revision_ = uniqueId();
}

void Graph::supersede(const ValueIds& originals) {
  const ValueId firstCopy = valueCount() - static_cast<ValueId>(originals.size());
  const auto originalOf = [&](ValueId id) {
    return id < firstCopy ? id : originals[id - firstCopy];
  };
  std::vector<bool> isReplaced(values_.size());
  for (const ValueId id : originals) isReplaced[id] = true;
  BlockList<Node> nodes;
  for (NodeId id = 0; id < nodeCount(); ++id) {
    Node node = nodes_[id];
    if (isReplaced[node.firstOutput]) continue;
    node.firstOutput = originalOf(node.firstOutput);
    std::ranges::transform(node.inputs, node.inputs.begin(), originalOf);
    nodes.add(std::move(node));
  }

  // Nothing fails from here on.
  nodes_ = std::move(nodes);
  for (; valueCount() > firstCopy; values_.removeLast()) {
    Value& copy = values_[valueCount() - 1];
    Value& original = values_[originalOf(valueCount() - 1)];
    original.type = std::move(copy.type);
    original.known = std::move(copy.known);
    original.switched = originalOf(copy.switched);
  }
  for (NodeId id = 0; id < nodeCount(); ++id) {
    for (int32_t i = 0; i < nodes_[id].outputCount; ++i) {
      values_[nodes_[id].firstOutput + i].node = id;
    }
  }
  std::erase_if(watchers_, [&](ValueId id) { return id >= firstCopy; });
  liveness = nullptr;
  endOfEdits_ = valueCount();
  revision_ = uniqueId();
}

void Graph::takeDataTypesOf(const Graph& twin, const ValueIds& counterparts) {
  for (ValueId id = 0; id < valueCount(); ++id) {
    Value& value = values_[id];
    if (value.retired) continue;
    const ValueId other = counterparts[id];
    if (value.node != kNoNode) nodes_[value.node].op = twin.producer(other)->op;
    if (value.type.dtype == twin.type(other).dtype) continue;
    value.type.dtype = twin.type(other).dtype;
    if (value.kind == VariableType::VARIABLE) {
      weights_->set(id, twin.dataOf(other));
    } else {
      weights_->erase(id);
      value.array = twin.dataOf(other);
    }
  }
  revision_ = uniqueId();
}

void Graph::requireShapesUnchanged(ValueId edited) const {
  for (NodeId readerId = 0; readerId < nodeCount(); ++readerId) {
    const Node& reader = nodes_[readerId];
    const auto isEdited = [&](ValueId id) { return behindSwitches(id) == edited; };
    if (std::ranges::none_of(reader.inputs, isEdited) || value(reader.firstOutput).retired) {
      continue;
    }
    const InferContext context = inferContext(reader.inputs);
    const Value& first = value(reader.firstOutput);
    try {
      const std::vector<TensorType> types = reader.op->infer(context);
      const auto typeOf = [&](ValueId id) { return type(id); };
      if (!std::ranges::equal(types, reader.outputs(), {}, {}, typeOf) ||
          (first.known && reader.op->knownInts(context) != *first.known)) {
        throw ValueError("shapes were inferred from the value of ", value(edited).describe(),
                         ", so it cannot change. Use a placeholder for a value that varies");
      }
    } catch (Error& error) {
      reader.explain(error);
      throw;
    }
  }
}

}  // namespace tapeless
