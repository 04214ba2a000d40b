#pragma once

#include <cstdint>

namespace [[gnu::visibility("default")]] tapeless {

/// What ops such as dropout do in a run.
enum class Mode : uint8_t { Inference, Training };

/// How matrix products and convolutions of FLOAT data multiply. Weights and sums stay FLOAT.
enum class Precision : uint8_t {
  FLOAT,
  BFLOAT16,  ///< Rounds the operands to BFLOAT16, on a CPU that is faster for it.
};

}  // namespace tapeless
