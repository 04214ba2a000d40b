#include "tapeless/core/scalar_value.h"

#include <cmath>
#include <ostream>

namespace tapeless {

std::ostream& operator<<(std::ostream& out, const ScalarValue& value) {
  if (!value.isComplex()) return out << toString(value.real());
  return out << message(value.real(), std::signbit(value.imag()) ? "" : "+", value.imag(), 'i');
}

}  // namespace tapeless
