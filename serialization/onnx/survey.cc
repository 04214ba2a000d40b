#include <algorithm>
#include <set>

#include "serialization/onnx/scope.h"

namespace tapeless::onnx {
namespace {

/// Empty if the node's op is supported.
std::string refusalOf(const NodeProto& node, int64_t opset) {
  const Lowering* lowering = findLowering(node);
  if (lowering == nullptr) {
    return node.op_type().empty() ? "one without a name" : qualifiedOpOf(node);
  }
  if (!isStandardDomain(node.domain())) return "";
  return opset < lowering->firstOpset ? message(node.op_type(), " of opset ", opset) : "";
}

}  // namespace

bool isStandardDomain(std::string_view domain) { return domain.empty() || domain == "ai.onnx"; }

int64_t standardOpset(const Repeated<OpsetProto>& imports, int64_t fallback) {
  for (const OpsetProto& opset : imports) {
    if (!isStandardDomain(opset.domain())) continue;
    if (opset.version() >= kFirstOpset && opset.version() <= kLastOpset) return opset.version();
    throw ValueError("opset ", opset.version(), " is not supported; ", kFirstOpset, " to ",
                     kLastOpset, " are");
  }
  return fallback;
}

int64_t costOf(const NodeProto& node, const AttributeMap& attributes) {
  constexpr size_t kBytesOfANode = 1024;
  constexpr size_t kBytesOfAnEntry = 16;
  size_t bytes = kBytesOfANode + node.op_type().size() + kBytesOfAnEntry * node.attribute_size();
  const auto count = [&](const Repeated<std::string>& texts) {
    for (const std::string& text : texts) bytes += kBytesOfAnEntry + text.size();
  };
  count(node.input());
  count(node.output());
  for (const auto& [name, attribute] : attributes) {
    count(attribute->strings());
    bytes += name.size() + attribute->s().size() + sizeof(int64_t) * attribute->ints_size() +
             sizeof(double) * attribute->floats_size();
  }
  return static_cast<int64_t>(bytes / kBytesOfANode);
}

Survey::Survey(const ModelProto& surveyed)
    : model(surveyed), opset(standardOpset(model.opset_import(), 0)) {
  for (const FunctionProto& function : model.functions()) {
    functions_[{function.domain(), function.name(), function.overload()}] = &function;
  }
  std::set<std::string> refused;
  std::set<const FunctionProto*> seen;
  std::vector<std::pair<const Repeated<NodeProto>*, int64_t>> pending = {
      {&model.graph().node(), opset}};
  while (!pending.empty()) {
    const auto [nodes, version] = pending.back();
    pending.pop_back();
    for (const NodeProto& node : *nodes) {
      const FunctionProto* function = functionOf(node);
      if (function == nullptr) refused.insert(refusalOf(node, version));
      if (function != nullptr && seen.insert(function).second) {
        pending.emplace_back(&function->node(), standardOpset(function->opset_import(), opset));
      }
      AttributeMap attributes;
      for (const AttributeProto& attribute : node.attribute()) {
        attributes[attribute.name()] = &attribute;
        if (attribute.has_g()) pending.emplace_back(&attribute.g().node(), version);
      }
      cost += costOf(node, attributes);
    }
  }
  refused.erase("");
  std::string list;
  for (const std::string& op : refused) list += message(list.empty() ? "" : ", ", op);
  if (!list.empty()) throw ValueError("these ops are not supported: ", list);
  settings = settingsOf(*this);
}

const FunctionProto* Survey::functionOf(const NodeProto& node) const {
  const auto found = functions_.find({node.domain(), node.op_type(), node.overload()});
  return found == functions_.end() ? nullptr : found->second;
}

}  // namespace tapeless::onnx
