#include "ops/composing/substitution.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>

#include "graph/calls.h"
#include "graph/control/value_liveness.h"
#include "graph/weights.h"
#include "ops/random/keys.h"
#include "ops/shape/checks.h"

namespace tapeless {
namespace {

bool drawsKey(const Graph& graph, ValueId id) {
  const Node* node = graph.producer(id);
  return node != nullptr && node->op->traits().kind == OpTraits::Kind::RandomKey;
}

/// `x`, with at least what is known of `shape`. A run checks the sizes that are still open.
SDVariable inShape(const SDVariable& x, const Shape& shape) {
  if (unifyShapes(x.getShape(), shape) == x.getShape()) return x;
  const SDVariable ranked = requireRank(x, shape.rank());
  std::vector<SDInteger> sizes;
  for (int64_t axis = 0; axis < shape.rank(); ++axis) {
    sizes.push_back(shape[axis] == Shape::kUnknown ? SDInteger(x.sd().sizeAt(ranked, axis))
                                                   : shape[axis]);
  }
  return requireShape(ranked, sizes);
}

ValueError inBranchError(const Value& key) {
  return ValueError(key.describe(),
                    " lies in a branch, so nothing can stand in for it from outside");
}

/// Throws if the importer has built past a key.
void requireReadable(const Graph& graph, const ValueSet& keys, std::span<const NodeId> nodes) {
  ValueSet computed;
  for (const ValueId key : keys) {
    if (graph.producer(key) != nullptr) computed.insert(key);
  }
  if (!computed.empty()) requireNoneBypassed(graph, computed, nodes);
  for (const ValueId key : keys) {
    const Value& value = graph.value(key);
    if (!value.name || !graph.annotations.contains(message("fixed/", *value.name))) continue;
    throw ValueError("the input ", value.describe(), " was fixed when its model was imported");
  }
}

}  // namespace

void requireSubstitutable(const Graph& graph, const ValueSet& keys, std::span<const NodeId> nodes) {
  const ValueLiveness alive(graph, neededNodes(graph, ValueIds(keys.begin(), keys.end())));
  for (const ValueId key : keys) {
    if (alive.of(key) != Liveness::kAlways) throw inBranchError(graph.value(key));
  }
  requireReadable(graph, keys, nodes);
}

Substitution::Substitution(const Graph& from, Graph& to)
    : from_(from), to_(to), copier_(from, to, [this](ValueId id) { return standInFor(id); }) {
  copier_.keepShapes();
}

void Substitution::bind(ValueId key, const SDVariable& standIn) {
  const Value& value = from_.value(key);
  if (!keys_.insert(key).second) throw ValueError(value.describe(), " is given twice");
  const std::string problem = message(standIn, " cannot stand in for ", value.describe());
  if (standIn.dataType() != value.type.dtype) throw TypeError(problem, ". Convert it with castTo");
  if (!standIn.getShape().isCompatibleWith(value.type.shape)) throw ShapeError(problem);
  copier_.map(key, inShape(standIn, value.type.shape).id());
  if (const SharedName& name = to_.value(standIn.id()).name; name && value.name) {
    copier_.rename(value.name, name);
  }
}

std::vector<NodeId> Substitution::nodesFor(const ValueIds& outputs) const {
  return neededNodes(from_, outputs, [&](ValueId id) { return keys_.contains(id); });
}

/// A model that is applied again draws its own random numbers. But what is shared, and is more than
/// noise, keeps those that it has, and so do all others that read them.
ValueSet Substitution::freshKeysAmong(std::span<const NodeId> nodes,
                                      const ValueIds& outputs) const {
  ValueSet fresh;
  ValueSet placeholders;
  for (const NodeId id : nodes) {
    const Node& node = from_.node(id);
    if (drawsKey(from_, node.firstOutput)) fresh.insert(node.firstOutput);
    for (const ValueId input : node.inputs) {
      if (from_.value(input).kind == VariableType::PLACEHOLDER) placeholders.insert(input);
    }
  }
  if (fresh.empty()) return fresh;
  const ValueSet changed = dependentsAmong(from_, nodes, keys_);
  ValueIds shared = outputs;
  std::ranges::copy(dependentsAmong(from_, nodes, placeholders), std::back_inserter(shared));
  std::erase_if(shared, [&](ValueId id) { return changed.contains(id); });
  for (const NodeId id : neededNodes(from_, shared)) fresh.erase(from_.node(id).firstOutput);
  return fresh;
}

ValueId Substitution::copyLeaf(ValueId id) {
  Value leaf = from_.value(id);
  leaf.name = nullptr;
  if (leaf.kind == VariableType::VARIABLE) leaf.array = from_.dataOf(id).dup();
  const ValueId copy = to_.addLeaf(std::move(leaf));
  const auto master = from_.weights().masters().find(id);
  if (master != from_.weights().masters().end()) to_.weights().assign(copy, master->second);
  return copy;
}

ValueId Substitution::standInFor(ValueId id) {
  if (!copied_.contains(id)) return id;
  if (from_.producer(id) == nullptr) return copyLeaf(id);
  if (!drawsKey(from_, id)) return kNoValue;
  // Loops branch their keys by numbers that are not negative.
  const int64_t number = -1 - static_cast<int64_t>(to_.random->streams);
  if (!randomKey_) randomKey_ = branchKey(randomKey(to_), SDBase(to_).constant(number));
  return randomKey_->id();
}

ValueIds Substitution::copyWithNames(const ValueIds& outputs,
                                     const std::function<std::string(const std::string&)>& rename) {
  ValueIds roots = outputs;
  for (const ValueId id : from_.watchers()) {
    if (from_.value(id).retired || keys_.contains(id)) continue;
    const ValueId watched = from_.producer(id)->inputs[0];
    if (!copied_.contains(watched) && !keys_.contains(watched)) continue;
    copied_.insert(id);
    roots.push_back(id);
  }
  std::map<ValueId, SharedName> names;
  for (const ValueId id : std::set(copied_.begin(), copied_.end())) {
    if (!from_.isNamed(id) || keys_.contains(id)) continue;
    const SharedName& old = from_.value(id).name;
    names[id] = std::make_shared<std::string>(rename(*old));
    to_.names().requireFree(*names[id]);
    copier_.rename(old, names[id]);
  }
  // The leaves go first, so that the weights keep their order.
  for (const ValueId id : std::set(copied_.begin(), copied_.end())) {
    if (from_.producer(id) == nullptr) copier_.copy(id);
  }
  ValueIds copies = copier_.copy(roots);
  for (const auto& [id, name] : names) {
    const ValueId copy = copier_.copy(id);
    to_.setLabel(copy, name);
    if (to_.value(copy).name == name) to_.names().insert(*name, copy);
  }
  if (randomKey_) ++to_.random->streams;
  copies.resize(outputs.size());
  return copies;
}

ValueIds Substitution::apply(const ValueIds& outputs) {
  const std::vector<NodeId> nodes = nodesFor(outputs);
  ValueLiveness& alive = ValueLiveness::keptBy(to_);
  for (const ValueId key : keys_) {
    if (!alive.follows(key, alive.ofPremises(to_))) throw inBranchError(from_.value(key));
  }
  requireReadable(from_, keys_, nodes);
  ValueSet sources = freshKeysAmong(nodes, outputs);
  sources.insert(keys_.begin(), keys_.end());
  copied_ = dependentsAmong(from_, nodes, std::move(sources));
  return copyWithNames(outputs, [&](const std::string& name) {
    // The copy of "hidden" is "hidden:1", and that of "mul:3" is the next "mul".
    const size_t colon = name.find_last_not_of("0123456789");
    const bool isNumbered = colon != std::string::npos && colon > 0 && name[colon] == ':';
    return to_.names().generate(isNumbered ? name.substr(0, colon) : name);
  });
}

ValueIds Substitution::include(const ValueIds& outputs, std::string_view scope) {
  const std::vector<NodeId> nodes = nodesFor(outputs);
  requireSubstitutable(from_, keys_, nodes);
  copied_.insert(outputs.begin(), outputs.end());
  for (const NodeId id : nodes) {
    const Node& node = from_.node(id);
    for (const ValueIds& ids : {node.inputs, node.outputs()}) {
      copied_.insert(ids.begin(), ids.end());
    }
  }
  const std::string prefix = to_.names().qualify(scope) + "/";
  return copyWithNames(outputs, [&](const std::string& name) { return prefix + name; });
}

void Substitution::overwrite(std::span<const NodeId> readers) {
  requireReadable(from_, keys_, liveNodes(from_));
  ValueIds originals;
  for (const NodeId id : readers) {
    std::ranges::copy(from_.node(id).outputs(), std::back_inserter(originals));
  }
  copied_.insert(originals.begin(), originals.end());
  copier_.copy(originals);
  to_.supersede(originals);
}

}  // namespace tapeless
