#pragma once

#include "tapeless/ops/sd_variable.h"

namespace tapeless::onnx {

/// The elements of a short INT64 vector, each as a scalar. Those that are known while building are
/// literals, even if the vector was cut from a table that is only partly known, as PyTorch's
/// amounts of padding are.
Vars entriesOf(const SDVariable& list, int64_t count);

}  // namespace tapeless::onnx
