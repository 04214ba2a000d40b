#include "graph/graph_copier.h"

#include "graph/dependencies.h"

namespace tapeless {

/// Whether `original` needs no node to be copied for it.
bool GraphCopier::resolve(ValueId original) {
  if (const ValueId* known = copies_.find(original)) return *known != kNoValue;
  ValueId standIn = substitute_ ? substitute_(original) : kNoValue;
  const Value& value = from_.value(original);
  if (standIn == kNoValue && value.node == kNoNode) {
    if (value.kind != VariableType::CONSTANT) {
      throw ValueError("it depends on ", value.describe(), ", which is not one of its inputs");
    }
    Value constant = Value::constant(value.array);
    constant.name = value.name;
    standIn = to_.addLeaf(std::move(constant));
  }
  copies_[original] = standIn;
  return standIn != kNoValue;
}

ValueIds GraphCopier::copy(std::span<const ValueId> roots) {
  const auto copiesOf = [&](std::span<const ValueId> originals) {
    ValueIds ids;
    ids.reserve(originals.size());
    for (const ValueId original : originals) ids.push_back(copies_[original]);
    return ids;
  };
  for (const NodeId id : neededNodes(from_, roots, [&](ValueId v) { return resolve(v); })) {
    const Node& node = from_.node(id);
    const CallScope call(to_, node.call);
    ValueIds outputs;
    try {
      outputs = to_.addNode(node.op, copiesOf(node.inputs));
    } catch (Error& error) {
      node.explain(error);
      throw;
    }
    for (int32_t i = 0; i < node.outputCount; ++i) {
      ValueId& copy = copies_.orInsert(node.firstOutput + i, kNoValue);
      if (copy == kNoValue) copy = outputs[i];
      to_.setLabel(outputs[i], from_.value(node.firstOutput + i).name);
    }
  }
  return copiesOf(roots);
}

}  // namespace tapeless
