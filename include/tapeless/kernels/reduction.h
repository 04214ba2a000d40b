#pragma once

#include <cstdint>

namespace [[gnu::visibility("default")]] tapeless {
namespace kernels {

enum class Reduction : uint8_t { Sum, Prod, Max, Min };

}  // namespace kernels
}  // namespace tapeless
