#include "graph/calls.h"

#include <algorithm>
#include <array>

namespace tapeless {
namespace {

ValueIds argumentsOf(const Graph& graph, const Node& node) {
  ValueIds ids;
  if (!node.call) return ids;
  for (const SharedName& name : node.call->arguments) {
    if (const ValueId id = graph.names().find(*name); id != kNoValue) ids.push_back(id);
  }
  return ids;
}

/// The nearest named values of other calls that the node's results are computed from.
ValueIds namedSourcesOf(const Graph& graph, const Node& node) {
  ValueIds sources;
  neededNodes(graph, node.inputs, [&](ValueId id) {
    const Node* producer = graph.producer(id);
    const bool isSource = graph.isNamed(id) && (producer == nullptr || producer->call != node.call);
    if (isSource) sources.push_back(id);
    return isSource;
  });
  std::ranges::sort(sources);
  sources.erase(std::ranges::unique(sources).begin(), sources.end());
  return sources;
}

bool runsBodies(const Node& node) {
  const OpTraits traits = node.op->traits();
  return traits.kind == OpTraits::Kind::Merge || traits.work == OpTraits::Work::Loop;
}

/// Like `dependentsAmong`, but without what depends on a key for its gradient alone.
ValueSet valuesChangedBy(const Graph& graph, std::span<const NodeId> nodes, ValueSet keys) {
  for (const NodeId id : nodes) {
    const Node& node = graph.node(id);
    const size_t read = node.op->traits().handsOnInputs ? node.outputCount : node.inputs.size();
    if (std::ranges::any_of(std::span(node.inputs).first(read),
                            [&](ValueId input) { return keys.contains(input); })) {
      for (const ValueId output : node.outputs()) keys.insert(output);
    }
  }
  return keys;
}

}  // namespace

bool isDerivative(const Graph& graph, ValueId id) {
  constexpr std::array kBuilders = {"gradient", "gradients", "hessian", "jacobian", "jvp", "vjp"};
  const Node* node = graph.producer(id);
  return node != nullptr && node->call && std::ranges::count(kBuilders, node->call->builder) > 0;
}

ValueIds inputsOfCall(const Graph& graph, ValueId id) {
  const Node* node = graph.producer(id);
  if (node == nullptr) return {};
  ValueIds inputs = argumentsOf(graph, *node);
  if (isDerivative(graph, id)) return inputs;
  const ValueIds sources = namedSourcesOf(graph, *node);
  const auto isRead = [&](ValueId input) { return std::ranges::binary_search(sources, input); };
  if (!runsBodies(*node) && !std::ranges::all_of(inputs, isRead)) return inputs;
  const ValueSet given(inputs.begin(), inputs.end());
  std::ranges::copy_if(sources, std::back_inserter(inputs),
                       [&](ValueId source) { return !given.contains(source); });
  return inputs;
}

ValueIds readersOfValue(const Graph& graph, ValueId id) {
  ValueIds readers;
  for (ValueId other = graph.firstPossibleReader(id); other < graph.valueCount(); ++other) {
    if (graph.isNamed(other) && std::ranges::count(inputsOfCall(graph, other), id) > 0) {
      readers.push_back(other);
    }
  }
  return readers;
}

void requireNoneBypassed(const Graph& graph, const ValueSet& keys, std::span<const NodeId> nodes) {
  const ValueSet changed = valuesChangedBy(graph, nodes, keys);
  std::vector<ValueId> unchanged;
  ValueIds arguments;
  for (const NodeId id : nodes) {
    const ValueId result = graph.node(id).firstOutput;
    if (!graph.isNamed(result) || changed.contains(result) || isDerivative(graph, result)) continue;
    unchanged.push_back(result);
    std::ranges::copy(argumentsOf(graph, graph.node(id)), std::back_inserter(arguments));
  }
  const auto isKey = [&](ValueId id) { return keys.contains(id); };
  const ValueSet stale = valuesChangedBy(graph, neededNodes(graph, arguments, isKey), keys);
  for (const ValueId result : unchanged) {
    const Node& node = *graph.producer(result);
    const ValueIds given = argumentsOf(graph, node);
    const auto missed = std::ranges::find_if(given, [&](ValueId id) { return stale.contains(id); });
    if (missed == given.end() || runsBodies(node)) continue;
    // A call may also leave an argument unread since it needs only its shape.
    const auto isOther = [&](ValueId id) { return std::ranges::count(given, id) == 0; };
    if (std::ranges::none_of(namedSourcesOf(graph, node), isOther)) continue;
    throw ValueError(graph.value(*missed).describe(), " has been fused into ", node.call->builder,
                     " ", graph.value(result).describe(),
                     ", which would not see the change. Take a value before or after those");
  }
}

}  // namespace tapeless
