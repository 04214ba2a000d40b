#include "core/float_mode.h"

#include <cstdint>

#include "core/strict_math.h"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace tapeless {
namespace {

/// Saving the environment takes a hundred times as long as this.
bool isKnownToBeStandard() {
#ifdef __x86_64__
  return (_mm_getcsr() & ~unsigned{_MM_EXCEPT_MASK}) == _MM_MASK_MASK;
#elif defined(__aarch64__)
  uint64_t controls = 0;
  asm volatile("mrs %0, fpcr" : "=r"(controls));
  return controls == 0;
#else
  return false;
#endif
}

}  // namespace

StandardFloatMode::StandardFloatMode() : isChanged_(!isKnownToBeStandard()) {
  if (!isChanged_) return;
  std::fegetenv(&host_);
  std::fesetenv(FE_DFL_ENV);
}

StandardFloatMode::~StandardFloatMode() {
  if (isChanged_) std::fesetenv(&host_);
}

}  // namespace tapeless
