#include "serialization/onnx/node.h"

#include <algorithm>

#include "ops/shape/permute.h"
#include "serialization/onnx/scope.h"

namespace tapeless::onnx {

std::optional<NDArray> knownValue(V x) {
  const InferContext c = x.graph().inferContext({{x.id()}});
  if (const NDArray* data = c.constant(0)) return *data;
  if (x.dataType() != DataType::INT64) return std::nullopt;
  const std::optional<List> known = c.ints(0);
  return known ? std::optional(NDArray::fromFlat(x.getShape(), *known)) : std::nullopt;
}

SDVariable settled(V x) {
  const std::optional<NDArray> known = knownValue(x);
  return known ? x.sd().constant(*known) : x;
}

OnnxNode::OnnxNode(Scope& scope, const NodeProto& proto, Vars inputs)
    : sd(scope.graph()),
      math(scope.graph()),
      nn(scope.graph()),
      opset(scope.opset()),
      scope_(scope),
      proto_(proto),
      op_(proto.op_type()),
      inputs_(std::move(inputs)),
      attributes_(scope.attributesOf(proto)) {}

bool OnnxNode::has(size_t input) {
  inputsAsked_ = std::max(inputsAsked_, input + 1);
  return input < inputs_.size() && !inputs_[input].isNull();
}

SDVariable OnnxNode::operator[](size_t input) {
  if (!has(input)) throw ValueError("input ", input, " is missing");
  return inputs_[input];
}

SDVariable OnnxNode::inputOrNull(size_t input) {
  return has(input) ? inputs_[input] : SDVariable();
}

void OnnxNode::setInput(size_t input, V value) {
  inputs_.resize(std::max(inputs_.size(), input + 1));
  inputs_[input] = value;
}

Vars OnnxNode::inputs(size_t first) {
  Vars list;
  for (size_t i = first; i < inputs_.size(); ++i) list.push_back((*this)[i]);
  return list;
}

NDArray OnnxNode::constant(size_t input) {
  const SDVariable x = (*this)[input];
  if (const std::optional<NDArray> value = knownValue(x)) return *value;
  throw UnknownValueError(x);
}

List OnnxNode::constantList(size_t input) {
  require((*this)[input], kIntegers);
  return constant(input).toVector<int64_t>();
}

List OnnxNode::listFrom(size_t input, std::string_view attribute) {
  return has(input) ? constantList(input) : integers(attribute, List());
}

const AttributeProto* OnnxNode::find(std::string_view name, AttributeKind kind, bool isRequired) {
  asked_.insert(name);
  const auto found = attributes_.find(name);
  if (found == attributes_.end()) {
    if (isRequired) throw ValueError("the attribute '", name, "' is missing");
    return nullptr;
  }
  if (found->second->type() == static_cast<int32_t>(kind)) return found->second;
  throw TypeError("the attribute '", name, "' is of the wrong kind");
}

int64_t OnnxNode::integer(std::string_view name, std::optional<int64_t> fallback) {
  const AttributeProto* found = find(name, AttributeKind::Integer, !fallback);
  return found != nullptr ? found->i() : fallback.value_or(0);
}

bool OnnxNode::flag(std::string_view name, bool fallback) {
  return integer(name, fallback ? 1 : 0) != 0;
}

double OnnxNode::real(std::string_view name, std::optional<double> fallback) {
  const AttributeProto* found = find(name, AttributeKind::Real, !fallback);
  return found != nullptr ? found->f() : static_cast<float>(fallback.value_or(0));
}

std::string OnnxNode::text(std::string_view name) {
  return find(name, AttributeKind::Text, true)->s();
}

std::string_view OnnxNode::choice(std::string_view name,
                                  std::initializer_list<std::string_view> options) {
  const AttributeProto* found = find(name, AttributeKind::Text, false);
  const auto* option = found == nullptr ? options.begin() : std::ranges::find(options, found->s());
  if (option != options.end()) return *option;
  throw ValueError("the ", name, " '", text(name), "' is not supported");
}

List OnnxNode::integers(std::string_view name, const std::optional<List>& fallback) {
  const AttributeProto* found = find(name, AttributeKind::Integers, !fallback);
  if (found == nullptr) return fallback.value_or(List());
  return {found->ints().begin(), found->ints().end()};
}

std::vector<double> OnnxNode::reals(std::string_view name) {
  const AttributeProto* found = find(name, AttributeKind::Reals, false);
  if (found == nullptr) return {};
  return {found->floats().begin(), found->floats().end()};
}

std::vector<std::string> OnnxNode::texts(std::string_view name) {
  const AttributeProto* found = find(name, AttributeKind::Texts, false);
  if (found == nullptr) return {};
  return {found->strings().begin(), found->strings().end()};
}

NDArray OnnxNode::tensor(std::string_view name) {
  return scope_.read(find(name, AttributeKind::Tensor, true)->t());
}

DataType OnnxNode::dataType(std::string_view name, std::optional<DataType> fallback) {
  return fallback && !hasAttribute(name) ? *fallback : dataTypeOfCode(integer(name));
}

Vars OnnxNode::call(std::string_view name, const Vars& arguments) {
  return scope_.callGraph(find(name, AttributeKind::Graph, true)->g(), arguments);
}

Vars OnnxNode::lowerAs(std::string_view op, Vars inputs) {
  OnnxNode other(scope_, proto_, std::move(inputs));
  other.op_ = op;
  other.opset = opset;
  Vars results = applyRuleOf(op, other);
  asked_.merge(other.asked_);
  return results;
}

QuantizedValues& OnnxNode::quantizedValues() const { return scope_.quantizedValues(); }

Roundings& OnnxNode::roundings() const { return scope_.roundings(); }

void OnnxNode::requireAllAsked() const {
  for (const auto& [name, attribute] : attributes_) {
    if (!asked_.contains(name)) throw ValueError("the attribute '", name, "' is not supported");
  }
  for (size_t i = inputsAsked_; i < inputs_.size(); ++i) {
    if (!inputs_[i].isNull()) throw ValueError("input ", i, " is not supported");
  }
}

SDVariable asScalar(V x) { return x.getShape().isScalar() ? x : x.sd().reshape(x, {}); }

SDVariable asDouble(V x) { return x.sd().castTo(x, DataType::DOUBLE); }

SDVariable entryOf(V list, int64_t i) { return list.sd().gather(list, list.sd().constant(i), 0); }

}  // namespace tapeless::onnx
