#include "serialization/onnx/scope.h"

#include <algorithm>
#include <utility>

#include "graph/interpreter/interpreter.h"

namespace tapeless::onnx {
namespace {

/// Whether such an op means nothing to branches, gradients or a run beyond the value that it gives.
bool onlyComputes(OpTraits::Kind kind) {
  using enum OpTraits::Kind;
  return kind == Opaque || kind == Elementwise || kind == Cast || kind == Reduce ||
         kind == Reshape || kind == Broadcast || kind == Permute;
}

/// While it lives, small results of literals are literals. Models compute their shapes and axes
/// with ordinary ops, and this makes those known while building.
class LiteralFolder {
 public:
  LiteralFolder(Graph& graph, int64_t mostValues)
      : graph_(graph),
        mostValues_(mostValues),
        outer_(graph.exchangeInterceptor(
            [this](const OpPtr& op, ValueIds inputs) { return add(op, std::move(inputs)); })) {}
  ~LiteralFolder() { graph_.exchangeInterceptor(std::move(outer_)); }
  LiteralFolder(const LiteralFolder&) = delete;
  LiteralFolder& operator=(const LiteralFolder&) = delete;

 private:
  ValueIds add(const OpPtr& op, ValueIds inputs) {
    if (graph_.valueCount() > mostValues_) throw ValueError("the model expands to too many nodes");
    ValueIds literals;
    for (const NDArray& array : fold(op, inputs)) {
      literals.push_back(graph_.addLeaf(Value::constant(array.contiguous())));
    }
    if (!literals.empty()) return literals;
    if (outer_) return outer_(op, std::move(inputs));
    std::vector<TensorType> types = op->infer(graph_.inferContext(inputs));
    return graph_.appendNode(op, std::move(inputs), std::move(types));
  }

  std::vector<NDArray> fold(const OpPtr& op, const ValueIds& inputs) const {
    constexpr int64_t kLargest = 1024;
    const auto isSmall = [](const TensorType& type) {
      return !type.shape.hasUnknownDimension() && type.shape.size() <= kLargest;
    };
    std::vector<Value> values;
    for (const ValueId id : inputs) {
      if (!graph_.value(id).isLiteral() || !isSmall(graph_.type(id))) return {};
      values.push_back(graph_.value(id));
    }
    const OpTraits traits = op->traits();
    if (values.empty() || !onlyComputes(traits.kind) || traits.isUnbounded || traits.isCostly ||
        !std::ranges::all_of(op->infer(graph_.inferContext(inputs)), isSmall)) {
      return {};
    }
    try {
      return evaluateOp(op, values, {});
    } catch (const Error&) {
      return {};  // It is for a run that gets there to throw.
    }
  }

  Graph& graph_;
  int64_t mostValues_;
  Graph::Interceptor outer_;
};

}  // namespace

const Repeated<TensorProto>& initializersOf(const GraphProto& body) {
  if (!body.sparse_initializer().empty()) throw ValueError("sparse weights are not supported");
  return body.initializer();
}

void Scope::define(std::string_view name, V value) {
  if (!values_.emplace(name, value).second) throw ValueError("'", name, "' is defined twice");
}

SDVariable Scope::at(std::string_view name) const {
  for (const Scope* scope = this; scope != nullptr; scope = scope->outer_) {
    const auto found = scope->values_.find(name);
    if (found != scope->values_.end()) return found->second;
  }
  throw ValueError("'", name, "' is used, but never defined");
}

void Scope::spend(int64_t cost) const {
  import_.costLeft -= cost;
  if (import_.costLeft < 0) throw ValueError("the model expands to too many nodes");
}

Scope Scope::nested(int64_t names) const {
  constexpr int64_t kNamesLikeANode = 16;
  spend(names / kNamesLikeANode);
  if (depth_ == kDeepestScope) throw ValueError("graphs and functions nest too deeply");
  Scope inner(import_);
  inner.opset_ = opset_;
  inner.depth_ = depth_ + 1;
  return inner;
}

Value Scope::leafOf(const TensorProto& tensor) const {
  Value leaf = Value::constant(read(tensor));
  if (isFloating(leaf.type.dtype) && leaf.type.shape.rank() > 0 &&
      !import_.survey.settings.contains(&tensor) && !isMask(leaf.array)) {
    leaf.kind = VariableType::VARIABLE;
  }
  return leaf;
}

SDVariable Scope::addWeight(const TensorProto& tensor) const {
  const bool isPacked = holdsNibbles(tensor);
  const SDVariable weight(
      graph(), graph().addLeaf(isPacked ? Value::constant(import_.tensors.read(tensor, true))
                                        : leafOf(tensor)));
  if (isPacked) {
    quantizedValues().nibbles[weight.id()] = {List(tensor.dims().begin(), tensor.dims().end()),
                                              tensor.data_type() == kSignedNibbleCode};
  } else if (!isFloating(weight.dataType()) && weight.getShape().rank() <= 1) {
    return weight;  // Sizes and axes are literals.
  }
  // Inner graphs may use one name for several values.
  NameTable& names = graph().names();
  const bool isFree = depth_ == 0 || names.find(tensor.name()) == kNoValue;
  graph().setName(weight.id(), isFree ? tensor.name() : names.generate(tensor.name()));
  return import_.weights[&tensor] = weight;
}

void Scope::addInitializer(const TensorProto& tensor) {
  const auto known = import_.weights.find(&tensor);
  define(tensor.name(), known != import_.weights.end() ? known->second : addWeight(tensor));
}

Vars Scope::inputsOf(const NodeProto& node) const {
  Vars inputs;
  for (const std::string& name : node.input()) {
    inputs.push_back(name.empty() ? SDVariable() : at(name));
  }
  return inputs;
}

AttributeMap Scope::attributesOf(const NodeProto& node) const {
  AttributeMap attributes;
  for (const AttributeProto& attribute : node.attribute()) {
    const AttributeProto* value = &attribute;
    if (!attribute.ref_attr_name().empty()) {
      if (callerAttributes_ == nullptr) throw ValueError("only a function can refer to attributes");
      const auto given = callerAttributes_->find(attribute.ref_attr_name());
      if (given == callerAttributes_->end()) continue;
      value = given->second;
    }
    if (!attributes.emplace(attribute.name(), value).second) {
      throw ValueError("the attribute '", attribute.name(), "' is given twice");
    }
  }
  return attributes;
}

void Scope::addNodes(const Repeated<NodeProto>& nodes) {
  const LiteralFolder folder(graph(), import_.mostValues);
  const auto [order, isNew] = import_.orders.try_emplace(&nodes);
  if (isNew) order->second = inRunningOrder(nodes);
  for (const NodeProto* node : order->second) addNode(*node);
}

Vars Scope::lower(const NodeProto& node) {
  // The survey has not seen a graph that reaches a function as an attribute's default.
  const Lowering* lowering = findLowering(node);
  if (lowering == nullptr) throw ValueError("the op is not supported");
  const auto apply = [&](const Vars& inputs) {
    OnnxNode reader(*this, node, inputs);
    Vars results = applyLowering(*lowering, reader);
    reader.requireAllAsked();
    return results;
  };
  const Vars inputs = inputsOf(node);
  quantizedValues().requireReadable(node.op_type(), inputs);
  Vars results = apply(inputs);
  roundings().follow(node.op_type(), inputs, results, apply);
  return results;
}

void Scope::addNode(const NodeProto& node) {
  const auto call = std::make_shared<Call>(Call{node.op_type()});
  const CallScope inCall(graph(), call);
  const ValueId firstNew = graph().valueCount();
  try {
    if (node.output_size() > 0) call->result = std::make_shared<std::string>(node.output(0));
    spend(costOf(node, attributesOf(node)));
    for (const SDVariable& input : inputsOf(node)) {
      if (input.isNull() || input.name().empty()) continue;
      call->arguments.push_back(graph().value(input.id()).name);
    }
    const FunctionProto* function = import_.survey.functionOf(node);
    Vars results = function != nullptr ? callFunction(*function, node) : lower(node);
    results.resize(node.output_size());
    for (int i = 0; i < node.output_size(); ++i) {
      if (node.output(i).empty()) continue;
      if (results[i].isNull()) throw ValueError("output ", i, " is not supported");
      define(node.output(i), published(results[i], node.output(i), firstNew));
    }
  } catch (Error& error) {
    call->explain(error);
    throw;
  }
}

/// What later nodes see of a result.
SDVariable Scope::published(SDVariable result, const std::string& name, ValueId firstNew) const {
  if (graph().value(result.id()).isLiteral()) return result;
  if (result.dataType() == DataType::INT64) {
    const std::optional<NDArray> known = knownValue(result);
    if (known && known->rank() <= 1) return result.sd().constant(*known);
  }
  if (depth_ > 0) return result;
  if (result.id() < firstNew || !result.name().empty()) {
    const SDVariable original = std::exchange(result, result.sd().identity(result));
    roundings().share(original, result);
  }
  graph().setName(result.id(), name);
  return result;
}

Vars Scope::callGraph(const GraphProto& body, const Vars& arguments) const {
  Scope inner = nested(int64_t{body.input_size()} + body.output_size() + body.initializer_size());
  inner.outer_ = this;
  inner.callerAttributes_ = callerAttributes_;
  if (body.input_size() != std::ssize(arguments)) {
    throw ValueError("its graph takes ", body.input_size(), " inputs, not ", arguments.size());
  }
  for (int i = 0; i < body.input_size(); ++i) inner.define(body.input(i).name(), arguments[i]);
  for (const TensorProto& tensor : initializersOf(body)) inner.addInitializer(tensor);
  inner.addNodes(body.node());
  Vars results;
  for (const ValueInfoProto& output : body.output()) {
    results.push_back(inner.at(output.name()));
    if (results.back().isNull()) throw ValueError("'", output.name(), "' was left out");
  }
  quantizedValues().requireReadable({}, results);
  return results;
}

Vars Scope::callFunction(const FunctionProto& function, const NodeProto& node) const {
  AttributeMap attributes = attributesOf(node);
  for (const AttributeProto& fallback : function.default_attribute()) {
    attributes.emplace(fallback.name(), &fallback);
  }
  Scope inner = nested(std::ssize(attributes) + function.input_size() + function.output_size());
  inner.opset_ = standardOpset(function.opset_import(), import_.survey.opset);
  inner.callerAttributes_ = &attributes;
  Vars arguments = inputsOf(node);
  if (std::ssize(arguments) > function.input_size()) throw ValueError("it has too many inputs");
  arguments.resize(function.input_size());
  for (int i = 0; i < function.input_size(); ++i) inner.define(function.input(i), arguments[i]);
  inner.addNodes(function.node());
  Vars results;
  for (const std::string& output : function.output()) results.push_back(inner.at(output));
  return results;
}

}  // namespace tapeless::onnx
