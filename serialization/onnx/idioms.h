#pragma once

#include "serialization/onnx/node.h"

/// Formulas that exporters spell out. The rule of a formula's last op looks at the nodes before it,
/// and builds the fused op from the formula's inputs. The values in between stay in the graph, and
/// are computed only if something else reads them. Each of these gives null if it finds no formula.
namespace tapeless::onnx {

/// The matrix product of a softmax of scores and `values`.
SDVariable spelledAttention(V weights, V values);

/// x / sqrt(mean(x^2) + epsilon), where `x` may be the deviations from a mean.
SDVariable spelledNormByQuotient(V x, V root);
/// The same, as a product with the root's reciprocal.
SDVariable spelledNormByProduct(V x, V factor);

}  // namespace tapeless::onnx
