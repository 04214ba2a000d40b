#include "tapeless/core/num.h"

#include <limits>

#include "core/visit_data_type.h"
#include "tapeless/core/errors.h"

namespace tapeless {

bool Num::fits(DataType dtype) const {
  return visitDataType(dtype, [&]<class T>() {
    if constexpr (std::integral<T>) {
      return Num(as<T>()) == *this;
    } else {
      return !std::same_as<T, std::string>;
    }
  });
}

void Num::requireFits(DataType dtype) const {
  if (dtype == DataType::UTF8) throw TypeError("utf8 data cannot hold the number ", *this);
  if (!fits(dtype)) {
    throw ValueError(toString(dtype), " data cannot hold the number ", *this,
                     ". Cast the data to a type that can");
  }
}

std::partial_ordering operator<=>(const Num& a, const Num& b) {
  static_assert(std::numeric_limits<long double>::digits >= 64, "must hold every int64 exactly");
  return a.as<long double>() <=> b.as<long double>();
}

}  // namespace tapeless
