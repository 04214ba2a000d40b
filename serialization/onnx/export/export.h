#pragma once

#include <string>

#include "tapeless/graph/graph.h"

namespace tapeless {

/// The bytes of an ONNX model, of opset 20, that computes `outputs` in inference mode.
/// Throws ValueError, with all their names, for ops that ONNX cannot express, and for an
/// input or output of unknown rank.
std::string writeOnnx(const Graph& graph, const ValueIds& outputs);

}  // namespace tapeless
