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
    constant.name = nameFor(value.name);
    standIn = to_.addLeaf(std::move(constant));
  }
  copies_[original] = standIn;
  return standIn != kNoValue;
}

void GraphCopier::keepWatchers(std::span<const ValueId> watchers) {
  for (const ValueId id : watchers) {
    if (!from_.value(id).retired) watchers_.emplace(from_.producer(id)->inputs[0], id);
  }
}

const SharedName& GraphCopier::nameFor(const SharedName& old) const {
  const auto found = names_.empty() ? names_.end() : names_.find(old.get());
  return found == names_.end() ? old : found->second;
}

std::shared_ptr<const Call> GraphCopier::callFor(const std::shared_ptr<const Call>& old) {
  if (names_.empty() || !old) return old;
  std::shared_ptr<const Call>& known = calls_[old.get()];
  if (known) return known;
  Call call = *old;
  call.result = nameFor(call.result);
  for (SharedName& argument : call.arguments) argument = nameFor(argument);
  const bool isSame = call.result == old->result && call.arguments == old->arguments;
  known = old;
  if (!isSame) known = std::make_shared<const Call>(std::move(call));
  return known;
}

/// All that read a watched value get the watcher's result.
ValueId GraphCopier::copyOf(ValueId original) {
  for (auto entry = watchers_.find(original); entry != watchers_.end() && entry->first == original;
       entry = watchers_.lower_bound(original)) {
    const ValueId watcher = watchers_.extract(entry).mapped();
    if (resolve(watcher)) continue;
    copyNode(*from_.producer(watcher), {copies_[original]});
    copies_[original] = copyOf(watcher);
  }
  return copies_[original];
}

ValueIds GraphCopier::copiesOf(std::span<const ValueId> originals) {
  ValueIds ids;
  ids.reserve(originals.size());
  for (const ValueId original : originals) ids.push_back(copyOf(original));
  return ids;
}

void GraphCopier::copyNode(const Node& node, ValueIds inputs) {
  const CallScope call(to_, callFor(node.call));
  try {
    const ValueIds outputs = to_.addNode(node.op, std::move(inputs));
    for (int32_t i = 0; i < node.outputCount; ++i) {
      const Value& original = from_.value(node.firstOutput + i);
      const Shape& shape = to_.type(outputs[i]).shape;
      if (keepsShapes_ && unifyShapes(shape, original.type.shape) != shape) {
        throw ValueError("the shape ", original.type.shape, " was inferred from what has changed, ",
                         "and would become ", shape, ". Use a placeholder for a value that varies");
      }
      ValueId& copy = copies_.orInsert(node.firstOutput + i, kNoValue);
      if (copy == kNoValue) copy = outputs[i];
      to_.setLabel(outputs[i], nameFor(original.name));
    }
  } catch (Error& error) {
    node.explain(error);
    throw;
  }
}

ValueIds GraphCopier::copy(std::span<const ValueId> roots) {
  for (const NodeId id : neededNodes(from_, roots, [&](ValueId v) { return resolve(v); })) {
    const Node& node = from_.node(id);
    ValueIds inputs = copiesOf(node.inputs);
    const bool hasWatched = node.outputCount == 1 && copies_[node.firstOutput] != kNoValue;
    if (!hasWatched) copyNode(node, std::move(inputs));
  }
  return copiesOf(roots);
}

}  // namespace tapeless
