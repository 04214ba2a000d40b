#pragma once

#include "tapeless/graph/graph.h"
#include "tapeless/serialization/atomic_file.h"

namespace tapeless {

/// Writes an ONNX model, of opset 20, that computes `outputs` in inference mode.
/// Throws ValueError, with all their names, for ops that ONNX cannot express, and for an
/// input or output of unknown rank.
void writeOnnx(const Graph& graph, const ValueIds& outputs, const ByteSink& sink);

}  // namespace tapeless
