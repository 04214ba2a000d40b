#include "graph/passes/rebuild.h"

#include <algorithm>

#include "graph/control/branch_ops.h"
#include "graph/dependencies.h"
#include "tapeless/graph/op_adapter.h"

namespace tapeless {

Rebuilder::Rebuilder(const Program& source, std::span<const TensorType> inputTypes)
    : source_(source) {
  map(kNoValue, kNoValue);
  for (size_t i = 0; i < source.inputs.size(); ++i) {
    const Value& input = from().value(source.inputs[i]);
    map(source.inputs[i],
        result_.addInput(inputTypes.empty() ? input.type : inputTypes[i], input.name));
  }
}

std::vector<NodeId> Rebuilder::neededNodes() const {
  return tapeless::neededNodes(from(), source_.roots(),
                               [&](ValueId id) { return copies_.find(id) != nullptr; });
}

ValueId Rebuilder::copyOf(ValueId original) {
  if (const ValueId* known = copies_.find(original)) return *known;
  return copies_[original] = to().addLeaf(from().value(original));
}

ValueIds Rebuilder::copiesOf(ValueIds originals) {
  for (ValueId& id : originals) id = copyOf(id);
  return originals;
}

ValueIds Rebuilder::keep(const Node& node, ValueId guard) {
  std::vector<TensorType> types;
  for (const ValueId output : node.outputs()) types.push_back(from().type(output));
  return to().appendNode(node.op, copiesOf(node.inputs), std::move(types), guard);
}

void Rebuilder::raiseUnder(ValueId guard, const Error& error) {
  const CallScope noCall(to(), nullptr);  // The error has its context already.
  const OpPtr raise = makeOp(Raise::copyOf(error));
  addCheck(to().appendNode(raise, {}, {{DataType::BOOL, {}}}, guard)[0]);
}

void Rebuilder::visit(std::span<const NodeId> nodes, const Visitor& visitor) {
  for (const NodeId id : nodes) {
    const Node& node = from().node(id);
    const CallScope call(to(), node.call);
    const ValueIds outputs = visitor(*this, node);
    for (int32_t i = 0; i < node.outputCount; ++i) {
      copies_.orInsert(node.firstOutput + i, outputs[i]);
      if (outputs[i] != kNoValue) {
        to().setLabel(outputs[i], from().value(node.firstOutput + i).name);
      }
    }
  }
}

Program Rebuilder::finish() {
  const auto orZero = [&](ValueId original) {
    const ValueId copy = copyOf(original);
    if (copy != kNoValue) return copy;
    return to().addLeaf(Value::constant(NDArray::zeros({}, from().type(original).dtype)));
  };
  Program result = result_;
  for (const ValueId output : source_.outputs) result.outputs.push_back(orZero(output));
  if (source_.gate != kNoValue) result.gate = orZero(source_.gate);
  std::ranges::remove_copy(copiesOf(source_.checks), std::back_inserter(result.checks), kNoValue);
  for (const auto& [input, value] : source_.updates) {
    if (copyOf(value) != kNoValue) result.updates.push_back({input, copyOf(value)});
  }
  return result;
}

Program rebuild(const Program& program, const Rebuilder::Visitor& visitor) {
  Rebuilder rebuilder(program);
  rebuilder.visit(rebuilder.neededNodes(), visitor);
  return rebuilder.finish();
}

}  // namespace tapeless
