#include "tapeless/core/random.h"

#include <cmath>
#include <numbers>

namespace tapeless {

double RandomStream::normal(uint64_t position) const {
  const double radius = std::sqrt(-2 * std::log(1 - uniform(2 * position)));
  return radius * std::cos(2 * std::numbers::pi * uniform(2 * position + 1));
}

}  // namespace tapeless
