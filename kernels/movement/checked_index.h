#pragma once

#include <cstdint>

#include "tapeless/core/errors.h"

namespace tapeless::kernels {

[[noreturn, gnu::noinline]] inline void throwBadIndex(int64_t index, int64_t size) {
  throw IndexError("the index ", index, " is outside [0, ", size, ")");
}

inline int64_t checkedIndex(int64_t index, int64_t size) {
  if (index < 0 || index >= size) throwBadIndex(index, size);
  return index;
}

}  // namespace tapeless::kernels
