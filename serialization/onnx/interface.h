#pragma once

#include <string>

#include "serialization/onnx/onnx_subset.pb.h"
#include "tapeless/graph/graph.h"

/// What the users of a model rely on beside its results: its inputs and outputs as it declares
/// them, and its metadata. An imported graph keeps that in its annotations, for its export.
namespace tapeless::onnx {

void keepInterface(const ModelProto& model, Graph& graph);
/// A model without nodes or weights. It is empty unless the graph was imported.
ModelProto interfaceOf(const Graph& graph);

/// Lets a feed take the place of a variable or constant, as of an initializer that is an input too.
void allowFeeding(Graph& graph, const std::string& name);
bool allowsFeeding(const Graph& graph, const std::string& name);

}  // namespace tapeless::onnx
