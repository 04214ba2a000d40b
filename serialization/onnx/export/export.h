#pragma once

#include "tapeless/graph/graph.h"
#include "tapeless/serialization/atomic_file.h"

namespace tapeless {

/// Writes an ONNX model that computes `outputs` in inference mode. It has opset 20, or 21 if a
/// weight has four bits or is quantised in blocks.
/// Throws ValueError, with all their names, for ops that ONNX cannot express, and for an
/// input or output of unknown rank.
void writeOnnx(const Graph& graph, const ValueIds& outputs, const ByteSink& sink);

}  // namespace tapeless
