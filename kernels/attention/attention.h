#pragma once

#include <optional>

#include "tapeless/kernels/kernel.h"

/// softmax(scale q k' + bias) v, for FLOAT and DOUBLE. It holds the scores of a few queries at a
/// time, so its memory is linear in the length, and it skips the keys that `causal` hides from all
/// of them. A hidden key and its value have no effect on the query's result, even if they are NaN,
/// and the query has none on their gradients.
namespace tapeless::kernels {

struct Attention {
  Shape batch;  ///< What the leading axes of the operands broadcast to.
  Operand q, k, v;
  std::optional<Operand> mask;  ///< BOOL, with any strides; true keeps.
  std::optional<Operand> bias;  ///< With any strides; -inf hides.
  bool causal = false;          ///< The last query sees the last key.
};

/// Whether q, k, v or the result's gradient is read as it lies.
inline bool attentionAccepts(const Operand& operand) { return operand.strides.back() == 1; }

/// (q, k, v, scale, mask?, bias?) gives the result, and for each query the peak of its scores and
/// the reciprocal of its softmax's divisor. A query that sees no key gets zeros.
Kernel attention(const Attention& problem, const KernelOptions& options);

/// (q, k, v, scale, mask?, bias?, the two outputs above, the result's gradient) gives the gradients
/// of q, k and v, and with `givesBias` that of the bias, each with the whole batch's leading axes.
Kernel attentionGradient(const Attention& problem, const Operand& gradient, bool givesBias,
                         const KernelOptions& options);

}  // namespace tapeless::kernels
