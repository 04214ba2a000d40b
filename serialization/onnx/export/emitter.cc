#include "serialization/onnx/export/emitter.h"

#include <algorithm>
#include <utility>

#include "tapeless/core/errors.h"

namespace tapeless::onnx::writing {
namespace {

void writeSetting(const Setting& setting, AttributeProto& out) {
  out.set_name(std::string(setting.name));
  const auto mark = [&](AttributeKind kind) { out.set_type(static_cast<int32_t>(kind)); };
  if (const auto* integer = std::get_if<int64_t>(&setting.value)) {
    mark(AttributeKind::Integer);
    out.set_i(*integer);
  } else if (const auto* real = std::get_if<double>(&setting.value)) {
    mark(AttributeKind::Real);
    out.set_f(static_cast<float>(*real));
  } else if (const auto* text = std::get_if<std::string_view>(&setting.value)) {
    mark(AttributeKind::Text);
    out.set_s(std::string(*text));
  } else if (const auto* list = std::get_if<List>(&setting.value)) {
    mark(AttributeKind::Integers);
    for (const int64_t value : *list) out.add_ints(value);
  } else {
    mark(AttributeKind::Graph);
    out.mutable_g()->Swap(std::get<GraphProto*>(setting.value));
  }
}

void writeConstant(const std::string& name, const NDArray& array, GraphProto& graph) {
  NodeProto& node = *graph.add_node();
  node.set_op_type("Constant");
  node.add_output(name);
  AttributeProto& value = *node.add_attribute();
  value.set_name("value");
  value.set_type(static_cast<int32_t>(AttributeKind::Tensor));
  writeTensor(array, *value.mutable_t());
}

void declare(const std::string& name, const TensorType& type, ValueInfoProto& out) {
  out.set_name(name);
  TensorTypeProto& tensor = *out.mutable_type()->mutable_tensor_type();
  tensor.set_elem_type(codeOfDataType(type.dtype));
  if (type.shape.isUnknown()) return;
  ShapeProto& shape = *tensor.mutable_shape();
  for (const int64_t size : type.shape.dims()) {
    DimensionProto& dimension = *shape.add_dim();
    if (size != Shape::kUnknown) dimension.set_dim_value(size);
  }
}

}  // namespace

Wire Emitter::fresh(std::string_view hint, DataType dtype) {
  std::string name(hint);
  while (!names_.insert(name).second) name = message(name, "_", names_.size());
  return {this, name, dtype};
}

Wire Emitter::constant(const NDArray& array) {
  constexpr int64_t kLargestRepeated = 16;
  if (array.size() <= kLargestRepeated) return {this, "", array.dataType(), array};
  const Wire wire = fresh("constant", array.dataType());
  constants_[wire.name] = array;
  unwritten_.insert(wire.name);
  return wire;
}

std::optional<NDArray> Emitter::dataOf(W wire) const {
  const auto found = constants_.find(wire.name);
  return found == constants_.end() ? wire.constant : found->second;
}

Wire Emitter::nibbles(const NDArray& bytes, const Shape& shape) {
  const Wire wire = fresh("nibbles", DataType::UINT8);
  tensors_.nibbles.push_back({wire.name, bytes, shape});
  needsBlocks = true;
  return wire;
}

std::string Emitter::nameOf(W wire) {
  if (unwritten_.erase(wire.name) > 0) {
    tensors_.constants.emplace_back(wire.name, constants_.at(wire.name));
  }
  if (!wire.constant) return wire.name;
  const std::string name = fresh("constant", wire.dtype).name;
  writeConstant(name, *wire.constant, *target_);
  return name;
}

void Emitter::addNode(std::string_view op, const Wires& inputs, const Wires& outputs,
                      const Settings& settings) {
  NodeProto node;
  node.set_op_type(std::string(op));
  for (const Wire& input : inputs) node.add_input(nameOf(input));
  for (const Wire& output : outputs) node.add_output(output.name);
  for (const Setting& setting : settings) writeSetting(setting, *node.add_attribute());
  *target_->add_node() = std::move(node);
}

GraphProto Emitter::subgraph(const std::vector<TensorType>& inputs,
                             const std::vector<TensorType>& results,
                             const std::function<Wires(const Wires&)>& body) {
  GraphProto graph;
  graph.set_name(fresh("graph", {}).name);
  Wires parameters;
  for (const TensorType& type : inputs) {
    declare(parameters.emplace_back(fresh("input", type.dtype)).name, type, *graph.add_input());
  }
  GraphProto* const outer = std::exchange(target_, &graph);
  ++depth_;
  try {
    const Wires given = body(parameters);
    // A graph's results must be its own.
    for (size_t i = 0; i < results.size(); ++i) {
      declare(op("Identity", {given[i]}).name, results[i], *graph.add_output());
    }
  } catch (...) {
    target_ = outer;
    --depth_;
    throw;
  }
  target_ = outer;
  --depth_;
  return graph;
}

Wires Emitter::branch(W condition, const std::vector<TensorType>& results,
                      const std::function<Wires()>& ifTrue, const std::function<Wires()>& ifFalse) {
  GraphProto whenTrue = subgraph({}, results, [&](const Wires& /*none*/) { return ifTrue(); });
  GraphProto whenFalse = subgraph({}, results, [&](const Wires& /*none*/) { return ifFalse(); });
  Wires outputs;
  for (const TensorType& type : results) outputs.push_back(fresh("If", type.dtype));
  addNode("If", {condition}, outputs, {{"then_branch", &whenTrue}, {"else_branch", &whenFalse}});
  return outputs;
}

Wire op(std::string_view name, const Wires& inputs, const Settings& settings) {
  return op(name, inputs.at(0).dtype, inputs, settings);
}

Wire op(std::string_view name, DataType result, const Wires& inputs, const Settings& settings) {
  Emitter& emitter = *inputs.at(0).emitter;
  const DataType given = inputs.at(name == "Where" ? 1 : 0).dtype;
  const DataType working = workingType(name, given);
  Wires operands = inputs;
  for (size_t i = name == "Where" ? 1 : 0; i < operands.size(); ++i) {
    if (operands[i].dtype == given) operands[i] = cast(operands[i], working);
  }
  const bool isTest = name.starts_with("Less");
  const Wire output = emitter.fresh(name, result == given && !isTest ? working : result);
  emitter.addNode(name, operands, {output}, settings);
  return cast(output, result);
}

Wire number(W like, Num value) {
  return like.emitter->constant(NDArray::full({}, like.dtype, value));
}

Wire cast(W x, DataType dtype) {
  return x.dtype == dtype ? x : op("Cast", dtype, {x}, {{"to", int64_t{codeOfDataType(dtype)}}});
}

Wire test(std::string_view name, const Wires& inputs) { return op(name, DataType::BOOL, inputs); }

Wire select(W condition, W ifTrue, W ifFalse) {
  return op("Where", ifTrue.dtype, {condition, ifTrue, ifFalse});
}

Wire productOrZero(W x, W y) {
  return select(test("Or", {equals(x, 0), equals(y, 0)}), number(x, 0), x * y);
}

Wire shapeOf(W x) { return op("Shape", DataType::INT64, {x}); }

Wire sizeAt(W x, int64_t axis) { return entry(shapeOf(x), axis); }

Wire entry(W list, int64_t i) {
  if (list.constant && i >= 0) return list.emitter->constant(list.constant->get({i}));
  return op("Gather", {list, list.emitter->integer(i)});
}

Wire join(const Wires& parts) {
  Wires vectors;
  for (const Wire& part : parts) vectors.push_back(flatten(part));
  return op("Concat", vectors, {{"axis", 0}});
}

Wire reshape(W x, W shape) { return op("Reshape", {x, shape}, {{"allowzero", 1}}); }

Wire flatten(W x) {
  if (x.constant) {
    return x.emitter->constant(x.constant->contiguous().withShape({x.constant->size()}));
  }
  return op("Reshape", {x, x.emitter->integers({-1})});
}

Wire unsqueeze(W x, const List& axes) {
  return axes.empty() ? x : op("Unsqueeze", {x, x.emitter->integers(axes)});
}

Wire transpose(W x, const List& order) {
  return std::ranges::is_sorted(order) ? x : op("Transpose", {x}, {{"perm", order}});
}

Wire reverse(W x, const List& axes) {
  if (axes.empty()) return x;
  const auto each = [&](int64_t value) { return x.emitter->integers(List(axes.size(), value)); };
  return op("Slice", {x, each(-1), each(-INT64_MAX), x.emitter->integers(axes), each(-1)});
}

Wire reduce(std::string_view reducer, W x, const List& axes, bool keepDims) {
  Wires inputs = {x};
  if (!axes.empty()) inputs.push_back(x.emitter->integers(axes));
  return op(reducer, inputs, {{"keepdims", keepDims ? 1 : 0}});
}

Wire numbered(W shape) {
  const Wire count = reduce("ReduceProd", join({shape, number(shape, 1)}), {}, false);
  return reshape(op("Range", {number(shape, 0), count, number(shape, 1)}), shape);
}

Wire scatterFlat(W x, W places, W updates, std::string_view reduction) {
  // ONNX Runtime combines no halves.
  const DataType dtype = reduction == "none" ? x.dtype : computeType(x.dtype);
  const Wire flat = op("ScatterElements",
                       {flatten(cast(x, dtype)), flatten(places), flatten(cast(updates, dtype))},
                       {{"reduction", reduction}});
  return reshape(cast(flat, x.dtype), shapeOf(x));
}

Wire operator+(W x, W y) { return op("Add", {x, y}); }
Wire operator-(W x, W y) { return op("Sub", {x, y}); }
Wire operator*(W x, W y) { return op("Mul", {x, y}); }
Wire operator/(W x, W y) { return op("Div", {x, y}); }
Wire operator+(W x, Num y) { return x + number(x, y); }
Wire operator-(W x, Num y) { return x - number(x, y); }
Wire operator*(W x, Num y) { return x * number(x, y); }
Wire operator/(W x, Num y) { return x / number(x, y); }
Wire operator<(W x, W y) { return test("Less", {x, y}); }
Wire operator<(W x, Num y) { return x < number(x, y); }
Wire equals(W x, Num y) { return test("Equal", {x, number(x, y)}); }

}  // namespace tapeless::onnx::writing
