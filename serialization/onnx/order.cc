// The order that a graph's nodes are built in. ONNX asks for a sorted list, but converters append
// their casts at the end, and runtimes accept that.

#include <algorithm>
#include <map>
#include <set>

#include "serialization/onnx/scope.h"

namespace tapeless::onnx {
namespace {

using NameSet = std::set<std::string_view>;

NameSet namesReadBy(const NodeProto& node);

NameSet namesCapturedBy(const GraphProto& body) {
  NameSet names;
  for (const NodeProto& node : body.node()) names.merge(namesReadBy(node));
  for (const ValueInfoProto& output : body.output()) names.insert(output.name());
  for (const ValueInfoProto& input : body.input()) names.erase(input.name());
  for (const TensorProto& tensor : body.initializer()) names.erase(tensor.name());
  for (const NodeProto& node : body.node()) {
    for (const std::string& output : node.output()) names.erase(output);
  }
  return names;
}

/// It recurses no deeper than protobuf nests.
NameSet namesReadBy(const NodeProto& node) {
  NameSet names(node.input().begin(), node.input().end());
  for (const AttributeProto& attribute : node.attribute()) {
    if (attribute.has_g()) names.merge(namesCapturedBy(attribute.g()));
  }
  names.erase("");
  return names;
}

}  // namespace

NodeOrder inRunningOrder(const Repeated<NodeProto>& nodes) {
  std::map<std::string_view, int> producers;
  for (int i = 0; i < nodes.size(); ++i) {
    for (const std::string& output : nodes[i].output()) producers.emplace(output, i);
  }
  std::vector<std::vector<int>> readers(nodes.size());
  std::vector<int> awaited(nodes.size());
  std::set<int> ready;
  for (int i = 0; i < nodes.size(); ++i) {
    for (const std::string_view name : namesReadBy(nodes[i])) {
      const auto producer = producers.find(name);
      if (producer == producers.end()) continue;
      readers[producer->second].push_back(i);
      ++awaited[i];
    }
    if (awaited[i] == 0) ready.insert(i);
  }
  NodeOrder order;
  while (!ready.empty()) {
    const int first = ready.extract(ready.begin()).value();
    order.push_back(&nodes[first]);
    for (const int reader : readers[first]) {
      if (--awaited[reader] == 0) ready.insert(reader);
    }
  }
  const auto stuck = std::ranges::find_if(awaited, [](int count) { return count > 0; });
  if (stuck == awaited.end()) return order;
  const NodeProto& node = nodes[static_cast<int>(stuck - awaited.begin())];
  throw ValueError(node.op_type(), " '", node.output().empty() ? "" : node.output(0),
                   "' depends on a cycle of nodes");
}

}  // namespace tapeless::onnx
