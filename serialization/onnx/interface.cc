#include "serialization/onnx/interface.h"

#include <absl/strings/escaping.h>

#include "tapeless/core/errors.h"

namespace tapeless::onnx {
namespace {

// The keys are stored in files.
constexpr const char* kInterfaceKey = "onnx/interface";
constexpr const char* kFeedablePrefix = "feedable/";

ModelProto onlyInterface(const ModelProto& model) {
  ModelProto kept;
  if (model.has_domain()) kept.set_domain(model.domain());
  if (model.has_model_version()) kept.set_model_version(model.model_version());
  if (model.has_doc_string()) kept.set_doc_string(model.doc_string());
  *kept.mutable_metadata_props() = model.metadata_props();
  GraphProto& body = *kept.mutable_graph();
  body.set_name(model.graph().name());
  if (model.graph().has_doc_string()) body.set_doc_string(model.graph().doc_string());
  *body.mutable_metadata_props() = model.graph().metadata_props();
  *body.mutable_input() = model.graph().input();
  *body.mutable_output() = model.graph().output();
  return kept;
}

}  // namespace

void keepInterface(const ModelProto& model, Graph& graph) {
  graph.annotations[kInterfaceKey] = absl::Base64Escape(onlyInterface(model).SerializeAsString());
}

ModelProto interfaceOf(const Graph& graph) {
  const auto found = graph.annotations.find(kInterfaceKey);
  if (found == graph.annotations.end()) return {};
  std::string bytes;
  ModelProto model;
  if (absl::Base64Unescape(found->second, &bytes) && model.ParseFromString(bytes)) {
    return onlyInterface(model);
  }
  throw ValueError("the graph's annotation '", kInterfaceKey, "' is damaged");
}

void allowFeeding(Graph& graph, const std::string& name) {
  graph.annotations[kFeedablePrefix + name];
}

bool allowsFeeding(const Graph& graph, const std::string& name) {
  return graph.annotations.contains(kFeedablePrefix + name);
}

}  // namespace tapeless::onnx
