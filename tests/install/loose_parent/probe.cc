#include <cmath>
#include <limits>

#include "core/strict_math.h"

/// Returns 0 if it was compiled and linked for IEEE arithmetic.
int main() {
  const volatile float half = 0.5F;
  const volatile float least = std::numeric_limits<float>::denorm_min();
  const volatile float nan = std::numeric_limits<float>::quiet_NaN();
  const bool keepsOrder = (half + 0x1p23F) - 0x1p23F == 0;
  return keepsOrder && least * 2 > 0 && std::isnan(nan) ? 0 : 1;
}
