#include "core/cast.h"

#include <algorithm>
#include <cstring>
#include <functional>
#include <string>

#include "core/float_mode.h"
#include "core/visit_data_type.h"
#include "tapeless/core/errors.h"
#include "tapeless/core/scalar_convert.h"

namespace tapeless {
namespace {

using CastLoop = void (*)(const void* source, void* target, int64_t count);

template <class From, class To>
void castLoop(const void* __restrict source, void* __restrict target, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    static_cast<To*>(target)[i] = scalar::convert<To>(static_cast<const From*>(source)[i]);
  }
}

CastLoop findCastLoop(DataType from, DataType to) {
  return visitDataType(from, [&]<class From>() {
    return visitDataType(to, []<class To>() -> CastLoop {
      if constexpr (scalar::Convertible<From, To> && !std::same_as<From, To>) {
        return castLoop<From, To>;
      } else {
        return nullptr;
      }
    });
  });
}

void copyStrings(const std::string* source, std::string* target, int64_t count) {
  if (std::less()(target, source)) {
    std::copy(source, source + count, target);
  } else {
    std::copy_backward(source, source + count, target + count);
  }
}

}  // namespace

void castElements(const void* source, DataType from, void* target, DataType to, int64_t count) {
  if (from != to) {
    const CastLoop loop = findCastLoop(from, to);
    if (loop == nullptr) {
      const bool dropsImaginaryPart = isComplex(from) && to != DataType::UTF8;
      throw TypeError("cannot cast ", from, " data to ", to,
                      dropsImaginaryPart ? ". Take its real() or imag() part" : "");
    }
    const StandardFloatMode mode;
    loop(source, target, count);
  } else if (from == DataType::UTF8) {
    copyStrings(static_cast<const std::string*>(source), static_cast<std::string*>(target), count);
  } else if (count > 0) {
    std::memmove(target, source, count * sizeOf(from));
  }
}

}  // namespace tapeless
